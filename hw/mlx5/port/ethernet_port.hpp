// SPDX-License-Identifier: GPL-2.0
// What an Ethernet function holds for as long as it is ours, and what it tells the core of netdevs.
//
// Every call may sleep. Lock order: mlx5_core's notifier chains, event_target_, then RTNL and the
// core's locks, which the sink takes.
#pragma once

#include "../api/attrs.h"
#include "../api/ethernet.h"
#include "../fw/command.hpp"

#include <planar/provider.hpp>

struct pmlx_ethernet_port {};

namespace planar::mlx5 {

class EthernetPort : public pmlx_ethernet_port, Pinned {
public:
    // They are fixed, since mlx5_core makes the function afresh when RoCE is switched on or off,
    // and when a bond forms or dissolves.
    static PortFacts facts(const Firmware& fw);
    static Result<Box<EthernetPort>> create(const Firmware& fw);

    explicit EthernetPort(const Firmware& fw) : fw_{fw} {}

    void send_events_to(EventSink* sink);
    void uplink_changed(net_device* netdev);
    void active_member_changed(net_device* netdev);

private:
    struct EventTarget {
        EventSink* sink;
    };

    template <auto service> static void undo(mlx5_core_dev* mdev) {
        static_cast<void>(run_with_retry([=] { return from_errno(service(mdev)); }));
    }

    const Firmware& fw_;
    Unique<mlx5_core_dev, undo<pmlx_disable_roce>> roce_;
    Unique<mlx5_core_dev, undo<pmlx_destroy_vport_lag>> vport_lag_;
    Unique<pmlx_lag_demux, pmlx_lag_demux_destroy> lag_demux_;
    Locked<EventTarget> event_target_{"planar_mlx5_netdev_event_target"};
    Unique<pmlx_netdev_notifier, pmlx_netdev_notifier_unregister> notifier_;
};

inline EthernetPort* to_ethernet_port(pmlx_ethernet_port* port) {
    return static_cast<EthernetPort*>(port);
}

// A GID of zeros frees the entry.
Result<> set_roce_gid(const Firmware& fw, u32 index, const pmlx_gid_attr& attr);

} // namespace planar::mlx5
