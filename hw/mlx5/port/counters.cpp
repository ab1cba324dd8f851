// SPDX-License-Identifier: GPL-2.0
#include "counters.hpp"

#include "lag.hpp"
#include "port_source.hpp"
#include "ppcnt.hpp"

namespace planar::mlx5 {
namespace {

#define ERRORS(member) IFC(ib_port_cntrs_grp_data_layout, member)
#define EXT_COUNTER(counters, name) GET_64(ib_ext_port_cntrs_grp_data_layout, counters, name)

Result<TrafficCounts> ppcnt_traffic(const Firmware& fw, Path path) {
    Register<LAYOUT(ppcnt_reg)> ppcnt{MLX5_REG_PPCNT};
    const auto group = TRY(query_ppcnt<LAYOUT(ib_ext_port_cntrs_grp_data_layout)>(
        fw.mdev(), ppcnt, path, MLX5_INFINIBAND_EXTENDED_PORT_COUNTERS_GROUP));
    return TrafficCounts{
        .sent = {EXT_COUNTER(group, port_xmit_data), EXT_COUNTER(group, port_xmit_pkts),
                 EXT_COUNTER(group, port_unicast_xmit_pkts),
                 EXT_COUNTER(group, port_multicast_xmit_pkts)},
        .received = {EXT_COUNTER(group, port_rcv_data), EXT_COUNTER(group, port_rcv_pkts),
                     EXT_COUNTER(group, port_unicast_rcv_pkts),
                     EXT_COUNTER(group, port_multicast_rcv_pkts)}};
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

// Ethernet has counters that match some of InfiniBand's errors.
Result<> add_ethernet_errors(mlx5_core_dev* mdev, Path path, ErrorCounts& errors) {
    Register<LAYOUT(ppcnt_reg)> ppcnt{MLX5_REG_PPCNT};
    const auto physical = TRY(query_ppcnt<LAYOUT(phys_layer_cntrs)>(
        mdev, ppcnt, path, MLX5_PHYSICAL_LAYER_COUNTERS_GROUP));
    errors.symbol_errors += GET_64(phys_layer_cntrs, physical, symbol_errors);
    errors.link_recoveries += physical.get(IFC(phys_layer_cntrs, successful_recovery_events));
    errors.link_downs += physical.get(IFC(phys_layer_cntrs, link_down_events));
    const auto interface = TRY(query_ppcnt<LAYOUT(eth_2863_cntrs_grp_data_layout)>(
        mdev, ppcnt, path, MLX5_RFC_2863_COUNTERS_GROUP));
    errors.receive_errors += GET_64(eth_2863_cntrs_grp_data_layout, interface, if_in_errors);
    errors.send_discards += GET_64(eth_2863_cntrs_grp_data_layout, interface, if_out_discards);
    return {};
}

// A bond's errors are the sum of its members'.
Result<ErrorCounts> ethernet_errors(const Firmware& fw, Path path) {
    ErrorCounts errors{};
    TRY(for_each_member(
        fw, [&](mlx5_core_dev* member) { return add_ethernet_errors(member, path, errors); }));
    return errors;
}

} // namespace

Result<TrafficCounts> query_vport_traffic(const Firmware& fw, u32 port_num,
                                          std::optional<u16> other_vport) {
    COMMAND(query_vport_counter, QUERY_VPORT_COUNTER) command;
    command.in().set(IFC(query_vport_counter_in, port_num), vport_port_num(fw, port_num));
    command.in().set(IFC(query_vport_counter_in, other_vport), other_vport.has_value());
    command.in().set(IFC(query_vport_counter_in, vport_number), other_vport.value_or(0));
    const auto out = TRY(command.run(fw));
    return TrafficCounts{
        .sent = sum(out.at(IFC(query_vport_counter_out, transmitted_ib_unicast)),
                    out.at(IFC(query_vport_counter_out, transmitted_ib_multicast))),
        .received = sum(out.at(IFC(query_vport_counter_out, received_ib_unicast)),
                        out.at(IFC(query_vport_counter_out, received_ib_multicast)))};
}

// The vport counts this function's own RDMA traffic, but knows nothing of planes.
Result<TrafficCounts> query_traffic(const Firmware& fw, Path path) {
    if (path.plane == 0 && fw.cap(CAP_GEN(vport_counters)))
        return query_vport_traffic(fw, path.port);
    if (fw.is_ethernet())
        return REFUSE(Error::unsupported, "RoCE's traffic needs the capability vport_counters");
    return ppcnt_traffic(fw, path);
}

// Errors belong to the physical port, so firmware may refuse them to a virtual function.
Result<ErrorCounts> query_errors(const Firmware& fw, Path path) {
    if (fw.is_ethernet())
        return ethernet_errors(fw, path);
    Register<LAYOUT(ppcnt_reg)> ppcnt{MLX5_REG_PPCNT};
    const auto group = TRY(query_ppcnt<LAYOUT(ib_port_cntrs_grp_data_layout)>(
        fw.mdev(), ppcnt, path, MLX5_INFINIBAND_PORT_COUNTERS_GROUP));
    // This field has LocalLinkIntegrityErrors above ExcessiveBufferOverrunErrors.
    const u64 link_overrun_errors = group.get(ERRORS(link_overrun_errors));
    return ErrorCounts{.symbol_errors = group.get(ERRORS(symbol_error_counter)),
                       .link_recoveries = group.get(ERRORS(link_error_recovery_counter)),
                       .link_downs = group.get(ERRORS(link_downed_counter)),
                       .receive_errors = group.get(ERRORS(port_rcv_errors)),
                       .remote_physical_errors = group.get(ERRORS(port_rcv_remote_physical_errors)),
                       .switch_relay_errors = group.get(ERRORS(port_rcv_switch_relay_errors)),
                       .send_discards = group.get(ERRORS(port_xmit_discards)),
                       .send_constraint_errors = group.get(ERRORS(port_xmit_constraint_errors)),
                       .receive_constraint_errors = group.get(ERRORS(port_rcv_constraint_errors)),
                       .link_integrity_errors = link_overrun_errors >> 4,
                       .buffer_overruns = link_overrun_errors & 0xf,
                       .vl15_drops = group.get(ERRORS(vl_15_dropped)),
                       .send_wait = group.get(ERRORS(port_xmit_wait))};
}

} // namespace planar::mlx5
