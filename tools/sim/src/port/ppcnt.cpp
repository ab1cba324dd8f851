// SPDX-License-Identifier: GPL-2.0
// PPCNT, the register that holds a physical port's counters in groups.
#include "port/registers.h"

namespace sim {
namespace {

#define WIDE(group, name) (Field{IFC(group, name##_high).offset, 64})
#define IEEE_802_3(name) WIDE(eth_802_3_cntrs_grp_data_layout, name)
#define RFC_2863(name) WIDE(eth_2863_cntrs_grp_data_layout, name)
#define RFC_2819(name) WIDE(eth_2819_cntrs_grp_data_layout, name)
#define PER_PRIORITY(name) WIDE(eth_per_prio_grp_data_layout, name)
#define ERRORS(name) IFC(ib_port_cntrs_grp_data_layout, name)
#define TRAFFIC(name) WIDE(ib_ext_port_cntrs_grp_data_layout, name)

using enum Counter;

constexpr CounterField ieee_802_3[] = {
    {xmit_packets, IEEE_802_3(a_frames_transmitted_ok)},
    {rcv_packets, IEEE_802_3(a_frames_received_ok)},
    {xmit_octets, IEEE_802_3(a_octets_transmitted_ok)},
    {rcv_octets, IEEE_802_3(a_octets_received_ok)},
    {multicast_xmit_packets, IEEE_802_3(a_multicast_frames_xmitted_ok)},
    {multicast_rcv_packets, IEEE_802_3(a_multicast_frames_received_ok)},
    {rcv_errors, IEEE_802_3(a_frame_check_sequence_errors)},
    {symbol_error, IEEE_802_3(a_symbol_error_during_carrier)}};
constexpr CounterField rfc_2863[] = {{rcv_octets, RFC_2863(if_in_octets)},
                                     {xmit_octets, RFC_2863(if_out_octets)},
                                     {rcv_errors, RFC_2863(if_in_errors)},
                                     {xmit_discards, RFC_2863(if_out_discards)}};
constexpr CounterField rfc_2819[] = {{rcv_octets, RFC_2819(ether_stats_octets)},
                                     {rcv_packets, RFC_2819(ether_stats_pkts)},
                                     {multicast_rcv_packets, RFC_2819(ether_stats_multicast_pkts)},
                                     {rcv_errors, RFC_2819(ether_stats_crc_align_errors)}};
constexpr CounterField ethernet_extended[] = {
    {rx_icrc_encapsulated, WIDE(eth_extended_cntrs_grp_data_layout, rx_icrc_encapsulated)}};
constexpr CounterField per_priority[] = {{rcv_octets, PER_PRIORITY(rx_octets)},
                                         {rcv_packets, PER_PRIORITY(rx_frames)},
                                         {xmit_octets, PER_PRIORITY(tx_octets)},
                                         {xmit_packets, PER_PRIORITY(tx_frames)}};
constexpr CounterField physical_layer[] = {
    {symbol_error, WIDE(phys_layer_cntrs, symbol_errors)},
    {link_downed, IFC(phys_layer_cntrs, link_down_events)},
    {link_error_recovery, IFC(phys_layer_cntrs, successful_recovery_events)}};
constexpr CounterField ib_errors[] = {
    {symbol_error, ERRORS(symbol_error_counter)},
    {link_error_recovery, ERRORS(link_error_recovery_counter)},
    {link_downed, ERRORS(link_downed_counter)},
    {rcv_errors, ERRORS(port_rcv_errors)},
    {rcv_remote_physical_errors, ERRORS(port_rcv_remote_physical_errors)},
    {rcv_switch_relay_errors, ERRORS(port_rcv_switch_relay_errors)},
    {xmit_discards, ERRORS(port_xmit_discards)},
    {xmit_constraint_errors, ERRORS(port_xmit_constraint_errors)},
    {rcv_constraint_errors, ERRORS(port_rcv_constraint_errors)},
    {local_link_integrity_errors, {ERRORS(link_overrun_errors).offset, 4}},
    {excessive_buffer_overrun_errors, {ERRORS(link_overrun_errors).offset + 4, 4}},
    {vl15_dropped, ERRORS(vl_15_dropped)},
    {xmit_wait, ERRORS(port_xmit_wait)}};
constexpr CounterField ib_traffic[] = {{xmit_octets, TRAFFIC(port_xmit_data)},
                                       {rcv_octets, TRAFFIC(port_rcv_data)},
                                       {xmit_packets, TRAFFIC(port_xmit_pkts)},
                                       {rcv_packets, TRAFFIC(port_rcv_pkts)}};

struct Group {
    PpcntGroup number;
    bool is_on_infiniband;
    std::span<const CounterField> fields;
};

// mlx5_ib reads the InfiniBand groups on Ethernet too, and Ethernet's extended one on InfiniBand.
constexpr Group groups[] = {
    {ieee_802_3_group, false, ieee_802_3},     {rfc_2863_group, false, rfc_2863},
    {rfc_2819_group, false, rfc_2819},         {ethernet_extended_group, true, ethernet_extended},
    {per_priority_group, false, per_priority}, {physical_layer_group, true, physical_layer},
    {ib_port_counters_group, true, ib_errors}, {ib_extended_port_counters_group, true, ib_traffic}};

// A real plane shows all its packets as unicast, although its port has multicast.
void split_packets(const Counters& counts, bool is_plane, Span data) {
    const auto split = [&](Field unicast, Field multicast, Counter total, Counter share) {
        const u64 shown = is_plane ? 0 : counts.share(total, share);
        set(data, unicast, counts[total] - shown);
        set(data, multicast, shown);
    };
    split(TRAFFIC(port_unicast_xmit_pkts), TRAFFIC(port_multicast_xmit_pkts), xmit_packets,
          multicast_xmit_packets);
    split(TRAFFIC(port_unicast_rcv_pkts), TRAFFIC(port_multicast_rcv_pkts), rcv_packets,
          multicast_rcv_packets);
}

} // namespace

void ppcnt(Vport& vport, Span data, bool is_write) {
    constexpr u64 priorities = 8;
    check_port_read(data, IFC(ppcnt_reg, local_port), is_write);
    // This breaks no rule, because mlx5_core and mlx5_ib ask for some groups whatever PCAM says.
    if (!vport.may_read_ppcnt())
        throw Refusal{Status::bad_opcode};
    require(!get(data, IFC(ppcnt_reg, clr)), rule::unmodelled_feature,
            "clearing counters through PPCNT");
    const u64 number = get(data, IFC(ppcnt_reg, grp)), plane = get(data, IFC(ppcnt_reg, plane_ind)),
              priority = get(data, IFC(ppcnt_reg, prio_tc));
    const Group* group = std::ranges::find(groups, number, &Group::number);
    require(group != std::end(groups) && (group->is_on_infiniband || vport.vhca.is_ethernet()),
            rule::unmodelled_feature, "PPCNT group {:#x}", number);
    require(priority < (number == per_priority_group ? priorities : 1), rule::bad_field,
            "PPCNT group {:#x} has no prio_tc {}", number, priority);
    // All traffic counts under the first priority.
    const Counters counts = priority == 0 ? vport.port.counters(plane) : Counters{};
    const Span counter_set = edit(data, IFC(ppcnt_reg, counter_set));
    std::ranges::fill(counter_set, 0);
    counts.write(counter_set, group->fields);
    if (number == ib_extended_port_counters_group)
        split_packets(counts, plane > 0, counter_set);
}

} // namespace sim
