/* SPDX-License-Identifier: GPL-2.0 */
// Debian's opensm manages one plane. The switches of the others follow what it sets there.
#pragma once

#include "fabric/node.h"

namespace sim {

// Gives each port's mirrors its settings, and their switches its routes. Their links are their own.
void update_mirrors(const Node& original);

} // namespace sim
