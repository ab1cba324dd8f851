// SPDX-License-Identifier: GPL-2.0
// What an Ethernet function holds for as long as it is ours, and what it tells the core.
#pragma once

#include "ethernet.h"
#include "firmware.hpp"
#include "verbs.h"

#include <planar/lock.hpp>
#include <planar/provider.hpp>

struct pmlx_ethernet_port {};

namespace planar::mlx5 {

class EthernetPort : public pmlx_ethernet_port, Pinned {
public:
    // mlx5_core makes the function afresh when RoCE is switched, or a bond forms or dissolves.
    static PortFacts facts(const Firmware& firmware);
    static Result<Box<EthernetPort>> create(const Firmware& firmware);

    explicit EthernetPort(const Firmware& firmware) : firmware_{firmware} {}

    void send_events_to(EventSink* sink);
    void uplink_changed(net_device* netdev);
    void active_member_changed(net_device* netdev);

private:
    struct Audience {
        EventSink* sink;
    };

    template <auto service> static void undo(mlx5_core_dev* function) {
        static_cast<void>(with_retries([=] { return from_errno(service(function)); }));
    }

    const Firmware& firmware_;
    Unique<mlx5_core_dev, undo<pmlx_roce_disable>> roce_;
    Unique<mlx5_core_dev, undo<pmlx_bond_leave>> bond_;
    Unique<pmlx_demux, pmlx_demux_destroy> demux_;
    Locked<Audience> audience_{"planar_mlx5_netdev_audience"};
    Unique<pmlx_netdev_listener, pmlx_stop_listening_for_netdevs> listener_;
};

// A GID of zeros frees the entry.
Result<> set_roce_address(const Firmware& firmware, u32 index, const pmlx_roce_address& address);

} // namespace planar::mlx5
