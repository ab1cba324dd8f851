// SPDX-License-Identifier: GPL-2.0
// ACCESS_REG, and the registers of an InfiniBand port.
#include "port/registers.h"

#include "fabric/traps.h"

namespace sim {
namespace {

void ptys(Vport& vport, Span data, bool is_write) {
    check_port_read(data, IFC(ptys_reg, local_port), is_write);
    require(get(data, IFC(ptys_reg, proto_mask)) == ptys_ib, rule::bad_field,
            "proto_mask must name InfiniBand");
    const Rate rate = vport.port.plane(get(data, IFC(ptys_reg, plane_ind))).rate;
    for (const Field field : {IFC(ptys_reg, ib_proto_capability), IFC(ptys_reg, ib_proto_admin),
                              IFC(ptys_reg, ib_proto_oper)})
        set(data, field, rate.speed->ptys);
    for (const Field field :
         {IFC(ptys_reg, ib_link_width_capability), IFC(ptys_reg, ib_link_width_admin),
          IFC(ptys_reg, ib_link_width_oper)})
        set(data, field, rate.width->ptys);
}

void pmtu(Vport& vport, Span data, bool is_write) {
    check_port_read(data, IFC(pmtu_reg, local_port), is_write);
    set(data, IFC(pmtu_reg, max_mtu), mtu_bytes(vport.port.settings()[port_info::mtu_cap]));
    set(data, IFC(pmtu_reg, admin_mtu), mtu_bytes(vport.port.settings()[port_info::mtu_cap]));
    set(data, IFC(pmtu_reg, oper_mtu), mtu_bytes(vport.port.settings()[port_info::neighbor_mtu]));
}

// PortInfo counts virtual lanes by powers of two, and this register one by one.
void pvlc(Vport& vport, Span data, bool is_write) {
    check_port_read(data, IFC(pvlc_reg, local_port), is_write);
    const auto lanes = [&](Field field) { return 1U << vport.port.settings()[field] >> 1; };
    set(data, IFC(pvlc_reg, vl_hw_cap), lanes(port_info::vl_cap));
    set(data, IFC(pvlc_reg, vl_admin), lanes(port_info::vl_cap));
    set(data, IFC(pvlc_reg, vl_operational), lanes(port_info::operational_vls));
}

void error_counters(const Counters& counters, Span data) {
    using enum Counter;
#define ERRORS(member) IFC(ib_port_cntrs_grp_data_layout, member)
    constexpr std::pair<Field, Counter> fields[] = {
        {ERRORS(symbol_error_counter), symbol_error},
        {ERRORS(link_error_recovery_counter), link_error_recovery},
        {ERRORS(link_downed_counter), link_downed},
        {ERRORS(port_rcv_errors), rcv_errors},
        {ERRORS(port_rcv_remote_physical_errors), rcv_remote_physical_errors},
        {ERRORS(port_rcv_switch_relay_errors), rcv_switch_relay_errors},
        {ERRORS(port_xmit_discards), xmit_discards},
        {ERRORS(port_xmit_constraint_errors), xmit_constraint_errors},
        {ERRORS(port_rcv_constraint_errors), rcv_constraint_errors},
        {{ERRORS(link_overrun_errors).offset, 4}, local_link_integrity_errors},
        {{ERRORS(link_overrun_errors).offset + 4, 4}, excessive_buffer_overrun_errors},
        {ERRORS(vl_15_dropped), vl15_dropped},
        {ERRORS(port_xmit_wait), xmit_wait}};
    for (const auto& [field, counter] : fields)
        set_saturated(data, field, counters[counter]);
}

void traffic_counters(const Counters& counters, Span data) {
    using enum Counter;
#define TRAFFIC(name) (Field{IFC(ib_ext_port_cntrs_grp_data_layout, name##_high).offset, 64})
    set(data, TRAFFIC(port_xmit_data), counters[xmit_octets]);
    set(data, TRAFFIC(port_rcv_data), counters[rcv_octets]);
    set(data, TRAFFIC(port_xmit_pkts), counters[xmit_packets]);
    set(data, TRAFFIC(port_rcv_pkts), counters[rcv_packets]);
    set(data, TRAFFIC(port_unicast_xmit_pkts),
        counters.unicast(xmit_packets, multicast_xmit_packets));
    set(data, TRAFFIC(port_unicast_rcv_pkts), counters.unicast(rcv_packets, multicast_rcv_packets));
    set(data, TRAFFIC(port_multicast_xmit_pkts),
        counters.share(xmit_packets, multicast_xmit_packets));
    set(data, TRAFFIC(port_multicast_rcv_pkts), counters.share(rcv_packets, multicast_rcv_packets));
}

void ppcnt(Vport& vport, Span data, bool is_write) {
    check_port_read(data, IFC(ppcnt_reg, local_port), is_write);
    require(!get(data, IFC(ppcnt_reg, clr)), rule::unmodelled_feature,
            "clearing counters through PPCNT");
    const u64 group = get(data, IFC(ppcnt_reg, grp));
    if (vport.vhca.spec
            .is_virtual_function) // a VF may not see the port's counters, and reads zeros
        return;
    if (vport.vhca.is_ethernet() && group < ib_port_counters_group) {
        ethernet_counters(vport.port.plane(0).counters, group,
                          edit(data, IFC(ppcnt_reg, counter_set)));
        return;
    }
    require(group == ib_port_counters_group || group == ib_extended_port_counters_group,
            rule::unmodelled_feature, "PPCNT group {:#x}", group);
    const Counters counters = vport.port.counters(get(data, IFC(ppcnt_reg, plane_ind)));
    (group == ib_port_counters_group ? error_counters : traffic_counters)(
        counters, edit(data, IFC(ppcnt_reg, counter_set)));
}

void node_description(Vport& vport, Span data, bool is_write) {
    const Span text = slice(data, 0, Block{}.size());
    if (is_write) {
        vport.port.node.spec.description.assign(text.begin(), std::ranges::find(text, 0));
        trap_local_change(vport.port.fabric, vport.port.data_link(), LocalChange::description);
    }
    std::ranges::fill(text, 0);
    copy(text, bytes_of(vport.port.node.spec.description));
}

void pcap(Vport& vport, Span data, bool is_write) {
    constexpr Field mask = IFC(pcap_reg, port_capability_mask[0]);
    check_port_read(data, IFC(pcap_reg, local_port), false);
    if (is_write)
        vport.port.set_capability_mask(get(data, mask));
    set(data, mask, vport.port.settings()[port_info::capability_mask]);
}

void host_endianness(Vport&, Span data, bool) {
    require(get(data, {0, 8}) == 0, rule::unmodelled_feature, "big-endian hosts");
}

constexpr Register registers[] = {{reg_pcap, pcap},
                                  {reg_ptys, ptys},
                                  {reg_pmtu, pmtu},
                                  {reg_pvlc, pvlc},
                                  {reg_ppcnt, ppcnt},
                                  {reg_node_desc, node_description},
                                  {reg_host_endianness, host_endianness}};

const Register& find_register(const Vport& vport, u16 id) {
    using Table = std::span<const Register>;
    for (const Table table :
         {vport.vhca.is_ethernet() ? ethernet_registers() : Table{}, Table{registers}})
        if (const auto found = std::ranges::find(table, id, &Register::id); found != table.end())
            return *found;
    reject(rule::unmodelled_register, "register {:#x}", id);
}

void access_register(Vport& vport, Command& command) {
    const u16 id = command.get(IFC(access_register_in, register_id));
    const bool is_write = command.op_mod() == MLX5_ACCESS_REGISTER_IN_OP_MOD_WRITE;
    const View given = command.input_from(IFC(access_register_in, register_data));
    Bytes data{given.begin(), given.end()};
    if (const auto reply = vport.vhca.overridden_registers.find(id);
        reply != vport.vhca.overridden_registers.end()) {
        if (is_write)
            reply->second = data;
        data = reply->second;
    } else {
        find_register(vport, id).access(vport, data, is_write);
    }
    copy(command.output_from(IFC(access_register_out, register_data)), data);
}

constexpr Handler<Vport> handlers[] = {{MLX5_CMD_OP_ACCESS_REG, access_register, Phase::enabled}};

} // namespace

void check_port_read(View data, Field local_port, bool is_write) {
    require(!is_write, rule::unmodelled_feature, "writing a port register");
    require(get(data, local_port) == 1, rule::bad_field, "there is no local_port {}",
            get(data, local_port));
}

Handlers<Vport> register_commands() { return handlers; }

} // namespace sim
