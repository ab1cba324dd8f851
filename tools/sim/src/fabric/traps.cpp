// SPDX-License-Identifier: GPL-2.0
#include "fabric/traps.h"

namespace sim {
namespace {

namespace notice {
constexpr Field is_generic{0, 1}, type{1, 7}, producer{8, 24}, number{32, 16}, issuer_lid{48, 16};
constexpr Field switch_lid{80, 16};
constexpr Field port_lid{96, 16}, other_changes{127, 1}, capability_mask{128, 32},
    description_changed{175, 1};
constexpr Field offender_lid{96, 16}, method{128, 8}, attr_id{144, 16}, attr_mod{160, 32},
    m_key{192, 64};
constexpr u8 urgent = 1, security = 2, informational = 4;
constexpr u16 link_state_change = 128, local_change = 144, bad_m_key = 256;
} // namespace notice

void send_trap(Fabric& fabric, Port& from, u16 number, u8 type, Block details) {
    const PortSettings& settings = *from.settings;
    // A mirror has no path to the subnet manager.
    if (from.node->original || settings.lid() == 0 || settings[port_info::sm_lid] == 0)
        return;
    set(details, notice::is_generic, 1);
    set(details, notice::type, type);
    set(details, notice::producer, from.node->switching ? node_type::ib_switch : node_type::ca);
    set(details, notice::number, number);
    set(details, notice::issuer_lid, settings.lid());
    Bytes trap(mad::size);
    set(trap, mad::base_version, 1);
    set(trap, mad::mgmt_class, mad::class_subn_lid_routed);
    set(trap, mad::class_version, 1);
    set(trap, mad::method, mad::trap_method);
    set(trap, mad::tid, u64{settings.lid()} << 16 | number);
    set(trap, mad::attr_id, smp::notice);
    copy(edit(trap, smp::data), details);
    fabric.send(from, {.slid = settings.lid(),
                       .dlid = static_cast<u16>(settings[port_info::sm_lid]),
                       .payload = std::move(trap)});
}

} // namespace

void trap_link_change(Fabric& fabric, Node& switch_node) {
    Port& port = switch_node.ports[0];
    Block details{};
    set(details, notice::switch_lid, port.settings->lid());
    send_trap(fabric, port, notice::link_state_change, notice::urgent, details);
}

void trap_bad_m_key(Fabric& fabric, Port& port, View smp, u16 slid) {
    Block details{};
    set(details, notice::offender_lid, slid);
    set(details, notice::method, get(smp, mad::method));
    set(details, notice::attr_id, get(smp, mad::attr_id));
    set(details, notice::attr_mod, get(smp, mad::attr_mod));
    set(details, notice::m_key, get(smp, smp::m_key));
    send_trap(fabric, port, notice::bad_m_key, notice::security, details);
}

void trap_local_change(Fabric& fabric, Port& port, LocalChange change) {
    Block details{};
    set(details, notice::port_lid, port.settings->lid());
    set(details, notice::capability_mask, (*port.settings)[port_info::capability_mask]);
    set(details, notice::other_changes, change == LocalChange::description);
    set(details, notice::description_changed, change == LocalChange::description);
    send_trap(fabric, port, notice::local_change, notice::informational, details);
}

} // namespace sim
