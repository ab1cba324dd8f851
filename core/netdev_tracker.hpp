// SPDX-License-Identifier: GPL-2.0
// Keeps an Ethernet port's netdev, GIDs and state in step with the provider and the kernel.
//
// Lock order: RTNL, then state_. Rescanning GIDs takes RTNL, so it comes after unlocking.
#pragma once

#include "netdev_state.hpp"

#include <planar/internal/core.h>
#include <planar/lock.hpp>

struct planar_netdev_tracker {};

namespace planar {

class NetdevTracker : public planar_netdev_tracker, Pinned {
public:
    static Result<Box<NetdevTracker>> create(EventSink& sink, u8 port, bool is_bond);
    NetdevTracker(EventSink& sink, u8 port, bool is_bond)
        : sink_{sink}, port_{port}, is_bond_{is_bond} {}

    // Before, after and at the end of the device's registration.
    void prepare(ib_device* device);
    void publish();
    void withdraw() { state_.lock()->withdraw(); }

    // From the provider.
    void uplink_changed(net_device* netdev);
    void active_member_changed(net_device* netdev);
    // From the kernel, under RTNL, about any netdev.
    void heard(net_device* netdev, planar_netdev_news news);

    // The provider knows the rate. The rest is the netdev's, or its bond's.
    PortStatus complete(PortStatus status) const;

private:
    template <typename Fact> std::optional<NetdevState::Change> apply(const char* cause, Fact fact);
    void refresh_gids(std::optional<NetdevState::Change> change) const;
    planar_link link() const { return planar_ib_read_link(device_, port_, is_bond_); }

    EventSink& sink_;
    u8 port_;
    bool is_bond_;
    ib_device* device_ = nullptr;
    Locked<NetdevState> state_{"planar_netdev"};
    Unique<planar_netdev_watch, planar_netdev_unwatch> watch_;
};

} // namespace planar
