/* SPDX-License-Identifier: GPL-2.0 */
// The performance management agent of every node, which is firmware's only agent behind QP1.
#pragma once

#include "fabric/node.h"

namespace sim {

// Turns a request that came in through `port` into its reply, which refuses any other class.
// With `sums_planes`, a plane's number selects every plane of its port.
void answer_gmp(Port& port, Span mad, bool sums_planes = false);

} // namespace sim
