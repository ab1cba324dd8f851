// SPDX-License-Identifier: GPL-2.0
// The NIC vport, which is an Ethernet port as its drivers see it, with RoCE's addresses and LAG.
#include "port/vport.h"

namespace sim {
namespace {

#define VPORT(member) IFC(nic_vport_context, member)
#define FIELD_SELECT(member) IFC(modify_nic_vport_context_in, field_select.member)

constexpr Field permanent_address{VPORT(permanent_address.mac_addr_47_32).offset, 48},
    promisc{VPORT(promisc_uc).offset, 3};
constexpr u8 vlan_list = 2; // an allowed_list_type, after the two of addresses

// `context` is where a command has the vport's context, which the list follows.
Field listed_address(Field context, std::size_t index) {
    return {context.offset + VPORT(current_uc_mac_address).offset + 64 * index + 16, 48};
}

void query_context(Vport& caller, Command& command) {
    constexpr Field place = IFC(query_nic_vport_context_out, nic_vport_context);
    const Vport& vport = caller.named_by(command);
    const Span context = command.output(place);
    set(context, VPORT(roce_en), vport.roce_en);
    set(context, VPORT(disable_uc_local_lb), vport.disable_uc_local_lb);
    set(context, VPORT(disable_mc_local_lb), vport.disable_mc_local_lb);
    set(context, VPORT(mtu), vport.mtu);
    set(context, VPORT(system_image_guid), vport.port.node.spec.system_guid);
    set(context, VPORT(node_guid), vport.node_guid());
    set(context, VPORT(port_guid), vport.node_guid());
    set(context, VPORT(qkey_violation_counter), vport.port.settings()[port_info::q_key_violations]);
    set(context, permanent_address, vport.permanent_address());
    set(context, promisc, vport.rx_filter.promisc);
    const u64 type = command.get(IFC(query_nic_vport_context_in, allowed_list_type));
    if (type >= vlan_list)
        return;
    // A driver that does not want the list leaves no room for it.
    const std::vector<u64>& list = vport.rx_filter.addresses[type];
    const std::size_t room = command.output_from({place.offset + place.bits, 0}).size() / 8;
    set(context, VPORT(allowed_list_size), list.size());
    for (std::size_t i = 0; i < std::min(room, list.size()); ++i)
        command.put(listed_address(place, i), list[i]);
}

// The filter only tells the e-switch's manager what to send here. A function's own flow tables do
// the filtering, also by VLAN.
void modify_rx_filter(Vport& vport, const Command& command) {
    constexpr Field place = IFC(modify_nic_vport_context_in, nic_vport_context);
    const View context = command.input(place);
    RxFilter& filter = vport.rx_filter;
    const u64 type = get(context, VPORT(allowed_list_type));
    const bool has_list = command.get(FIELD_SELECT(addresses_list)) && type < vlan_list,
               has_promisc = command.get(FIELD_SELECT(promisc));
    if (has_list) {
        std::vector<u64> list(get(context, VPORT(allowed_list_size)));
        for (std::size_t i = 0; i < list.size(); ++i)
            list[i] = command.get(listed_address(place, i));
        filter.addresses[type] = std::move(list);
    }
    if (has_promisc)
        filter.promisc = get(context, promisc);
    if (command.get(FIELD_SELECT(change_event)))
        filter.is_watched = get(context, VPORT(arm_change_event));
    if ((has_list || has_promisc) && std::exchange(filter.is_watched, false)) {
        Eqe event{};
        set(event, eqe::type, eqe::nic_vport_change);
        set(event, eqe::vport_num, vport.number());
        vport.port.vports.front()->raise(event);
    }
}

void modify_context(Vport& caller, Command& command) {
    Vport& vport = caller.named_by(command);
    const View context = command.input(IFC(modify_nic_vport_context_in, nic_vport_context));
    const bool selects_guid = command.get(FIELD_SELECT(node_guid)),
               selects_mac = command.get(FIELD_SELECT(permanent_address));
    require(!command.get(FIELD_SELECT(affiliation)) &&
                (&vport != &caller || !(selects_guid || selects_mac)),
            rule::unmodelled_feature, "changing who a vport is");
    const bool selects_uc = vport.vhca.within(command.get(FIELD_SELECT(disable_uc_local_lb)),
                                              IFC(cmd_hca_cap, disable_local_lb_uc),
                                              "field_select.disable_uc_local_lb");
    const bool selects_mc = vport.vhca.within(command.get(FIELD_SELECT(disable_mc_local_lb)),
                                              IFC(cmd_hca_cap, disable_local_lb_mc),
                                              "field_select.disable_mc_local_lb");
    if (command.get(FIELD_SELECT(roce_en)))
        vport.roce_en =
            vport.vhca.within(get(context, VPORT(roce_en)), IFC(cmd_hca_cap, roce), "roce_en") != 0;
    if (selects_uc)
        vport.disable_uc_local_lb = get(context, VPORT(disable_uc_local_lb));
    if (selects_mc)
        vport.disable_mc_local_lb = get(context, VPORT(disable_mc_local_lb));
    if (command.get(FIELD_SELECT(mtu)))
        vport.mtu = get(context, VPORT(mtu));
    if (selects_guid)
        vport.vf.node_guid = get(context, VPORT(node_guid));
    if (selects_mac)
        vport.vf.mac = get(context, permanent_address);
    modify_rx_filter(vport, command);
}

void query_state(Vport& caller, Command& command) {
    const Vport& vport = caller.named_by(command);
    command.put(IFC(query_vport_state_out, admin_state),
                static_cast<u8>(vport.is_vf() ? vport.vf.state : VfSettings::State::up));
    command.put(IFC(query_vport_state_out, state), vport.state() == PortState::active);
}

// An address of zeros frees its entry.
void set_roce_address(Vport& vport, Command& command) {
    require(vport.vhca.capability(IFC(cmd_hca_cap, roce)), rule::unknown_opcode, "RoCE is off");
    const u64 index = command.get(IFC(set_roce_address_in, roce_address_index));
    const View address = command.input(IFC(set_roce_address_in, roce_address));
    require(index < limit::roce_address_table_size, rule::bad_field, "there is no GID {}", index);
    if (get(address, {0, 64}) || get(address, {64, 64}))
        vport.roce_addresses[index] = owned(address);
    else
        vport.roce_addresses.erase(index);
}

std::array<u8, 2> tx_remap_affinity(View context) {
    const std::array ports{static_cast<u8>(get(context, IFC(lagc, tx_remap_affinity_1))),
                           static_cast<u8>(get(context, IFC(lagc, tx_remap_affinity_2)))};
    require(get(context, IFC(lagc, port_select_mode)) == MLX5_LAG_PORT_SELECT_MODE_QUEUE_AFFINITY,
            rule::unmodelled_feature, "choosing a LAG's port by a flow table");
    for (const u8 port : ports)
        require(port == 1 || port == 2, rule::bad_field, "a LAG has no port {}", port);
    return ports;
}

Lag& existing_lag(Vport& vport) {
    require(vport.is_lag_master() && vport.card.lag.has_value(), rule::unknown_object,
            "there is no LAG");
    return *vport.card.lag;
}

void create_lag(Vport& vport, Command& command) {
    require(vport.card.physical.size() == 2 && vport.is_lag_master() && !vport.card.lag,
            rule::hca_state, "only the first function of two can make their one LAG");
    vport.card.lag = Lag{tx_remap_affinity(command.input(IFC(create_lag_in, ctx)))};
}

void modify_lag(Vport& vport, Command& command) {
    constexpr u64 only_tx_remap_affinity = 1;
    Lag& lag = existing_lag(vport);
    const u64 selected = command.get(IFC(modify_lag_in, field_select));
    require(selected == only_tx_remap_affinity, rule::unmodelled_feature,
            "a LAG's field_select {:#x}", selected);
    lag.tx_remap_affinity = tx_remap_affinity(command.input(IFC(modify_lag_in, ctx)));
}

void destroy_lag(Vport& vport, Command&) {
    require(!existing_lag(vport).has_vport_lag, rule::object_in_use, "the vport LAG must go first");
    vport.card.lag.reset();
}

void create_vport_lag(Vport& vport, Command&) {
    require(!std::exchange(existing_lag(vport).has_vport_lag, true), rule::hca_state,
            "there already is a vport LAG");
}

void destroy_vport_lag(Vport& vport, Command&) {
    require(std::exchange(existing_lag(vport).has_vport_lag, false), rule::unknown_object,
            "there is no vport LAG");
}

constexpr Handler<Vport> handlers[] = {
    {MLX5_CMD_OP_QUERY_NIC_VPORT_CONTEXT, query_context},
    {MLX5_CMD_OP_MODIFY_NIC_VPORT_CONTEXT, modify_context},
    {MLX5_CMD_OP_QUERY_VPORT_STATE, query_state},
    {MLX5_CMD_OP_SET_ROCE_ADDRESS, set_roce_address},
    {MLX5_CMD_OP_CREATE_LAG, create_lag},
    {MLX5_CMD_OP_MODIFY_LAG, modify_lag},
    {MLX5_CMD_OP_DESTROY_LAG, destroy_lag},
    {MLX5_CMD_OP_CREATE_VPORT_LAG, create_vport_lag},
    {MLX5_CMD_OP_DESTROY_VPORT_LAG, destroy_vport_lag},
};

} // namespace

Handlers<Vport> nic_vport_commands() { return handlers; }

} // namespace sim
