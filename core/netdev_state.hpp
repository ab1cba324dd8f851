// SPDX-License-Identifier: GPL-2.0
// Which netdev a port has, and when that changes. It only decides; NetdevTracker acts.
//
// A netdev is compared and handed on here, never looked into. Each is forgotten when it goes.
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

    void uplink_is(net_device* netdev) {
        if (active_ == uplink_ && netdev != uplink_)
            active_ = nullptr;
        uplink_is_away_ = uplink_is_away_ && netdev == uplink_;
        uplink_ = netdev;
    }
    void active_member_is(net_device* netdev) { active_ = netdev; }
    // A move to another namespace is both of these in turn.
    void netdev_left(const net_device* netdev) {
        uplink_is_away_ |= netdev == uplink_;
        if (netdev == active_)
            active_ = nullptr;
    }
    void netdev_came(const net_device* netdev) { uplink_is_away_ &= netdev != uplink_; }

    // ib_core announces this one itself, as it registers the device. It is the uplink even on a
    // bond.
    net_device* first_netdev() { return attached_ = present_uplink(); }
    void link_starts(bool is_up) { is_up_ = is_up; }
    // Outside these two nothing changes, so no event is about a device that is not registered.
    void publish() { is_published_ = true; }
    void withdraw() { is_published_ = false; }

    bool is_published() const { return is_published_; }
    net_device* present_uplink() const { return uplink_is_away_ ? nullptr : uplink_; }

    // What ib_core must be told, after any of the above.
    std::optional<Change> settle() {
        net_device* wanted = active_ ? active_ : present_uplink();
        if (!is_published_ || wanted == attached_)
            return std::nullopt;
        return Change{std::exchange(attached_, wanted), wanted};
    }
    std::optional<planar_event> link_is(bool is_up) {
        if (!is_published_ || std::exchange(is_up_, is_up) == is_up)
            return std::nullopt;
        return is_up ? PLANAR_EVENT_PORT_ACTIVE : PLANAR_EVENT_PORT_ERR;
    }

private:
    net_device* uplink_ = nullptr;
    net_device* active_ = nullptr;
    net_device* attached_ = nullptr;
    bool uplink_is_away_ = false;
    bool is_published_ = false;
    bool is_up_ = false;
};

} // namespace planar
