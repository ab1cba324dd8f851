// SPDX-License-Identifier: GPL-2.0
// Which netdev a port has, and when that changes. It only decides; NetdevTracker acts.
//
// A netdev is compared and handed on here, never looked into. Each is forgotten when it goes.
// NetdevTracker's lock guards all of this.
#pragma once

#include <planar/provider.hpp>

#include <optional>

namespace planar {

class NetdevState {
public:
    struct Change {
        net_device* from;
        net_device* to;
    };

    void set_uplink(net_device* netdev) {
        if (active_ == uplink_ && netdev != uplink_)
            active_ = nullptr;
        uplink_is_away_ = uplink_is_away_ && netdev == uplink_;
        uplink_ = netdev;
    }
    void set_active_member(net_device* netdev) { active_ = netdev; }
    // A move to another namespace is both of these in turn.
    void netdev_unregistered(const net_device* netdev) {
        uplink_is_away_ |= netdev == uplink_;
        if (netdev == active_)
            active_ = nullptr;
    }
    void netdev_registered(const net_device* netdev) { uplink_is_away_ &= netdev != uplink_; }

    // ib_core announces this one itself, as it registers the device. It is the uplink even on a
    // bond.
    net_device* first_netdev() { return attached_ = present_uplink(); }
    void init_link(bool is_up) { is_up_ = is_up; }
    // While this is false nothing changes, so no event is about a device that is not registered.
    void set_registered(bool is_registered) { is_registered_ = is_registered; }

    bool is_registered() const { return is_registered_; }
    net_device* present_uplink() const { return uplink_is_away_ ? nullptr : uplink_; }

    // These return what ib_core must be told, after any of the above.
    std::optional<Change> take_change() {
        net_device* wanted = active_ ? active_ : present_uplink();
        if (!is_registered_ || wanted == attached_)
            return std::nullopt;
        return Change{std::exchange(attached_, wanted), wanted};
    }
    std::optional<planar_event> update_link(bool is_up) {
        if (!is_registered_ || std::exchange(is_up_, is_up) == is_up)
            return std::nullopt;
        return is_up ? PLANAR_EVENT_PORT_ACTIVE : PLANAR_EVENT_PORT_ERR;
    }

private:
    net_device* uplink_ = nullptr;
    net_device* active_ = nullptr;
    net_device* attached_ = nullptr;
    bool uplink_is_away_ = false;
    bool is_registered_ = false;
    bool is_up_ = false;
};

} // namespace planar
