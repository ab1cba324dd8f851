// SPDX-License-Identifier: GPL-2.0
// The registers of an Ethernet port.
#include "port/registers.h"

namespace sim {
namespace {

#define WIDE(group, name) (Field{IFC(group, name##_high).offset, 64})
#define IEEE_802_3(name) WIDE(eth_802_3_cntrs_grp_data_layout, name)
#define RFC_2863(name) WIDE(eth_2863_cntrs_grp_data_layout, name)

using enum Counter;

constexpr struct {
    u8 group;
    Field field;
    Counter counter;
} counters[] = {
    {ieee_802_3_group, IEEE_802_3(a_frames_transmitted_ok), xmit_packets},
    {ieee_802_3_group, IEEE_802_3(a_frames_received_ok), rcv_packets},
    {ieee_802_3_group, IEEE_802_3(a_octets_transmitted_ok), xmit_octets},
    {ieee_802_3_group, IEEE_802_3(a_octets_received_ok), rcv_octets},
    {ieee_802_3_group, IEEE_802_3(a_multicast_frames_xmitted_ok), multicast_xmit_packets},
    {ieee_802_3_group, IEEE_802_3(a_multicast_frames_received_ok), multicast_rcv_packets},
    {ieee_802_3_group, IEEE_802_3(a_frame_check_sequence_errors), rcv_errors},
    {ieee_802_3_group, IEEE_802_3(a_symbol_error_during_carrier), symbol_error},
    {rfc_2863_group, RFC_2863(if_in_octets), rcv_octets},
    {rfc_2863_group, RFC_2863(if_out_octets), xmit_octets},
    {rfc_2863_group, RFC_2863(if_in_errors), rcv_errors},
    {rfc_2863_group, RFC_2863(if_out_discards), xmit_discards},
    {physical_layer_group, WIDE(phys_layer_cntrs, symbol_errors), symbol_error},
    {physical_layer_group, IFC(phys_layer_cntrs, link_down_events), link_downed},
    {physical_layer_group, IFC(phys_layer_cntrs, successful_recovery_events), link_error_recovery},
};

// The port has one link mode, 100 Gb/s over four lanes. PTYS gives it in both of its encodings.
void ptys(Vport& vport, Span data, bool is_write) {
    constexpr u32 legacy_100gbase_cr4 = 1U << 20, ext_caui_4_100gbase_cr4 = 1U << 9;
    check_port_read(data, IFC(ptys_reg, local_port), is_write);
    require(get(data, IFC(ptys_reg, proto_mask)) == ptys_en, rule::bad_field,
            "proto_mask must name Ethernet");
    const bool up = vport.port.plane(0).link_up();
    set(data, IFC(ptys_reg, eth_proto_capability), legacy_100gbase_cr4);
    set(data, IFC(ptys_reg, eth_proto_admin), legacy_100gbase_cr4);
    set(data, IFC(ptys_reg, eth_proto_oper), up ? legacy_100gbase_cr4 : 0);
    set(data, IFC(ptys_reg, ext_eth_proto_capability), ext_caui_4_100gbase_cr4);
    set(data, IFC(ptys_reg, ext_eth_proto_admin), ext_caui_4_100gbase_cr4);
    set(data, IFC(ptys_reg, ext_eth_proto_oper), up ? ext_caui_4_100gbase_cr4 : 0);
}

void pmtu(Vport& vport, Span data, bool is_write) {
    check_port_read(data, IFC(pmtu_reg, local_port), false);
    if (const u64 wanted = get(data, IFC(pmtu_reg, admin_mtu)); is_write) {
        require(wanted <= PhysicalPort::max_mtu, rule::bad_field, "admin_mtu is {}", wanted);
        vport.port.mtu = wanted;
    }
    set(data, IFC(pmtu_reg, max_mtu), PhysicalPort::max_mtu);
    set(data, IFC(pmtu_reg, admin_mtu), vport.port.mtu);
    set(data, IFC(pmtu_reg, oper_mtu), vport.port.mtu);
}

// A virtual function may not turn the port off, so its writes are ignored.
void paos(Vport& vport, Span data, bool is_write) {
    constexpr u8 up = 1, down = 2;
    check_port_read(data, IFC(paos_reg, local_port), false);
    Port& port = vport.port.plane(0);
    if (is_write && get(data, IFC(paos_reg, ase)) && !vport.vhca.spec.is_virtual_function)
        vport.port.fabric.set_disabled(port, get(data, IFC(paos_reg, admin_status)) != up);
    set(data, IFC(paos_reg, admin_status), port.disabled ? down : up);
    set(data, IFC(paos_reg, oper_status), port.link_up() ? up : down);
}

// Nothing ever waits here, so pause frames are off.
void pfcc(Vport&, Span data, bool is_write) {
    check_port_read(data, IFC(pfcc_reg, local_port), is_write);
}

constexpr Register registers[] = {
    {reg_ptys, ptys}, {reg_pmtu, pmtu}, {reg_paos, paos}, {reg_pfcc, pfcc}};

} // namespace

void ethernet_counters(const Counters& counts, u8 group, Span data) {
    for (const auto& each : counters)
        if (each.group == group)
            set_saturated(data, each.field, counts[each.counter]);
}

std::span<const Register> ethernet_registers() { return registers; }

} // namespace sim
