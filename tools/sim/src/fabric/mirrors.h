/* SPDX-License-Identifier: GPL-2.0 */
// Debian's opensm manages one plane. The nodes of the others follow what it sets there.
#pragma once

#include "fabric/node.h"

namespace sim {

// Gives the node's mirrors its settings and routes. Their links are their own.
void update_mirrors(const Node& original);

} // namespace sim
