// SPDX-License-Identifier: GPL-2.0
// A process's counters of flows. Firmware counts packets and bytes, and the first flow says where
// in the process's array each of them goes.
//
// Every call may sleep. Commands are sent under state_. ib_core keeps counters while a flow has
// them.
#pragma once

#include "../api/fs.h"
#include "../fw/firmware.hpp"
#include "../user/udata.hpp"

struct pmlx_counters {};

namespace planar::mlx5 {

class FlowCounters : public pmlx_counters, Pinned {
    static void detach(FlowCounters* counters);

public:
    using Use = Unique<FlowCounters, detach>;
    using Descriptions = Array<mlx5_ib_flow_counters_desc>;

    // Returns what a flow's udata has, which may be nothing.
    static Result<Descriptions> read_descriptions(const pmlx_udata* udata);

    // The first flow must bring descriptions, and no other may.
    Result<Use> attach(const Firmware& fw, Descriptions descriptions);
    // It is valid while a flow is attached.
    pmlx_fc* counter() { return state_.lock()->counter.get(); }
    // It adds to `values`, since several descriptions may share an index.
    Result<> read(std::span<u64> values);

private:
    struct State {
        Unique<pmlx_fc, pmlx_fc_destroy> counter;
        Descriptions descriptions;
        u32 flows;
    };

    Locked<State> state_{"planar_mlx5_flow_counters"};
};

inline FlowCounters* to_counters(pmlx_counters* counters) {
    return static_cast<FlowCounters*>(counters);
}

} // namespace planar::mlx5
