// SPDX-License-Identifier: GPL-2.0
// Flows: rules that steer frames to a raw QP's TIR, or judge those that leave. Their tables exist
// while they have any.
//
// Every call may sleep. Lock order: tables_, then mlx5_core's steering locks. ib_core keeps a QP
// for as long as it has flows.
#pragma once

#include "counters.hpp"
#include "matcher.hpp"

#include <optional>

struct pmlx_flow {};

namespace planar::mlx5 {

class FlowTables : Pinned {
public:
    // A table, by mlx5_core's namespace and its priority there.
    struct Place {
        u32 namespace_type, prio;
    };
    struct Table {
        FlowTables& owner;
        Place place;
        Unique<mlx5_flow_table, pmlx_flow_table_destroy> table;
        u32 rules = 0;
        ListLink<Table> link{};
    };

    static void put(Table* table);
    using Ref = Unique<Table, put>;
    Result<Ref> get(const Firmware& fw, Place place);

private:
    Locked<OwningList<Table>> tables_{"planar_mlx5_flow_tables"};
};

class Flow : public pmlx_flow, Pinned {
public:
    // With a `source`, it takes only the frames of that representor's vport. An egress flow has no
    // use for `tirn`.
    static Result<Box<Flow>> create(const Firmware& fw, FlowTables& tables, u32 tirn,
                                    const pmlx_flow_attr& attr, mlx5_eswitch_rep* source = nullptr,
                                    const pmlx_udata* udata = nullptr);
    static Result<Box<Flow>> create_matched(const Firmware& fw, FlowTables& tables,
                                            std::optional<u32> tirn,
                                            const pmlx_matched_flow_attr& attr);
    static bool is_egress(const pmlx_flow_attr& attr) {
        return attr.flags & IB_FLOW_ATTR_FLAGS_EGRESS;
    }

    Flow(const Firmware& fw, FlowTables& tables) : fw_{fw}, tables_{tables} {}

private:
    struct Rule {
        FlowTables::Ref table;
        Unique<mlx5_flow_handle, pmlx_flow_rule_del> handle;
    };

    Result<> add_normal(const pmlx_flow_attr& attr, FlowRule& rule, const pmlx_udata* udata);
    Result<> add_leftovers(FlowRule& rule, bool takes_unicast);
    Result<> add_sniffer(const FlowRule& rule);
    Result<> add_rule(FlowTables::Place place, const pmlx_flow_match& match, pmlx_flow_act act);

    const Firmware& fw_;
    FlowTables& tables_;
    FlowCounters::Use counters_;
    Rule rules_[2];
};

inline Flow* to_flow(pmlx_flow* flow) { return static_cast<Flow*>(flow); }

} // namespace planar::mlx5
