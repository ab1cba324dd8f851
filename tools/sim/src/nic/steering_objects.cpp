// SPDX-License-Identifier: GPL-2.0
// Creating and modifying the objects that steering.cpp walks.
#include "nic/objects.h"

namespace sim {
namespace {

#define TABLE(member) IFC(flow_table_context, member)
#define FLOW(member) IFC(set_fte_in, flow_context.member)

#define PARAM(member) IFC(fte_match_param, member)

using Type = FlowTable::Type;

constexpr u8 forward_on_miss = 1;
// The op_mods of CREATE_FLOW_TABLE and of SET_FLOW_TABLE_ENTRY.
constexpr u16 lag_demux = 1, modify_fte = 1;

// Returns the flow_table_prop_layout of that type, or breaks a rule if the adapter lacks it.
View properties_of(const Vhca& vhca, Type type) {
    static constexpr std::tuple<Type, u16, Field> places[] = {
        {Type::nic_rx, cap_flow_table, IFC(flow_table_nic_cap, flow_table_properties_nic_receive)},
        {Type::nic_tx, cap_flow_table, IFC(flow_table_nic_cap, flow_table_properties_nic_transmit)},
        {Type::sniffer_rx, cap_flow_table,
         IFC(flow_table_nic_cap, flow_table_properties_nic_receive_sniffer)},
        {Type::sniffer_tx, cap_flow_table,
         IFC(flow_table_nic_cap, flow_table_properties_nic_transmit_sniffer)},
        {Type::rdma_rx, cap_flow_table,
         IFC(flow_table_nic_cap, flow_table_properties_nic_receive_rdma)},
        {Type::fdb, cap_eswitch_flow_table,
         IFC(flow_table_eswitch_cap, flow_table_properties_nic_esw_fdb)},
        {Type::esw_ingress_acl, cap_eswitch_flow_table,
         IFC(flow_table_eswitch_cap, flow_table_properties_esw_acl_ingress)}};
    for (const auto& [each, page, field] : places)
        if (each == type && vhca.capabilities.contains(page))
            if (const View found = view(vhca.capabilities.at(page), field);
                get(found, IFC(flow_table_prop_layout, ft_support)))
                return found;
    reject(rule::unmodelled_feature, "flow tables of type {}", std::to_underlying(type));
}

// Keeps the parts that match_criteria_enable names. Beside the headers, a frame has only its
// origin.
Bytes enabled_criteria(View given, u64 enabled) {
    constexpr std::pair<u8, Field> known[] = {{0, PARAM(outer_headers)},
                                              {1, PARAM(misc_parameters.source_sqn)},
                                              {1, PARAM(misc_parameters.source_port)},
                                              {3, PARAM(misc_parameters_2.metadata_reg_c_0)}};
    constexpr u64 known_parts = 0b1011;
    const std::size_t part_size = PARAM(outer_headers).bits / 8;
    Bytes kept(PARAM(misc_parameters_3).offset / 8);
    for (const auto& [part, field] : known)
        if (enabled >> part & 1)
            copy(edit(kept, field), view(given, field));
    bool is_known = (enabled & ~known_parts) == 0;
    for (std::size_t i = 0; i < kept.size(); ++i)
        is_known &= !(enabled >> (i / part_size) & 1) || kept[i] == given[i];
    require(is_known, rule::unmodelled_feature, "these criteria of match_criteria_enable {:#x}",
            enabled);
    return kept;
}

// Every type can also drop, and count if its properties say so.
u64 own_actions(Type type) {
    switch (type) {
    case Type::esw_ingress_acl:
        return MLX5_FLOW_CONTEXT_ACTION_ALLOW | MLX5_FLOW_CONTEXT_ACTION_MOD_HDR;
    case Type::rdma_rx:
        return MLX5_FLOW_CONTEXT_ACTION_ALLOW;
    case Type::nic_tx:
        return MLX5_FLOW_CONTEXT_ACTION_ALLOW | MLX5_FLOW_CONTEXT_ACTION_FWD_DEST;
    default:
        return MLX5_FLOW_CONTEXT_ACTION_FWD_DEST;
    }
}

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
      self_lb_block(create.get(IFC(create_tir_in, ctx.self_lb_block))),
      tirc{owned(create.input(IFC(create_tir_in, ctx)))} {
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
      match_criteria{
          enabled_criteria(create.input(IFC(create_flow_group_in, match_criteria)),
                           create.get(IFC(create_flow_group_in, match_criteria_enable)))} {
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

ModifyHeader::ModifyHeader(u32, NicObjects&, const Command& create) {
    const View action = slice(create.input_from(IFC(alloc_modify_header_context_in, actions)), 0,
                              IFC_BYTES(set_action_in));
    require(create.get(IFC(alloc_modify_header_context_in, num_of_actions)) == 1 &&
                get(action, IFC(set_action_in, action_type)) == MLX5_ACTION_TYPE_SET &&
                get(action, IFC(set_action_in, field)) == MLX5_ACTION_IN_FIELD_METADATA_REG_C_0,
            rule::unmodelled_feature, "modifying anything but reg_c_0");
    // A length of 0 stands for 32.
    const u64 length = get(action, IFC(set_action_in, length)),
              offset = get(action, IFC(set_action_in, offset));
    mask = (length ? (1U << length) - 1 : ~0U) << offset;
    value = get(action, IFC(set_action_in, data)) << offset & mask;
}

// All these commands have the three fields at the same offsets.
FlowTable::Domain FlowTable::domain_in(const Command& command) {
    const bool is_of_another = command.get(IFC(create_flow_table_in, other_vport));
    return {static_cast<Type>(command.get(IFC(create_flow_table_in, table_type))),
            is_of_another ? command.get(IFC(create_flow_table_in, vport_number)) : 0};
}

FlowTable::FlowTable(u32 table_id, NicObjects& objects, const Command& create)
    : id{table_id}, domain{domain_in(create)},
      level(create.get(IFC(create_flow_table_in, flow_table_context.level))),
      is_lag_demux{create.op_mod() == lag_demux} {
    const View context = create.input(IFC(create_flow_table_in, flow_table_context));
    const View limits = properties_of(objects.vhca, domain.first);
    require(domain.second == 0 || domain.first == Type::esw_ingress_acl, rule::unmodelled_feature,
            "another vport's flow tables");
    const u64 log_size = get(context, TABLE(log_size));
    require(level <= get(limits, IFC(flow_table_prop_layout, max_ft_level)) &&
                log_size <=
                    std::min<u64>(get(limits, IFC(flow_table_prop_layout, log_max_ft_size)), 32),
            rule::bad_field, "a table of level {} and log_size {}", level, log_size);
    size = u64{1} << log_size;
    set_miss_table(objects, context);
}

std::shared_ptr<FlowTable> FlowTable::higher_table(NicObjects& objects, u64 table_id) const {
    const auto& table = objects.flow_tables.at(table_id);
    require(table->domain == domain, rule::bad_field, "table {:#x} is of another type", table_id);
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

void FlowTable::add_destination(NicObjects& objects, View destination, Fte& fte) const {
    const u64 type = get(destination, IFC(dest_format_struct, destination_type)),
              number = get(destination, IFC(dest_format_struct, destination_id));
    const bool is_fdb = domain.first == Type::fdb;
    if (type == MLX5_IFC_FLOW_DESTINATION_TYPE_FLOW_TABLE) {
        fte.tables.push_back(higher_table(objects, number));
    } else if (type == MLX5_IFC_FLOW_DESTINATION_TYPE_TIR && !is_fdb &&
               domain.first != Type::nic_tx) {
        fte.tirs.push_back(objects.tirs.at(number));
    } else {
        require(type == MLX5_IFC_FLOW_DESTINATION_TYPE_VPORT && is_fdb, rule::unmodelled_feature,
                "destinations of type {:#x} in this table", type);
        require(number == uplink_vport || number < objects.vport.port.vports.size(),
                rule::bad_field, "there is no vport {}", number);
        fte.vports.push_back(number);
    }
}

void FlowTable::set_fte(NicObjects& objects, const Command& command) {
    const u64 index = command.get(IFC(set_fte_in, flow_index));
    const u64 action = command.get(FLOW(action)) & ~u64{MLX5_FLOW_CONTEXT_ACTION_COUNT};
    Fte fte{.group = objects.flow_groups.at(command.get(FLOW(group_id))),
            .match_value = owned(command.input(FLOW(match_value))),
            .flow_tag = static_cast<u32>(command.get(FLOW(flow_tag))),
            .drops = action == MLX5_FLOW_CONTEXT_ACTION_DROP};
    require(fte.group->table_id == id && fte.group->start_flow_index <= index &&
                index <= fte.group->end_flow_index &&
                ftes.contains(index) == (command.op_mod() == modify_fte),
            rule::bad_field, "entry {} is outside its group, or is not as op_mod says", index);
    require(fte.drops || (action != 0 && (action & ~own_actions(domain.first)) == 0),
            rule::unmodelled_feature, "flow action {:#x}", action);
    if (action & MLX5_FLOW_CONTEXT_ACTION_MOD_HDR)
        fte.modify_header = objects.modify_headers.at(command.get(FLOW(modify_header_id)));

    constexpr std::size_t stride = IFC_BYTES(dest_format_struct);
    const View list = command.input_from(FLOW(destination));
    const bool forwards = action & MLX5_FLOW_CONTEXT_ACTION_FWD_DEST;
    const std::size_t destinations = forwards ? command.get(FLOW(destination_list_size)) : 0;
    for (std::size_t i = 0; i < destinations; ++i)
        add_destination(objects, slice(list, i * stride, stride), fte);
    // The counters follow the destinations.
    if (command.get(FLOW(action)) & MLX5_FLOW_CONTEXT_ACTION_COUNT) {
        require(get(properties_of(objects.vhca, domain.first),
                    IFC(flow_table_prop_layout, flow_counter)),
                rule::bad_field, "tables of this type lack flow_counter");
        for (std::size_t i = 0; i < command.get(FLOW(flow_counter_list_size)); ++i)
            fte.counters.push_back(
                objects.flow_counters.at(get(slice(list, (destinations + i) * stride, stride),
                                             IFC(flow_counter_list, flow_counter_id))));
    }
    ftes.insert_or_assign(index, std::move(fte));
}

} // namespace sim
