// SPDX-License-Identifier: GPL-2.0
#include "fabric/node.h"

namespace sim {
namespace {

constexpr u64 default_gid_prefix = 0xfe80'0000'0000'0000;
constexpr u8 mtu_4096 = 5, four_data_vls = 3, vl_arbitration_entries = 8, resp_time_value = 16,
             inbound_and_outbound = 3;
constexpr u16 full_member = 0x8000;
constexpr u16 multicast_lids = 1024;
// These bits announce PortInfoExtended, 2X links, HDR, NDR, LinkSpeedExt2 and XDR.
constexpr u16 capability_mask2 = 1U << 1 | 1U << 4 | 1U << 5 | 1U << 10 | 1U << 11 | 1U << 12;

u32 capabilities(bool is_switch) {
    using namespace port_info;
    const u32 common = is_trap_supported | is_sl_mapping_supported |
                       is_system_image_guid_supported | is_extended_speeds_supported |
                       is_capability_mask2_supported;
    return is_switch
               ? common
               : common | is_cable_info_supported | is_cm_supported | is_vendor_class_supported |
                     is_capability_mask_notice_supported | is_link_round_trip_latency_supported |
                     is_client_reregistration_supported | is_other_local_changes_notice_supported |
                     is_multicast_pkey_trap_suppression_supported | is_hierarchy_info_supported;
}

std::shared_ptr<PortSettings> power_on(bool is_switch, bool is_end_port, u64 guid) {
    auto settings = std::make_shared<PortSettings>();
    const Span info = settings->info;
    set(info, port_info::link_down_default, static_cast<u8>(PhysicalState::polling));
    set(info, port_info::neighbor_mtu, mtu_4096);
    set(info, port_info::mtu_cap, mtu_4096);
    set(info, port_info::vl_cap, four_data_vls);
    set(info, port_info::operational_vls, four_data_vls);
    set(info, port_info::vl_arbitration_high_cap, vl_arbitration_entries);
    set(info, port_info::vl_arbitration_low_cap, vl_arbitration_entries);
    settings->guid[0] = guid;
    if (is_end_port) {
        set(info, port_info::gid_prefix, default_gid_prefix);
        set(info, port_info::capability_mask, capabilities(is_switch));
        set(info, port_info::capability_mask2, capability_mask2);
        set(info, port_info::guid_cap, is_switch ? 1 : PortSettings::guids);
        set(info, port_info::response_time, resp_time_value);
    }
    return settings;
}

} // namespace

bool PortSettings::has_lid(u16 dlid) const {
    const u64 lmc = get(info, port_info::lmc);
    return lid() != 0 && dlid >> lmc == lid() >> lmc;
}

bool pkeys_match(u16 one, u16 other) {
    const u16 partition = one & ~full_member;
    return partition != 0 && partition == (other & ~full_member) && ((one | other) & full_member);
}

std::optional<u16> PortSettings::pkey_matching(u16 packet_pkey) const {
    std::optional<u16> best;
    for (const u16 own : pkeys)
        if (pkeys_match(own, packet_pkey))
            best = std::max(own, best.value_or(0));
    return best;
}

bool PortSettings::covers(u16 packet_pkey) const {
    return (packet_pkey & ~full_member) != 0 && std::ranges::any_of(pkeys, [&](u16 own) {
               return own == packet_pkey || own == (packet_pkey | full_member);
           });
}

PhysicalState Port::physical_state() const {
    if (disabled)
        return PhysicalState::disabled;
    return link_up() ? PhysicalState::link_up : PhysicalState::polling;
}

Port& Port::end_port() { return node->switching ? node->ports[0] : *this; }

Node::Node(const NodeSpec& description, unsigned planes)
    : spec{description}, ports(spec.ports + 1) {
    for (unsigned number = spec.is_switch ? 0 : 1; number < ports.size(); ++number) {
        Port& port = ports[number];
        port.node = this;
        port.number = number;
        if (spec.is_switch)
            port.settings = power_on(true, number == 0, spec.guid);
        else if (number > 1 && number <= planes)
            port.settings = ports[1].settings;
        else
            port.settings = power_on(false, true, spec.guid + number - 1);
    }
    if (!spec.is_switch)
        return;
    ports[0].settings->state = PortState::init;
    switching = std::make_unique<SwitchState>();
    set(switching->info, switch_info::linear_fdb_cap, first_multicast_lid);
    set(switching->info, switch_info::multicast_fdb_cap, multicast_lids);
    set(switching->info, switch_info::partition_enforcement_cap, PortSettings::switch_pkeys);
    set(switching->info, switch_info::enforcement_caps, inbound_and_outbound);
    set(switching->info, switch_info::enhanced_port0, 1);
}

Port* Node::port(u64 number) {
    return number < ports.size() && (number > 0 || switching) ? &ports[number] : nullptr;
}

} // namespace sim
