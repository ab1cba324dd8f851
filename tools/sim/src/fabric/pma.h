/* SPDX-License-Identifier: GPL-2.0 */
// The performance management agent of every node.
#pragma once

#include "fabric/node.h"

namespace sim {

// Turns a request that came in through `port` into its reply.
void answer_perf_mad(Port& port, Span mad);

} // namespace sim
