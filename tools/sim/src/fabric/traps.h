/* SPDX-License-Identifier: GPL-2.0 */
// Notices that a node sends to its subnet manager, once each.
#pragma once

#include "fabric/fabric.h"

namespace sim {

enum class LocalChange : u8 { capability_mask, description };

void trap_link_change(Fabric& fabric, Node& switch_node);
void trap_bad_m_key(Fabric& fabric, Port& port, View smp, u16 slid);
void trap_local_change(Fabric& fabric, Port& port, LocalChange change);

} // namespace sim
