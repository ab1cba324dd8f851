// SPDX-License-Identifier: GPL-2.0
// Making and changing what steering.cpp walks.
#include "adapter/hca.h"

namespace sim {
namespace {

#define TABLE(member) IFC(flow_table_context, member)
#define FLOW(member) IFC(set_fte_in, flow_context.member)

constexpr u8 only_outer_headers = 1, forward_on_miss = 1;

u64 receive_limit(const Hca& hca, Field field) {
    return get(hca.capabilities.at(flow_table_capabilities), field);
}

#define RECEIVE_LIMIT(member)                                                                      \
    receive_limit(hca, IFC(flow_table_nic_cap, flow_table_properties_nic_receive.member))

} // namespace

QueueTable::QueueTable(u32, Hca& hca, const Command& create)
    : capacity{create.get(IFC(create_rqt_in, rqt_context.rqt_max_size))} {
    fill(hca, create.input_from({IFC(create_rqt_in, rqt_context).offset, 0}));
}

void QueueTable::fill(Hca& hca, View context) {
    const u64 count = get(context, IFC(rqtc, rqt_actual_size));
    require(count <= capacity, rule::bad_field, "{} queues in a table of {}", count, capacity);
    std::vector<std::shared_ptr<FrameReceiveQueue>> listed;
    listed.reserve(count);
    for (std::size_t i = 0; i < count; ++i)
        listed.push_back(
            hca.objects->receive_queues.at(get(context, {8 * IFC_BYTES(rqtc) + 32 * i + 8, 24})));
    queues = std::move(listed);
}

Tir::Tir(u32, Hca& hca, const Command& create)
    : domain{hca.objects->domains.at(create.get(IFC(create_tir_in, ctx.transport_domain)))},
      hears_own_domain(create.get(IFC(create_tir_in, ctx.self_lb_block))) {
    require(!create.get(IFC(create_tir_in, ctx.packet_merge_mask)), rule::unmodelled_feature,
            "merging received packets");
    if (create.get(IFC(create_tir_in, ctx.disp_type)) == MLX5_TIRC_DISP_TYPE_DIRECT)
        queue = hca.objects->receive_queues.at(create.get(IFC(create_tir_in, ctx.inline_rqn)));
    else
        table = hca.objects->queue_tables.at(create.get(IFC(create_tir_in, ctx.indirect_table)));
}

FlowGroup::FlowGroup(u32, Hca& hca, const Command& create)
    : table(create.get(IFC(create_flow_group_in, table_id))),
      first(create.get(IFC(create_flow_group_in, start_flow_index))),
      last(create.get(IFC(create_flow_group_in, end_flow_index))),
      mask{owned(create.input(IFC(create_flow_group_in, match_criteria.outer_headers)))} {
    const u64 criteria = create.get(IFC(create_flow_group_in, match_criteria_enable));
    require(criteria <= only_outer_headers, rule::unmodelled_feature, "match_criteria_enable {:#x}",
            criteria);
    if (criteria == 0)
        std::ranges::fill(mask, 0);
    const bool overlaps = std::ranges::any_of(hca.objects->flow_groups, [&](const auto& entry) {
        const FlowGroup& other = *entry.second;
        return other.table == table && other.first <= last && first <= other.last;
    });
    require(first <= last && last < hca.objects->flow_tables.at(table)->size && !overlaps,
            rule::bad_field, "entries {} to {} are not free in table {:#x}", first, last, table);
}

FlowTable::FlowTable(u32 id, Hca& hca, const Command& create)
    : number{id}, level(create.get(IFC(create_flow_table_in, flow_table_context.level))),
      splits_lag{create.op_mod() == 1} {
    const View context = create.input(IFC(create_flow_table_in, flow_table_context));
    require(create.get(IFC(create_flow_table_in, table_type)) == 0, rule::unmodelled_feature,
            "flow tables other than the NIC's for receiving");
    const u64 log_size = get(context, TABLE(log_size));
    require(level <= RECEIVE_LIMIT(max_ft_level) &&
                log_size <= std::min<u64>(RECEIVE_LIMIT(log_max_ft_size), 32),
            rule::bad_field, "a table of level {} and log_size {}", level, log_size);
    size = u64{1} << log_size;
    set_next(hca, context);
}

std::shared_ptr<FlowTable> FlowTable::above(Hca& hca, u64 id) const {
    const auto& table = hca.objects->flow_tables.at(id);
    require(table->level > level, rule::bad_field, "level {} cannot lead to level {}", level,
            table->level);
    return table;
}

void FlowTable::set_next(Hca& hca, View context) {
    const u64 id =
        get(context, splits_lag ? TABLE(lag_master_next_table_id) : TABLE(table_miss_id));
    const bool goes_on =
        splits_lag ? id != 0 : get(context, TABLE(table_miss_action)) == forward_on_miss;
    next = goes_on ? above(hca, id) : nullptr;
}

void FlowTable::set_entry(Hca& hca, const Command& command) {
    const u64 index = command.get(IFC(set_fte_in, flow_index)), action = command.get(FLOW(action));
    Entry entry{.group = hca.objects->flow_groups.at(command.get(FLOW(group_id))),
                .value = owned(command.input(FLOW(match_value.outer_headers))),
                .tag = static_cast<u32>(command.get(FLOW(flow_tag)))};
    require(entry.group->table == number && entry.group->first <= index &&
                index <= entry.group->last && entries.contains(index) == (command.op_mod() == 1),
            rule::bad_field, "entry {} is outside its group, or is not as op_mod says", index);
    require(action == MLX5_FLOW_CONTEXT_ACTION_FWD_DEST || action == MLX5_FLOW_CONTEXT_ACTION_DROP,
            rule::unmodelled_feature, "flow action {:#x}", action);

    const View list = command.input_from(FLOW(destination));
    const u64 count =
        action == MLX5_FLOW_CONTEXT_ACTION_DROP ? 0 : command.get(FLOW(destination_list_size));
    for (std::size_t i = 0; i < count; ++i) {
        constexpr std::size_t stride = IFC_BYTES(dest_format_struct);
        const View to = slice(list, i * stride, stride);
        const u64 type = get(to, IFC(dest_format_struct, destination_type)),
                  id = get(to, IFC(dest_format_struct, destination_id));
        if (type == MLX5_IFC_FLOW_DESTINATION_TYPE_TIR)
            entry.tirs.push_back(hca.objects->tirs.at(id));
        else if (type == MLX5_IFC_FLOW_DESTINATION_TYPE_FLOW_TABLE)
            entry.tables.push_back(above(hca, id));
        else
            reject(rule::unmodelled_feature, "destinations of type {:#x}", type);
    }
    entries.insert_or_assign(index, std::move(entry));
}

} // namespace sim
