// SPDX-License-Identifier: GPL-2.0
#include "port_counters.hpp"

#include "ethernet.h"
#include "port_source.hpp"

namespace planar::mlx5 {
namespace {

#define ERRORS(member) IFC(ib_port_cntrs_grp_data_layout, member)
#define WIDE_IN(layout, counters, name)                                                            \
    (u64{(counters).get(IFC(layout, name##_high))} << 32 | (counters).get(IFC(layout, name##_low)))
#define WIDE(counters, name) WIDE_IN(ib_ext_port_cntrs_grp_data_layout, counters, name)

constexpr u8 interface_group = 0x01, physical_group = 0x12, error_group = 0x20,
             traffic_group = 0x21;

template <typename Group>
Result<Reader<Group>> read_group(mlx5_core_dev* function, Register<LAYOUT(ppcnt_reg)>& ppcnt,
                                 Path path, u8 group) {
    ppcnt.in().set(IFC(ppcnt_reg, local_port), path.port);
    ppcnt.in().set(IFC(ppcnt_reg, plane_ind), path.plane);
    ppcnt.in().set(IFC(ppcnt_reg, grp), group);
    return Reader<Group>{TRY(ppcnt.read(function)).raw(IFC(ppcnt_reg, counter_set))};
}

Result<TrafficCounts> link_traffic(const Firmware& firmware, Path path) {
    Register<LAYOUT(ppcnt_reg)> ppcnt{RegisterId::ppcnt};
    const auto group = TRY(read_group<LAYOUT(ib_ext_port_cntrs_grp_data_layout)>(
        firmware.function(), ppcnt, path, traffic_group));
    return TrafficCounts{
        .sent = {WIDE(group, port_xmit_data), WIDE(group, port_xmit_pkts),
                 WIDE(group, port_unicast_xmit_pkts), WIDE(group, port_multicast_xmit_pkts)},
        .received = {WIDE(group, port_rcv_data), WIDE(group, port_rcv_pkts),
                     WIDE(group, port_unicast_rcv_pkts), WIDE(group, port_multicast_rcv_pkts)}};
}

TrafficCounts::Direction sum(Reader<LAYOUT(traffic_counter)> unicast,
                             Reader<LAYOUT(traffic_counter)> multicast) {
    constexpr auto octets = IFC(traffic_counter, octets);
    constexpr auto packets = IFC(traffic_counter, packets);
    return {.octets = unicast.get(octets) + multicast.get(octets),
            .packets = unicast.get(packets) + multicast.get(packets),
            .unicast_packets = unicast.get(packets),
            .multicast_packets = multicast.get(packets)};
}

Result<TrafficCounts> vport_traffic(const Firmware& firmware, u8 port) {
    COMMAND(query_vport_counter, QUERY_VPORT_COUNTER) command;
    command.in().set(IFC(query_vport_counter_in, port_num), vport_port_number(firmware, port));
    const auto reply = TRY(command.run(firmware));
    return TrafficCounts{
        .sent = sum(reply.at(IFC(query_vport_counter_out, transmitted_ib_unicast)),
                    reply.at(IFC(query_vport_counter_out, transmitted_ib_multicast))),
        .received = sum(reply.at(IFC(query_vport_counter_out, received_ib_unicast)),
                        reply.at(IFC(query_vport_counter_out, received_ib_multicast)))};
}

// Ethernet has a like of some of InfiniBand's errors.
Result<> add_ethernet_errors(mlx5_core_dev* function, Path path, ErrorCounts& errors) {
    Register<LAYOUT(ppcnt_reg)> ppcnt{RegisterId::ppcnt};
    const auto physical =
        TRY(read_group<LAYOUT(phys_layer_cntrs)>(function, ppcnt, path, physical_group));
    errors.symbol_errors += WIDE_IN(phys_layer_cntrs, physical, symbol_errors);
    errors.link_recoveries += physical.get(IFC(phys_layer_cntrs, successful_recovery_events));
    errors.link_downs += physical.get(IFC(phys_layer_cntrs, link_down_events));
    const auto interface = TRY(
        read_group<LAYOUT(eth_2863_cntrs_grp_data_layout)>(function, ppcnt, path, interface_group));
    errors.receive_errors += WIDE_IN(eth_2863_cntrs_grp_data_layout, interface, if_in_errors);
    errors.send_discards += WIDE_IN(eth_2863_cntrs_grp_data_layout, interface, if_out_discards);
    return {};
}

// A bond's are those of all its members.
Result<ErrorCounts> ethernet_errors(const Firmware& firmware, Path path) {
    ErrorCounts errors{};
    for (u32 index = 0; index < at_least(firmware.facts().bond_ports, 1); ++index)
        if (mlx5_core_dev* member = pmlx_bond_member(firmware.function(), index).function)
            TRY(add_ethernet_errors(member, path, errors));
    return errors;
}

} // namespace

// The vport counts this function's own RDMA traffic, but knows nothing of planes.
Result<TrafficCounts> read_traffic(const Firmware& firmware, Path path) {
    if (path.plane == 0 && firmware.capability(CAPABILITY(vport_counters)))
        return vport_traffic(firmware, path.port);
    return firmware.is_ethernet() ? Result<TrafficCounts>{} : link_traffic(firmware, path);
}

// Errors are the port's, which a virtual function only borrows.
Result<ErrorCounts> read_errors(const Firmware& firmware, Path path) {
    if (firmware.facts().is_virtual)
        return ErrorCounts{};
    if (firmware.is_ethernet())
        return ethernet_errors(firmware, path);
    Register<LAYOUT(ppcnt_reg)> ppcnt{RegisterId::ppcnt};
    const auto group = TRY(read_group<LAYOUT(ib_port_cntrs_grp_data_layout)>(
        firmware.function(), ppcnt, path, error_group));
    const u64 two_counters = group.get(ERRORS(link_overrun_errors));
    return ErrorCounts{.symbol_errors = group.get(ERRORS(symbol_error_counter)),
                       .link_recoveries = group.get(ERRORS(link_error_recovery_counter)),
                       .link_downs = group.get(ERRORS(link_downed_counter)),
                       .receive_errors = group.get(ERRORS(port_rcv_errors)),
                       .remote_physical_errors = group.get(ERRORS(port_rcv_remote_physical_errors)),
                       .switch_relay_errors = group.get(ERRORS(port_rcv_switch_relay_errors)),
                       .send_discards = group.get(ERRORS(port_xmit_discards)),
                       .send_constraint_errors = group.get(ERRORS(port_xmit_constraint_errors)),
                       .receive_constraint_errors = group.get(ERRORS(port_rcv_constraint_errors)),
                       .link_integrity_errors = two_counters >> 4,
                       .buffer_overruns = two_counters & 0xf,
                       .vl15_drops = group.get(ERRORS(vl_15_dropped)),
                       .send_wait = group.get(ERRORS(port_xmit_wait))};
}

} // namespace planar::mlx5
