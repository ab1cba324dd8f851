// SPDX-License-Identifier: GPL-2.0
// The registers of an Ethernet port.
#include "adapter/handlers.h"
#include "adapter/register_ids.h"

namespace sim {
namespace {

#define WIDE(group, name) (Field{IFC(group, name##_high).offset, 64})
#define FRAMES(name) WIDE(eth_802_3_cntrs_grp_data_layout, name)
#define INTERFACE(name) WIDE(eth_2863_cntrs_grp_data_layout, name)

using enum Counter;

constexpr u8 frame_group = 0x00, interface_group = 0x01, physical_group = 0x12;

constexpr struct {
    u8 group;
    Field field;
    Counter counter;
} counters[] = {
    {frame_group, FRAMES(a_frames_transmitted_ok), xmit_packets},
    {frame_group, FRAMES(a_frames_received_ok), rcv_packets},
    {frame_group, FRAMES(a_octets_transmitted_ok), xmit_octets},
    {frame_group, FRAMES(a_octets_received_ok), rcv_octets},
    {frame_group, FRAMES(a_multicast_frames_xmitted_ok), multicast_xmit_packets},
    {frame_group, FRAMES(a_multicast_frames_received_ok), multicast_rcv_packets},
    {frame_group, FRAMES(a_frame_check_sequence_errors), rcv_errors},
    {frame_group, FRAMES(a_symbol_error_during_carrier), symbol_error},
    {interface_group, INTERFACE(if_in_octets), rcv_octets},
    {interface_group, INTERFACE(if_out_octets), xmit_octets},
    {interface_group, INTERFACE(if_in_errors), rcv_errors},
    {interface_group, INTERFACE(if_out_discards), xmit_discards},
    {physical_group, WIDE(phys_layer_cntrs, symbol_errors), symbol_error},
    {physical_group, IFC(phys_layer_cntrs, link_down_events), link_downed},
    {physical_group, IFC(phys_layer_cntrs, successful_recovery_events), link_error_recovery},
};

// One speed, 100 Gb/s over four lanes, in the old form and the extended one.
void ptys(Hca& hca, Span data, bool is_write) {
    constexpr u32 old_mode = 1U << 20, extended_mode = 1U << 9;
    check_port_read(data, IFC(ptys_reg, local_port), is_write);
    require(get(data, IFC(ptys_reg, proto_mask)) == 4, rule::bad_field,
            "proto_mask must name Ethernet");
    const bool up = hca.plane(0).link_up();
    set(data, IFC(ptys_reg, eth_proto_capability), old_mode);
    set(data, IFC(ptys_reg, eth_proto_admin), old_mode);
    set(data, IFC(ptys_reg, eth_proto_oper), up ? old_mode : 0);
    set(data, IFC(ptys_reg, ext_eth_proto_capability), extended_mode);
    set(data, IFC(ptys_reg, ext_eth_proto_admin), extended_mode);
    set(data, IFC(ptys_reg, ext_eth_proto_oper), up ? extended_mode : 0);
}

void pmtu(Hca& hca, Span data, bool is_write) {
    check_port_read(data, IFC(pmtu_reg, local_port), false);
    if (const u64 wanted = get(data, IFC(pmtu_reg, admin_mtu)); is_write) {
        require(wanted <= Nic::max_mtu, rule::bad_field, "admin_mtu is {}", wanted);
        hca.nic.port_mtu = wanted;
    }
    set(data, IFC(pmtu_reg, max_mtu), Nic::max_mtu);
    set(data, IFC(pmtu_reg, admin_mtu), hca.nic.port_mtu);
    set(data, IFC(pmtu_reg, oper_mtu), hca.nic.port_mtu);
}

// The port is not a virtual function's to turn off.
void paos(Hca& hca, Span data, bool is_write) {
    constexpr u8 up = 1, down = 2;
    check_port_read(data, IFC(paos_reg, local_port), false);
    Port& port = hca.plane(0);
    if (is_write && get(data, IFC(paos_reg, ase)) && !hca.spec.is_virtual_function)
        hca.fabric.set_disabled(port, get(data, IFC(paos_reg, admin_status)) != up);
    set(data, IFC(paos_reg, admin_status), port.disabled ? down : up);
    set(data, IFC(paos_reg, oper_status), port.link_up() ? up : down);
}

// Nothing ever waits here, so pause frames are off.
void pfcc(Hca&, Span data, bool is_write) {
    check_port_read(data, IFC(pfcc_reg, local_port), is_write);
}

constexpr Register registers[] = {
    {ptys_register, ptys}, {pmtu_register, pmtu}, {paos_register, paos}, {pfcc_register, pfcc}};

} // namespace

void ethernet_counters(const Counters& counts, u8 group, Span data) {
    for (const auto& each : counters)
        if (each.group == group)
            set_saturated(data, each.field, counts[each.counter]);
}

std::span<const Register> ethernet_registers() { return registers; }

} // namespace sim
