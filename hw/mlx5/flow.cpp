// SPDX-License-Identifier: GPL-2.0
#include "flow.hpp"

namespace planar::mlx5 {
namespace {

constexpr u32 leftovers_slot = PMLX_BY_PASS_NUM_PRIOS, multicast_slot = leftovers_slot - 1;

// Of one priority, those that let a frame go on must see it first. Multicast flows share a table
// whatever their priority, so that every member gets the frame.
u32 slot_for(const pmlx_flow_request& request, const FlowRule& rule) {
    const bool traps = !(request.flags & PMLX_FLOW_ATTR_FLAGS_DONT_TRAP);
    if (request.type != PMLX_FLOW_ATTR_NORMAL)
        return leftovers_slot;
    return traps && rule.is_for_groups ? multicast_slot : 2 * request.priority + traps;
}

} // namespace

Result<Box<Flow>> Flow::create(const Firmware& firmware, FlowTables& tables, u32 tir,
                               const pmlx_flow_request& request) {
    const bool is_normal = request.type == PMLX_FLOW_ATTR_NORMAL;
    if (request.type > PMLX_FLOW_ATTR_MC_DEFAULT || request.flags & ~PMLX_FLOW_ATTR_FLAGS_DONT_TRAP)
        return Error::unsupported;
    if (request.priority >= PMLX_BY_PASS_NUM_REGULAR_PRIOS)
        return Error::no_memory; // as mlx5_ib says it
    FlowRule rule{.action = {.tir = tir}};
    if (is_normal)
        TRY(parse_flow(firmware, request, rule));
    else
        rule.match = match_by_kind(true);
    rule.action.passes_on =
        is_normal && !rule.action.drops && request.flags & PMLX_FLOW_ATTR_FLAGS_DONT_TRAP;

    auto flow = TRY(make_box<Flow>(tables, slot_for(request, rule)));
    mlx5_flow_table* table = TRY(flow->table(firmware));
    TRY(adopt(flow->rules_[0], pmlx_flow_rule_add, table, &rule.match, rule.action));
    if (request.type == PMLX_FLOW_ATTR_ALL_DEFAULT) {
        rule.match = match_by_kind(false);
        TRY(adopt(flow->rules_[1], pmlx_flow_rule_add, table, &rule.match, rule.action));
    }
    return flow;
}

Result<mlx5_flow_table*> Flow::table(const Firmware& firmware) {
    constexpr u32 log_entries = 16, kinds_of_match = 6;
    const u32 log_most = firmware.capability(
        IFC(flow_table_nic_cap, flow_table_properties_nic_receive.log_max_ft_size));
    const pmlx_flow_table_shape shape =
        slot_ == leftovers_slot
            ? pmlx_flow_table_shape{.is_for_leftovers = true, .entries = 2, .groups = 2}
            : pmlx_flow_table_shape{.priority = slot_,
                                    .entries = 1U << at_most(log_most, log_entries),
                                    .groups = kinds_of_match};
    auto slots = tables_.slots_.lock();
    auto& table = slots->each[slot_].table;
    if (!table)
        TRY(adopt(table, pmlx_flow_table_create, firmware.function(), shape));
    return table.get();
}

Flow::~Flow() {
    for (auto& rule : rules_)
        rule = {};
    auto slots = tables_.slots_.lock();
    if (--slots->each[slot_].flows == 0)
        slots->each[slot_].table = {};
}

} // namespace planar::mlx5
