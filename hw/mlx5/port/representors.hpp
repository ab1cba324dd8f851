// SPDX-License-Identifier: GPL-2.0
// The ports of a function in switchdev mode: one for each vport of its e-switch. A port has a
// representor, and that one's netdev, while its vport is enabled.
//
// Every call may sleep, and the shim lets only one load or unload run at a time. Lock order:
// event_target_, then RTNL and the core's locks, which the sink takes.
#pragma once

#include "../api/eswitch.h"
#include "../fw/command.hpp"

#include <planar/provider.hpp>

namespace planar::mlx5 {

class Representors : Pinned {
public:
    static constexpr PortFacts facts{.pkeys = 1, .protocols = raw_packet};

    static Result<Box<Representors>> create(const Firmware& fw);
    explicit Representors(const Firmware& fw) : fw_{fw} {}

    void send_events_to(EventSink* sink);
    void load(mlx5_eswitch_rep* rep) { change(pmlx_query_rep(rep).port_num, rep); }
    void unload(mlx5_eswitch_rep* rep) { change(pmlx_query_rep(rep).port_num, nullptr); }
    Result<mlx5_eswitch_rep*> loaded(u32 port_num) const;

    // A VF's port counts that function's RDMA traffic, and the uplink has the cable's errors.
    Result<TrafficCounts> traffic(u32 port_num) const;
    Result<ErrorCounts> errors(u32 port_num) const;

private:
    struct EventTarget {
        EventSink* sink;
    };

    void change(u32 port_num, mlx5_eswitch_rep* rep);

    const Firmware& fw_;
    Array<Published<mlx5_eswitch_rep*>> by_port_;
    Locked<EventTarget> event_target_{"planar_mlx5_rep_event_target"};
};

} // namespace planar::mlx5
