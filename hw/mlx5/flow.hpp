// SPDX-License-Identifier: GPL-2.0
// Flows: rules that lead frames to a raw QP, in tables that exist while they have any.
#pragma once

#include "flow_match.hpp"

#include <planar/lock.hpp>

struct pmlx_flow {};

namespace planar::mlx5 {

class FlowTables : Pinned {
private:
    friend class Flow;

    struct Slot {
        Unique<mlx5_flow_table, pmlx_flow_table_destroy> table;
        u32 flows;
    };
    // By mlx5_core's priority. The last is for what neither those nor the netdev took.
    struct Slots {
        Slot each[PMLX_BY_PASS_NUM_PRIOS + 1];
    };

    Locked<Slots> slots_{"planar_mlx5_flow_tables"};
};

class Flow : public pmlx_flow, Pinned {
public:
    static Result<Box<Flow>> create(const Firmware& firmware, FlowTables& tables, u32 tir,
                                    const pmlx_flow_request& request);
    Flow(FlowTables& tables, u32 slot) : tables_{tables}, slot_{slot} {
        ++tables.slots_.lock()->each[slot].flows;
    }
    ~Flow();

private:
    Result<mlx5_flow_table*> table(const Firmware& firmware);

    FlowTables& tables_;
    u32 slot_;
    Unique<mlx5_flow_handle, pmlx_flow_rule_delete> rules_[2];
};

} // namespace planar::mlx5
