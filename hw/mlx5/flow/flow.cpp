// SPDX-License-Identifier: GPL-2.0
#include "flow.hpp"

namespace planar::mlx5 {

namespace {

// Each of the user's priorities has two tables, because flows with DONT_TRAP must see a frame
// before those that take it. Multicast flows share one table, so that every member gets the frame.
u32 prio_for(const pmlx_flow_attr& attr, bool is_multicast_only) {
    constexpr u32 multicast_prio = MLX5_BY_PASS_NUM_PRIOS - 1;
    const bool traps = !(attr.flags & IB_FLOW_ATTR_FLAGS_DONT_TRAP);
    return traps && is_multicast_only ? multicast_prio : 2 * attr.priority + traps;
}

u32 normal_namespace(bool is_egress) {
    return is_egress ? MLX5_FLOW_NAMESPACE_EGRESS : MLX5_FLOW_NAMESPACE_BYPASS;
}

pmlx_flow_table_attr table_attr(const Firmware& fw, FlowTables::Place place) {
    constexpr u32 log_max_fte = 16, max_num_groups = 6;
    const auto sized_by = [&](auto log_max_ft_size) {
        return pmlx_flow_table_attr{place.namespace_type, place.prio,
                                    1U << at_most<u32>(fw.cap(log_max_ft_size), log_max_fte),
                                    max_num_groups};
    };
    if (place.namespace_type == MLX5_FLOW_NAMESPACE_BYPASS)
        return sized_by(CAP_FLOWTABLE_NIC_RX(log_max_ft_size));
    if (place.namespace_type == MLX5_FLOW_NAMESPACE_EGRESS)
        return sized_by(CAP_FLOWTABLE(flow_table_properties_nic_transmit.log_max_ft_size));
    // The leftovers are multicast or not, and a sniffer matches nothing.
    const u32 entries = place.namespace_type == MLX5_FLOW_NAMESPACE_LEFTOVERS ? 2 : 1;
    return {place.namespace_type, place.prio, entries, entries};
}

Result<> check_attr(const pmlx_flow_attr& attr, bool is_switchdev) {
    if (attr.type > IB_FLOW_ATTR_SNIFFER)
        return REFUSE(Error::unsupported, "there are no flows of type %u", attr.type);
    if (attr.flags & ~(IB_FLOW_ATTR_FLAGS_DONT_TRAP | IB_FLOW_ATTR_FLAGS_EGRESS))
        return REFUSE(Error::unsupported, "flow flags %#x are not all known", attr.flags);
    if (Flow::is_egress(attr) && (attr.type != IB_FLOW_ATTR_NORMAL || is_switchdev))
        return REFUSE(Error::invalid, "an egress flow must be normal, and outside switchdev mode");
    // mlx5_ib gives ENOMEM for this.
    if (attr.priority >= MLX5_BY_PASS_NUM_REGULAR_PRIOS)
        return REFUSE(Error::no_memory, "flow priority %u of %u", attr.priority,
                      MLX5_BY_PASS_NUM_REGULAR_PRIOS);
    return {};
}

} // namespace

Result<FlowTables::Ref> FlowTables::get(const Firmware& fw, Place place) {
    auto tables = tables_.lock();
    Table* table = tables->find([&](const Table& each) {
        return each.place.namespace_type == place.namespace_type && each.place.prio == place.prio;
    });
    if (!table) {
        auto made = TRY(make_box<Table>(*this, place));
        TRY(adopt(made->table, pmlx_flow_table_create, fw.mdev(), table_attr(fw, place)));
        table = &tables->push_back(std::move(made));
    }
    ++table->rules;
    return Ref{table};
}

void FlowTables::put(Table* table) {
    if (auto tables = table->owner.tables_.lock(); --table->rules == 0)
        tables->erase(*table);
}

Result<Box<Flow>> Flow::create(const Firmware& fw, FlowTables& tables, u32 tirn,
                               const pmlx_flow_attr& attr, mlx5_eswitch_rep* source,
                               const pmlx_udata* udata) {
    TRY(check_attr(attr, source));
    const bool is_normal = attr.type == IB_FLOW_ATTR_NORMAL,
               is_sniffer = attr.type == IB_FLOW_ATTR_SNIFFER;
    if (!is_normal && udata)
        TRY(check_udata_cleared(*udata, 0));

    auto flow = TRY(make_box<Flow>(fw, tables));
    FlowRule rule{.source = is_sniffer ? nullptr : source, .act = {.tirn = tirn}};
    TRY(is_normal    ? flow->add_normal(attr, rule, udata)
        : is_sniffer ? flow->add_sniffer(rule)
                     : flow->add_leftovers(rule, attr.type == IB_FLOW_ATTR_ALL_DEFAULT));
    return flow;
}

// Its match can name any source, so in switchdev mode it belongs to no port.
Result<Box<Flow>> Flow::create_matched(const Firmware& fw, FlowTables& tables,
                                       std::optional<u32> tirn,
                                       const pmlx_matched_flow_attr& attr) {
    if (!attr.has_cap_net_raw)
        return REFUSE(Error::not_permitted, "a flow needs CAP_NET_RAW");
    const FlowMatcher& matcher = *to_matcher(attr.matcher);
    const pmlx_flow_attr common{.priority = matcher.priority()};
    TRY(check_attr(common, false));
    const bool drops = attr.flags & MLX5_IB_ATTR_CREATE_FLOW_FLAGS_DROP,
               misses = attr.flags & MLX5_IB_ATTR_CREATE_FLOW_FLAGS_DEFAULT_MISS;
    const int fates = drops + misses + tirn.has_value();
    if (matcher.is_egress() ? tirn || fates > 1 : fates != 1)
        return REFUSE(Error::invalid, "a flow cannot have the flags %#x %s a QP", attr.flags,
                      tirn ? "with" : "without");
    pmlx_flow_act act{
        .drop = drops, .allow = fates == 0, .fwd_next_ns = misses, .tirn = tirn.value_or(0)};
    if (attr.has_tag)
        TRY(set_flow_tag(act, attr.tag));
    const auto value = TRY(FlowMatcher::read_param(attr.value, attr.value_size));
    const u32 prio = prio_for(common, matcher.is_multicast_only(value));
    auto flow = TRY(make_box<Flow>(fw, tables));
    TRY(flow->add_rule({normal_namespace(matcher.is_egress()), prio}, matcher.with(value), act));
    return flow;
}

Result<> Flow::add_normal(const pmlx_flow_attr& attr, FlowRule& rule, const pmlx_udata* udata) {
    TRY(parse_flow_specs(fw_, attr, rule));
    auto descriptions = TRY(FlowCounters::read_descriptions(udata));
    if (rule.counters) {
        counters_ = TRY(to_counters(rule.counters)->attach(fw_, std::move(descriptions)));
        rule.act.counter = counters_->counter();
    }
    rule.act.allow = !rule.act.drop && is_egress(attr);
    rule.act.fwd_next_prio = !rule.act.drop && attr.flags & IB_FLOW_ATTR_FLAGS_DONT_TRAP;
    const u32 prio = prio_for(attr, rule.is_multicast_only);
    return add_rule({normal_namespace(is_egress(attr)), prio}, rule.match(), rule.act);
}

// These are the frames that neither a flow nor the netdev took.
Result<> Flow::add_leftovers(FlowRule& rule, bool takes_unicast) {
    const auto add = [&](bool multicast) {
        rule.headers = match_multicast(multicast);
        return add_rule({MLX5_FLOW_NAMESPACE_LEFTOVERS}, rule.match(), rule.act);
    };
    TRY(add(true));
    return takes_unicast ? add(false) : Result<>{};
}

// It gets a copy of every frame in both directions, RoCE's too.
Result<> Flow::add_sniffer(const FlowRule& rule) {
    if (!fw_.cap(CAP_FLOWTABLE(allow_sniffer_and_nic_rx_shared_tir)))
        return REFUSE(Error::unsupported, "a sniffer needs allow_sniffer_and_nic_rx_shared_tir");
    TRY(add_rule({MLX5_FLOW_NAMESPACE_SNIFFER_RX}, rule.match(), rule.act));
    return add_rule({MLX5_FLOW_NAMESPACE_SNIFFER_TX}, rule.match(), rule.act);
}

Result<> Flow::add_rule(FlowTables::Place place, const pmlx_flow_match& match, pmlx_flow_act act) {
    Rule& added = rules_[rules_[0].table ? 1 : 0];
    added.table = TRY(tables_.get(fw_, place));
    return adopt(added.handle, pmlx_flow_rule_add, added.table->table.get(), &match, act);
}

} // namespace planar::mlx5
