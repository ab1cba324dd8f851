/* SPDX-License-Identifier: GPL-2.0 */
// Builds the fabric that a hardware file, and perhaps a topology, describe.
#pragma once

#include "config/hardware.h"
#include "config/topology.h"
#include "fabric/fabric.h"

namespace sim {

// Returns each emulated adapter's node. With a topology, they replace its first adapters, each
// plane repeats it, and the hardware file's switches and cables are left out.
std::vector<Node*> assemble(Fabric& fabric, const Hardware& hardware, const Topology* topology);

} // namespace sim
