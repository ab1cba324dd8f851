// SPDX-License-Identifier: GPL-2.0
// The Ethernet port as its drivers see it: the vport, RoCE's addresses, and LAG.
#include "adapter/handlers.h"

namespace sim {
namespace {

#define VPORT(member) IFC(nic_vport_context, member)
#define CHANGES(member) IFC(modify_nic_vport_context_in, field_select.member)

void check_own_vport(const Command& command) {
    require(!command.get(IFC(query_nic_vport_context_in, other_vport)), rule::unmodelled_feature,
            "other vports");
}

void query_context(Hca& hca, Command& command) {
    check_own_vport(command);
    const Span context = command.output(IFC(query_nic_vport_context_out, nic_vport_context));
    set(context, VPORT(roce_en), hca.nic.roce_enabled);
    set(context, VPORT(mtu), hca.nic.vport_mtu);
    set(context, VPORT(system_image_guid), hca.node.spec.system_guid);
    set(context, VPORT(node_guid), hca.node.spec.guid);
    set(context, VPORT(port_guid), hca.node.spec.guid);
    set(context, VPORT(qkey_violation_counter), hca.settings()[port_info::q_key_violations]);
    set(context, {VPORT(permanent_address.mac_addr_47_32).offset, 48}, permanent_address(hca));
}

// Address lists and promiscuity only tell an e-switch what to send here. Flow tables do the
// filtering.
void modify_context(Hca& hca, Command& command) {
    check_own_vport(command);
    const View context = command.input(IFC(modify_nic_vport_context_in, nic_vport_context));
    require(!command.get(CHANGES(affiliation)) && !command.get(CHANGES(node_guid)) &&
                !command.get(CHANGES(permanent_address)),
            rule::unmodelled_feature, "changing who a vport is");
    if (command.get(CHANGES(roce_en)))
        hca.nic.roce_enabled =
            hca.within(get(context, VPORT(roce_en)), IFC(cmd_hca_cap, roce), "roce_en") != 0;
    if (command.get(CHANGES(mtu)))
        hca.nic.vport_mtu = get(context, VPORT(mtu));
}

void query_state(Hca& hca, Command& command) {
    check_own_vport(command);
    command.put(IFC(query_vport_state_out, admin_state), 1);
    command.put(IFC(query_vport_state_out, state), hca.plane(0).link_up());
}

// An entry of zeros is a free one.
void set_roce_address(Hca& hca, Command& command) {
    require(hca.capability(IFC(cmd_hca_cap, roce)), rule::unknown_opcode, "RoCE is off");
    const u64 index = command.get(IFC(set_roce_address_in, roce_address_index));
    const View address = command.input(IFC(set_roce_address_in, roce_address));
    require(index < Nic::address_table_size, rule::bad_field, "there is no GID {}", index);
    if (get(address, {0, 64}) || get(address, {64, 64}))
        hca.nic.roce_addresses[index] = owned(address);
    else
        hca.nic.roce_addresses.erase(index);
}

std::array<u8, 2> lag_ports(View context) {
    const std::array ports{static_cast<u8>(get(context, IFC(lagc, tx_remap_affinity_1))),
                           static_cast<u8>(get(context, IFC(lagc, tx_remap_affinity_2)))};
    require(get(context, IFC(lagc, port_select_mode)) == 0, rule::unmodelled_feature,
            "choosing a LAG's port by a flow table");
    for (const u8 port : ports)
        require(port == 1 || port == 2, rule::bad_field, "a LAG has no port {}", port);
    return ports;
}

Nic::Lag& existing_lag(Hca& hca) {
    require(hca.nic.lag.has_value(), rule::unknown_object, "there is no LAG");
    return *hca.nic.lag;
}

void create_lag(Hca& hca, Command& command) {
    require(hca.sibling && !hca.spec.is_second_function && !hca.nic.lag, rule::hca_state,
            "only the first function of two can make their one LAG");
    hca.nic.lag = Nic::Lag{lag_ports(command.input(IFC(create_lag_in, ctx)))};
}

void modify_lag(Hca& hca, Command& command) {
    existing_lag(hca).ports = lag_ports(command.input(IFC(modify_lag_in, ctx)));
}

void destroy_lag(Hca& hca, Command&) {
    require(!existing_lag(hca).joins_vports, rule::object_in_use, "the vport LAG must go first");
    hca.nic.lag.reset();
}

template <bool joins> void join_vports(Hca& hca, Command&) {
    require(std::exchange(existing_lag(hca).joins_vports, joins) != joins || joins,
            rule::unknown_object, "there is no vport LAG");
}

constexpr Handler handlers[] = {
    {MLX5_CMD_OP_QUERY_NIC_VPORT_CONTEXT, query_context},
    {MLX5_CMD_OP_MODIFY_NIC_VPORT_CONTEXT, modify_context},
    {MLX5_CMD_OP_QUERY_VPORT_STATE, query_state},
    {MLX5_CMD_OP_SET_ROCE_ADDRESS, set_roce_address},
    {MLX5_CMD_OP_CREATE_LAG, create_lag},
    {MLX5_CMD_OP_MODIFY_LAG, modify_lag},
    {MLX5_CMD_OP_DESTROY_LAG, destroy_lag},
    {MLX5_CMD_OP_CREATE_VPORT_LAG, join_vports<true>},
    {MLX5_CMD_OP_DESTROY_VPORT_LAG, join_vports<false>},
};

} // namespace

Handlers ethernet_port_commands() { return handlers; }

} // namespace sim
