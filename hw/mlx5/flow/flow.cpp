// SPDX-License-Identifier: GPL-2.0
#include "flow.hpp"

namespace planar::mlx5 {
namespace {

constexpr u32 leftovers_prio = MLX5_BY_PASS_NUM_PRIOS, multicast_prio = leftovers_prio - 1;

// Each of the user's priorities has two tables, because flows with DONT_TRAP must see a frame
// before those that take it. Multicast flows share one table, so that every member gets the frame.
u32 prio_for(const pmlx_flow_attr& attr, const FlowRule& rule) {
    const bool traps = !(attr.flags & IB_FLOW_ATTR_FLAGS_DONT_TRAP);
    if (attr.type != IB_FLOW_ATTR_NORMAL)
        return leftovers_prio;
    return traps && rule.is_multicast_only ? multicast_prio : 2 * attr.priority + traps;
}

} // namespace

Result<Box<Flow>> Flow::create(const Firmware& fw, FlowTables& tables, u32 tirn,
                               const pmlx_flow_attr& attr, mlx5_eswitch_rep* source) {
    const bool is_normal = attr.type == IB_FLOW_ATTR_NORMAL;
    if (!is_normal && attr.type != IB_FLOW_ATTR_ALL_DEFAULT && attr.type != IB_FLOW_ATTR_MC_DEFAULT)
        return REFUSE(Error::unsupported, "there are no flows of type %u", attr.type);
    if (attr.flags & ~IB_FLOW_ATTR_FLAGS_DONT_TRAP)
        return REFUSE(Error::unsupported, "flow flags %#x: only DONT_TRAP is known", attr.flags);
    // mlx5_ib gives ENOMEM for this.
    if (attr.priority >= MLX5_BY_PASS_NUM_REGULAR_PRIOS)
        return REFUSE(Error::no_memory, "flow priority %u of %u", attr.priority,
                      MLX5_BY_PASS_NUM_REGULAR_PRIOS);
    FlowRule rule{.act = {.tirn = tirn}};
    if (is_normal)
        TRY(parse_flow_specs(fw, attr, rule));
    else
        rule.match = leftovers_match(true);
    rule.match.source = source;
    rule.act.fwd_next_prio =
        is_normal && !rule.act.drop && attr.flags & IB_FLOW_ATTR_FLAGS_DONT_TRAP;

    auto flow = TRY(make_box<Flow>(tables, prio_for(attr, rule)));
    mlx5_flow_table* table = TRY(flow->get_table(fw));
    TRY(adopt(flow->rules_[0], pmlx_flow_rule_add, table, &rule.match, rule.act));
    if (attr.type == IB_FLOW_ATTR_ALL_DEFAULT) {
        rule.match = leftovers_match(false);
        rule.match.source = source;
        TRY(adopt(flow->rules_[1], pmlx_flow_rule_add, table, &rule.match, rule.act));
    }
    return flow;
}

// This flow is already counted, so the table stays after the lock is released.
Result<mlx5_flow_table*> Flow::get_table(const Firmware& fw) {
    constexpr u32 log_max_fte = 16, max_num_groups = 6;
    const u32 log_size = at_most<u32>(fw.cap(CAP_FLOWTABLE_NIC_RX(log_max_ft_size)), log_max_fte);
    const pmlx_flow_table_attr attr =
        prio_ == leftovers_prio
            ? pmlx_flow_table_attr{.is_leftovers = true, .max_fte = 2, .max_num_groups = 2}
            : pmlx_flow_table_attr{
                  .prio = prio_, .max_fte = 1U << log_size, .max_num_groups = max_num_groups};
    auto prios = tables_.prios_.lock();
    auto& table = prios->at[prio_].table;
    if (!table)
        TRY(adopt(table, pmlx_flow_table_create, fw.mdev(), attr));
    return table.get();
}

Flow::~Flow() {
    for (auto& rule : rules_)
        rule = {};
    auto prios = tables_.prios_.lock();
    if (--prios->at[prio_].flows == 0)
        prios->at[prio_].table = {};
}

} // namespace planar::mlx5
