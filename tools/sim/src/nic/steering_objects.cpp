// SPDX-License-Identifier: GPL-2.0
// Creating and modifying the objects that steering.cpp walks.
#include "nic/objects.h"

namespace sim {
namespace {

#define TABLE(member) IFC(flow_table_context, member)
#define FLOW(member) IFC(set_fte_in, flow_context.member)

constexpr u8 only_outer_headers = 1, forward_on_miss = 1;
// The op_mods of CREATE_FLOW_TABLE and of SET_FLOW_TABLE_ENTRY.
constexpr u16 lag_demux = 1, modify_fte = 1;

u64 receive_limit(const NicObjects& objects, Field field) {
    return get(objects.vhca.capabilities.at(cap_flow_table), field);
}

#define RECEIVE_LIMIT(member)                                                                      \
    receive_limit(objects, IFC(flow_table_nic_cap, flow_table_properties_nic_receive.member))

} // namespace

Rqt::Rqt(u32, NicObjects& objects, const Command& create)
    : max_size{create.get(IFC(create_rqt_in, rqt_context.rqt_max_size))} {
    set_rqs(objects, create.input_from({IFC(create_rqt_in, rqt_context).offset, 0}));
}

void Rqt::set_rqs(NicObjects& objects, View rqtc) {
    const u64 count = get(rqtc, IFC(rqtc, rqt_actual_size));
    require(count <= max_size, rule::bad_field, "{} queues in a table of {}", count, max_size);
    std::vector<std::shared_ptr<Rq>> listed;
    listed.reserve(count);
    for (std::size_t i = 0; i < count; ++i) {
        const View entry = slice(rqtc, IFC_BYTES(rqtc) + i * IFC_BYTES(rq_num), IFC_BYTES(rq_num));
        listed.push_back(objects.rqs.at(get(entry, IFC(rq_num, rq_num))));
    }
    rqs = std::move(listed);
}

Tir::Tir(u32, NicObjects& objects, const Command& create)
    : transport_domain{objects.transport_domains.at(
          create.get(IFC(create_tir_in, ctx.transport_domain)))},
      self_lb_block(create.get(IFC(create_tir_in, ctx.self_lb_block))) {
    require(!create.get(IFC(create_tir_in, ctx.packet_merge_mask)), rule::unmodelled_feature,
            "merging received packets");
    if (create.get(IFC(create_tir_in, ctx.disp_type)) == MLX5_TIRC_DISP_TYPE_DIRECT)
        inline_rq = objects.rqs.at(create.get(IFC(create_tir_in, ctx.inline_rqn)));
    else
        indirect_table = objects.rqts.at(create.get(IFC(create_tir_in, ctx.indirect_table)));
}

FlowGroup::FlowGroup(u32, NicObjects& objects, const Command& create)
    : table_id(create.get(IFC(create_flow_group_in, table_id))),
      start_flow_index(create.get(IFC(create_flow_group_in, start_flow_index))),
      end_flow_index(create.get(IFC(create_flow_group_in, end_flow_index))),
      match_criteria{owned(create.input(IFC(create_flow_group_in, match_criteria.outer_headers)))} {
    const u64 criteria = create.get(IFC(create_flow_group_in, match_criteria_enable));
    require(criteria <= only_outer_headers, rule::unmodelled_feature, "match_criteria_enable {:#x}",
            criteria);
    if (criteria == 0)
        std::ranges::fill(match_criteria, 0);
    const bool overlaps = std::ranges::any_of(objects.flow_groups, [&](const auto& entry) {
        const FlowGroup& other = *entry.second;
        return other.table_id == table_id && other.start_flow_index <= end_flow_index &&
               start_flow_index <= other.end_flow_index;
    });
    require(start_flow_index <= end_flow_index &&
                end_flow_index < objects.flow_tables.at(table_id)->size && !overlaps,
            rule::bad_field, "entries {} to {} are not free in table {:#x}", start_flow_index,
            end_flow_index, table_id);
}

FlowTable::FlowTable(u32 table_id, NicObjects& objects, const Command& create)
    : id{table_id}, level(create.get(IFC(create_flow_table_in, flow_table_context.level))),
      is_lag_demux{create.op_mod() == lag_demux} {
    const View context = create.input(IFC(create_flow_table_in, flow_table_context));
    require(create.get(IFC(create_flow_table_in, table_type)) == MLX5_FLOW_TABLE_TYPE_NIC_RX,
            rule::unmodelled_feature, "flow tables other than the NIC's for receiving");
    const u64 log_size = get(context, TABLE(log_size));
    require(level <= RECEIVE_LIMIT(max_ft_level) &&
                log_size <= std::min<u64>(RECEIVE_LIMIT(log_max_ft_size), 32),
            rule::bad_field, "a table of level {} and log_size {}", level, log_size);
    size = u64{1} << log_size;
    set_miss_table(objects, context);
}

std::shared_ptr<FlowTable> FlowTable::higher_table(NicObjects& objects, u64 table_id) const {
    const auto& table = objects.flow_tables.at(table_id);
    require(table->level > level, rule::bad_field, "level {} cannot lead to level {}", level,
            table->level);
    return table;
}

void FlowTable::set_miss_table(NicObjects& objects, View context) {
    const u64 next_id =
        get(context, is_lag_demux ? TABLE(lag_master_next_table_id) : TABLE(table_miss_id));
    const bool goes_on =
        is_lag_demux ? next_id != 0 : get(context, TABLE(table_miss_action)) == forward_on_miss;
    miss_table = goes_on ? higher_table(objects, next_id) : nullptr;
}

void FlowTable::set_fte(NicObjects& objects, const Command& command) {
    const u64 index = command.get(IFC(set_fte_in, flow_index)), action = command.get(FLOW(action));
    Fte fte{.group = objects.flow_groups.at(command.get(FLOW(group_id))),
            .match_value = owned(command.input(FLOW(match_value.outer_headers))),
            .flow_tag = static_cast<u32>(command.get(FLOW(flow_tag)))};
    require(fte.group->table_id == id && fte.group->start_flow_index <= index &&
                index <= fte.group->end_flow_index &&
                ftes.contains(index) == (command.op_mod() == modify_fte),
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
                  destination_id = get(to, IFC(dest_format_struct, destination_id));
        if (type == MLX5_IFC_FLOW_DESTINATION_TYPE_TIR)
            fte.tirs.push_back(objects.tirs.at(destination_id));
        else if (type == MLX5_IFC_FLOW_DESTINATION_TYPE_FLOW_TABLE)
            fte.tables.push_back(higher_table(objects, destination_id));
        else
            reject(rule::unmodelled_feature, "destinations of type {:#x}", type);
    }
    ftes.insert_or_assign(index, std::move(fte));
}

} // namespace sim
