// SPDX-License-Identifier: GPL-2.0
// Flows: rules that steer frames to a raw QP's TIR, in tables that exist while they have any.
//
// Every call may sleep. Lock order: prios_, then mlx5_core's steering locks. ib_core keeps a QP for
// as long as it has flows.
#pragma once

#include "match.hpp"

struct pmlx_flow {};

namespace planar::mlx5 {

class FlowTables : Pinned {
private:
    friend class Flow;

    struct Prio {
        Unique<mlx5_flow_table, pmlx_flow_table_destroy> table;
        u32 flows;
    };
    // These go by mlx5_core's bypass priority. One more is for the leftovers, which neither those
    // tables nor the netdev took.
    struct Prios {
        Prio at[MLX5_BY_PASS_NUM_PRIOS + 1];
    };

    Locked<Prios> prios_{"planar_mlx5_flow_tables"};
};

class Flow : public pmlx_flow, Pinned {
public:
    // With a `source`, it takes only the frames of that representor's vport.
    static Result<Box<Flow>> create(const Firmware& fw, FlowTables& tables, u32 tirn,
                                    const pmlx_flow_attr& attr, mlx5_eswitch_rep* source = nullptr);
    Flow(FlowTables& tables, u32 prio) : tables_{tables}, prio_{prio} {
        ++tables.prios_.lock()->at[prio].flows;
    }
    ~Flow();

private:
    Result<mlx5_flow_table*> get_table(const Firmware& fw);

    FlowTables& tables_;
    u32 prio_;
    Unique<mlx5_flow_handle, pmlx_flow_rule_del> rules_[2];
};

inline Flow* to_flow(pmlx_flow* flow) { return static_cast<Flow*>(flow); }

} // namespace planar::mlx5
