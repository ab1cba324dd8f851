// SPDX-License-Identifier: GPL-2.0
#include "nic/objects.h"

namespace sim {
namespace {

template <auto table> void modify_queue(NicObjects& objects, Command& command) {
    (objects.*table).at(command.get(IFC(modify_sq_in, sqn)))->modify(command);
}

template <auto table> void query_queue(NicObjects& objects, Command& command) {
    (objects.*table).at(command.get(IFC(query_sq_in, sqn)))->query(command);
}

void modify_tis(NicObjects& objects, Command& command) {
    Tis& tis = *objects.tises.at(command.get(IFC(modify_tis_in, tisn)));
    if (command.get(IFC(modify_tis_in, bitmask.lag_tx_port_affinity)))
        tis.lag_tx_port_affinity =
            objects.vhca.within(command.get(IFC(modify_tis_in, ctx.lag_tx_port_affinity)),
                                IFC(cmd_hca_cap, num_lag_ports), "lag_tx_port_affinity");
}

void modify_tir(NicObjects& objects, Command& command) {
    Tir& tir = *objects.tirs.at(command.get(IFC(modify_tir_in, tirn)));
    if (command.get(IFC(modify_tir_in, bitmask.self_lb_en)))
        tir.self_lb_block = command.get(IFC(modify_tir_in, ctx.self_lb_block));
    if (command.get(IFC(modify_tir_in, bitmask.hash)))
        tir.tirc = owned(command.input(IFC(modify_tir_in, ctx)));
}

// A rate of 0 frees the entry. mlx5_ib frees one only after its SQs have left it.
void set_pp_rate_limit(NicObjects& objects, Command& command) {
    REQUIRE_CAPABILITY(objects.vhca, true, qos);
    const View limits = objects.vhca.capabilities.at(cap_qos);
    const u64 index = command.get(IFC(set_pp_rate_limit_in, rate_limit_index)),
              rate = command.get(IFC(set_pp_rate_limit_in, ctx.rate_limit));
    require(index > 0 && index < get(limits, IFC(qos_cap, packet_pacing_rate_table_size)) &&
                rate <= get(limits, IFC(qos_cap, packet_pacing_max_rate)),
            rule::bad_field, "a rate of {} at index {}", rate, index);
    const auto old = objects.rate_limits.find(index);
    require(old == objects.rate_limits.end() || old->second.use_count() == 1, rule::object_in_use,
            "an SQ still has rate {}", index);
    objects.rate_limits.erase(index);
    if (rate != 0)
        objects.rate_limits[index] = std::make_shared<RateLimit>(
            rate, command.get(IFC(set_pp_rate_limit_in, ctx.burst_upper_bound)));
}

void alloc_flow_counter(NicObjects& objects, Command& command) {
    require(!command.get(IFC(alloc_flow_counter_in, flow_counter_bulk)), rule::unmodelled_feature,
            "flow counters in bulk");
    allocate<&NicObjects::flow_counters, IFC(alloc_flow_counter_out, flow_counter_id)>(objects,
                                                                                       command);
}

void query_flow_counter(NicObjects& objects, Command& command) {
    require(command.get(IFC(query_flow_counter_in, num_of_counters)) == 0, rule::unmodelled_feature,
            "flow counters in bulk");
    FlowCounter& counter =
        *objects.flow_counters.at(command.get(IFC(query_flow_counter_in, flow_counter_id)));
    const Span counts = command.output(
        {IFC(query_flow_counter_out, flow_statistics).offset, 8 * IFC_BYTES(traffic_counter)});
    set(counts, IFC(traffic_counter, packets), counter.packets);
    set(counts, IFC(traffic_counter, octets), counter.octets);
    if (command.get(IFC(query_flow_counter_in, clear)))
        counter = {counter.id};
}

void modify_rqt(NicObjects& objects, Command& command) {
    Rqt& rqt = *objects.rqts.at(command.get(IFC(modify_rqt_in, rqtn)));
    if (command.get(IFC(modify_rqt_in, bitmask.rqn_list)))
        rqt.set_rqs(objects, command.input_from({IFC(modify_rqt_in, ctx).offset, 0}));
}

// All these commands have table_id at the same offset.
const std::shared_ptr<FlowTable>& named_table(NicObjects& objects, const Command& command) {
    return objects.flow_tables.at(command.get(IFC(set_fte_in, table_id)));
}

void modify_flow_table(NicObjects& objects, Command& command) {
    named_table(objects, command)
        ->set_miss_table(objects, command.input(IFC(modify_flow_table_in, flow_table_context)));
}

void set_flow_table_root(NicObjects& objects, Command& command) {
    constexpr u16 disconnect = 1;
    const FlowTable::Domain domain = FlowTable::domain_in(command);
    if (command.op_mod() == disconnect) {
        objects.root_flow_tables.erase(domain);
        return;
    }
    const auto& table = named_table(objects, command);
    require(table->domain == domain, rule::bad_field, "table {:#x} is of another type or vport",
            table->id);
    objects.root_flow_tables[domain] = table;
}

void destroy_flow_table(NicObjects& objects, Command& command) {
    const u32 id = named_table(objects, command)->id;
    require(std::ranges::none_of(objects.flow_groups,
                                 [&](const auto& group) { return group.second->table_id == id; }),
            rule::object_in_use, "table {:#x} still has groups", id);
    // mlx5_core destroys its last table while that is still the root.
    std::erase_if(objects.root_flow_tables,
                  [&](const auto& root) { return root.second->id == id; });
    objects.flow_tables.destroy(id);
}

void set_fte(NicObjects& objects, Command& command) {
    named_table(objects, command)->set_fte(objects, command);
}

void delete_fte(NicObjects& objects, Command& command) {
    const u64 index = command.get(IFC(delete_fte_in, flow_index));
    require(named_table(objects, command)->ftes.erase(index), rule::unknown_object,
            "there is no entry {}", index);
}

// Nearly all these commands have their object's number at the same offset.
constexpr Field new_number = IFC(create_sq_out, sqn), number = IFC(destroy_sq_in, sqn);

constexpr Handler<NicObjects> sq_handlers[] = {
    {MLX5_CMD_OP_CREATE_SQ, create<&NicObjects::sqs, new_number>},
    {MLX5_CMD_OP_MODIFY_SQ, modify_queue<&NicObjects::sqs>},
    {MLX5_CMD_OP_QUERY_SQ, query_queue<&NicObjects::sqs>},
    {MLX5_CMD_OP_DESTROY_SQ, destroy<&NicObjects::sqs, number>},
};

constexpr Handler<NicObjects> handlers[] = {
    {MLX5_CMD_OP_ALLOC_TRANSPORT_DOMAIN, allocate<&NicObjects::transport_domains, new_number>},
    {MLX5_CMD_OP_DEALLOC_TRANSPORT_DOMAIN, destroy<&NicObjects::transport_domains, number>},
    {MLX5_CMD_OP_CREATE_TIS, create<&NicObjects::tises, new_number>},
    {MLX5_CMD_OP_MODIFY_TIS, modify_tis},
    {MLX5_CMD_OP_DESTROY_TIS, destroy<&NicObjects::tises, number>},
    {MLX5_CMD_OP_CREATE_RQ, create<&NicObjects::rqs, new_number>},
    {MLX5_CMD_OP_MODIFY_RQ, modify_queue<&NicObjects::rqs>},
    {MLX5_CMD_OP_QUERY_RQ, query_queue<&NicObjects::rqs>},
    {MLX5_CMD_OP_DESTROY_RQ, destroy<&NicObjects::rqs, number>},
    {MLX5_CMD_OP_CREATE_RQT, create<&NicObjects::rqts, new_number>},
    {MLX5_CMD_OP_MODIFY_RQT, modify_rqt},
    {MLX5_CMD_OP_DESTROY_RQT, destroy<&NicObjects::rqts, number>},
    {MLX5_CMD_OP_CREATE_TIR, create<&NicObjects::tirs, new_number>},
    {MLX5_CMD_OP_MODIFY_TIR, modify_tir},
    {MLX5_CMD_OP_DESTROY_TIR, destroy<&NicObjects::tirs, number>},
    {MLX5_CMD_OP_CREATE_FLOW_TABLE, create<&NicObjects::flow_tables, new_number>},
    {MLX5_CMD_OP_MODIFY_FLOW_TABLE, modify_flow_table},
    {MLX5_CMD_OP_SET_FLOW_TABLE_ROOT, set_flow_table_root},
    {MLX5_CMD_OP_DESTROY_FLOW_TABLE, destroy_flow_table},
    {MLX5_CMD_OP_CREATE_FLOW_GROUP, create<&NicObjects::flow_groups, new_number>},
    {MLX5_CMD_OP_DESTROY_FLOW_GROUP,
     destroy<&NicObjects::flow_groups, IFC(destroy_flow_group_in, group_id)>},
    {MLX5_CMD_OP_ALLOC_MODIFY_HEADER_CONTEXT,
     create<&NicObjects::modify_headers, IFC(alloc_modify_header_context_out, modify_header_id)>},
    {MLX5_CMD_OP_DEALLOC_MODIFY_HEADER_CONTEXT,
     destroy<&NicObjects::modify_headers, IFC(dealloc_modify_header_context_in, modify_header_id)>},
    {MLX5_CMD_OP_ALLOC_FLOW_COUNTER, alloc_flow_counter},
    {MLX5_CMD_OP_QUERY_FLOW_COUNTER, query_flow_counter},
    {MLX5_CMD_OP_DEALLOC_FLOW_COUNTER,
     destroy<&NicObjects::flow_counters, IFC(dealloc_flow_counter_in, flow_counter_id)>},
    {MLX5_CMD_OP_SET_PP_RATE_LIMIT, set_pp_rate_limit},
    {MLX5_CMD_OP_SET_FLOW_TABLE_ENTRY, set_fte},
    {MLX5_CMD_OP_DELETE_FLOW_TABLE_ENTRY, delete_fte},
};

} // namespace

Handlers<NicObjects> sq_commands() { return sq_handlers; }

Handlers<NicObjects> nic_commands() { return handlers; }

} // namespace sim
