// SPDX-License-Identifier: GPL-2.0
// The commands about Ethernet's queues and their steering.
#include "adapter/handlers.h"

namespace sim {
namespace {

template <auto table> void modify_queue(Hca& hca, Command& command) {
    (*hca.objects.*table).at(command.get(IFC(modify_sq_in, sqn)))->modify(command);
}

template <auto table> void query_queue(Hca& hca, Command& command) {
    (*hca.objects.*table).at(command.get(IFC(query_sq_in, sqn)))->query(command);
}

void modify_tis(Hca& hca, Command& command) {
    Tis& tis = *hca.objects->tises.at(command.get(IFC(modify_tis_in, tisn)));
    if (command.get(IFC(modify_tis_in, bitmask.lag_tx_port_affinity)))
        tis.affinity = hca.within(command.get(IFC(modify_tis_in, ctx.lag_tx_port_affinity)),
                                  IFC(cmd_hca_cap, num_lag_ports), "lag_tx_port_affinity");
}

void modify_tir(Hca& hca, Command& command) {
    Tir& tir = *hca.objects->tirs.at(command.get(IFC(modify_tir_in, tirn)));
    if (command.get(IFC(modify_tir_in, bitmask.self_lb_en)))
        tir.hears_own_domain = command.get(IFC(modify_tir_in, ctx.self_lb_block));
}

void modify_rqt(Hca& hca, Command& command) {
    QueueTable& table = *hca.objects->queue_tables.at(command.get(IFC(modify_rqt_in, rqtn)));
    if (command.get(IFC(modify_rqt_in, bitmask.rqn_list)))
        table.fill(hca, command.input_from({IFC(modify_rqt_in, ctx).offset, 0}));
}

// All these commands name their table in the same place.
const std::shared_ptr<FlowTable>& named_table(Hca& hca, const Command& command) {
    return hca.objects->flow_tables.at(command.get(IFC(set_fte_in, table_id)));
}

void modify_flow_table(Hca& hca, Command& command) {
    named_table(hca, command)
        ->set_next(hca, command.input(IFC(modify_flow_table_in, flow_table_context)));
}

void set_root(Hca& hca, Command& command) {
    hca.objects->root_table = command.op_mod() == 1 ? nullptr : named_table(hca, command);
}

void destroy_flow_table(Hca& hca, Command& command) {
    const u32 number = named_table(hca, command)->number;
    require(std::ranges::none_of(hca.objects->flow_groups,
                                 [&](const auto& group) { return group.second->table == number; }),
            rule::object_in_use, "table {:#x} still has groups", number);
    if (hca.objects->root_table == named_table(hca, command)) // mlx5_core leaves its last as root
        hca.objects->root_table.reset();
    hca.objects->flow_tables.destroy(number);
}

void set_entry(Hca& hca, Command& command) { named_table(hca, command)->set_entry(hca, command); }

void delete_entry(Hca& hca, Command& command) {
    const u64 index = command.get(IFC(delete_fte_in, flow_index));
    require(named_table(hca, command)->entries.erase(index), rule::unknown_object,
            "there is no entry {}", index);
}

constexpr Field new_number = IFC(create_sq_out, sqn), number = IFC(destroy_sq_in, sqn);

constexpr Handler handlers[] = {
    {MLX5_CMD_OP_ALLOC_TRANSPORT_DOMAIN, allocate<&Objects::domains, new_number>},
    {MLX5_CMD_OP_DEALLOC_TRANSPORT_DOMAIN, destroy<&Objects::domains, number>},
    {MLX5_CMD_OP_CREATE_TIS, create<&Objects::tises, new_number>},
    {MLX5_CMD_OP_MODIFY_TIS, modify_tis},
    {MLX5_CMD_OP_DESTROY_TIS, destroy<&Objects::tises, number>},
    {MLX5_CMD_OP_CREATE_SQ, create<&Objects::send_queues, new_number>},
    {MLX5_CMD_OP_MODIFY_SQ, modify_queue<&Objects::send_queues>},
    {MLX5_CMD_OP_QUERY_SQ, query_queue<&Objects::send_queues>},
    {MLX5_CMD_OP_DESTROY_SQ, destroy<&Objects::send_queues, number>},
    {MLX5_CMD_OP_CREATE_RQ, create<&Objects::receive_queues, new_number>},
    {MLX5_CMD_OP_MODIFY_RQ, modify_queue<&Objects::receive_queues>},
    {MLX5_CMD_OP_QUERY_RQ, query_queue<&Objects::receive_queues>},
    {MLX5_CMD_OP_DESTROY_RQ, destroy<&Objects::receive_queues, number>},
    {MLX5_CMD_OP_CREATE_RQT, create<&Objects::queue_tables, new_number>},
    {MLX5_CMD_OP_MODIFY_RQT, modify_rqt},
    {MLX5_CMD_OP_DESTROY_RQT, destroy<&Objects::queue_tables, number>},
    {MLX5_CMD_OP_CREATE_TIR, create<&Objects::tirs, new_number>},
    {MLX5_CMD_OP_MODIFY_TIR, modify_tir},
    {MLX5_CMD_OP_DESTROY_TIR, destroy<&Objects::tirs, number>},
    {MLX5_CMD_OP_CREATE_FLOW_TABLE, create<&Objects::flow_tables, new_number>},
    {MLX5_CMD_OP_MODIFY_FLOW_TABLE, modify_flow_table},
    {MLX5_CMD_OP_SET_FLOW_TABLE_ROOT, set_root},
    {MLX5_CMD_OP_DESTROY_FLOW_TABLE, destroy_flow_table},
    {MLX5_CMD_OP_CREATE_FLOW_GROUP, create<&Objects::flow_groups, new_number>},
    {MLX5_CMD_OP_DESTROY_FLOW_GROUP,
     destroy<&Objects::flow_groups, IFC(destroy_flow_group_in, group_id)>},
    {MLX5_CMD_OP_SET_FLOW_TABLE_ENTRY, set_entry},
    {MLX5_CMD_OP_DELETE_FLOW_TABLE_ENTRY, delete_entry},
};

} // namespace

Handlers frame_queue_commands() { return handlers; }

} // namespace sim
