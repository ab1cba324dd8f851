// SPDX-License-Identifier: GPL-2.0
// Keeps an Ethernet port's netdev, GIDs and state in step with the provider and the kernel.
//
// Every call may sleep. Lock order: RTNL, state_, then the Adapter's event targets. Rescanning GIDs
// takes RTNL, so it is done after unlocking.
#pragma once

#include "netdev_state.hpp"

#include <planar/internal/core.h>
#include <planar/lock.hpp>

#include <rdma_bindings.h>

namespace planar {

class NetdevTracker : Pinned {
public:
    NetdevTracker(EventSink& sink, u32 port_num, bool is_bond)
        : sink_{sink}, port_num_{port_num}, is_bond_{is_bond} {}

    void before_registration(ib_device* device);
    void after_registration();
    void before_unregistration() { state_.lock()->set_registered(false); }

    // The provider calls these.
    void uplink_changed(net_device* netdev);
    void active_member_changed(net_device* netdev);
    // A bond's state is also its other members' and its master's. This takes no lock, since an
    // adapter asks each of its ports about each event.
    bool depends_on(const net_device* netdev) const {
        return is_bond_ || netdev == uplink_.load() || netdev == active_member_.load();
    }
    void netdev_event(net_device* netdev, unsigned long event);

    // The provider knows the rate. The state and the MTU are the netdev's, or its bond's.
    PortStatus with_link(PortStatus status) const;

private:
    template <typename Update>
    std::optional<NetdevState::Change> apply(const char* cause, Update update);
    void refresh_gids(std::optional<NetdevState::Change> change) const;
    planar_link link() const { return planar_ib_read_link(device_, port_num_, is_bond_); }

    EventSink& sink_;
    u32 port_num_;
    bool is_bond_;
    ib_device* device_ = nullptr;
    Locked<NetdevState> state_{"planar_netdev"};
    Published<net_device*> uplink_,
        active_member_; // They are only compared. Any port may have a member.
};

} // namespace planar
