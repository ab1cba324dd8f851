// SPDX-License-Identifier: GPL-2.0
#include "netdev_tracker.hpp"

namespace planar {

// Updates the state, and tells ib_core what follows from that.
template <typename Update>
std::optional<NetdevState::Change> NetdevTracker::apply(const char* cause, Update update) {
    auto state = state_.lock();
    update(*state);
    if (!state->is_registered())
        return std::nullopt;
    const auto change = state->take_change();
    if (change) {
        planar_trace_netdev(device_, port_num_, change->to, cause);
        planar_ib_set_netdev(device_, port_num_, change->to);
    }
    if (const auto event = state->update_link(link().is_up))
        sink_.port_event(port_num_, *event);
    return change;
}

void NetdevTracker::refresh_gids(std::optional<NetdevState::Change> change) const {
    if (change && change->to)
        planar_ib_refresh_gids(device_, port_num_, change->from);
}

void NetdevTracker::before_registration(ib_device* device) {
    auto state = state_.lock();
    device_ = device;
    planar_ib_set_netdev(device_, port_num_, state->first_netdev());
    state->init_link(link().is_up);
}

// The bond may have chosen its member before the provider was there to hear of it.
void NetdevTracker::after_registration() {
    refresh_gids(apply("registered", [&](NetdevState& state) {
        net_device* uplink = state.present_uplink();
        planar_trace_netdev(device_, port_num_, uplink, "uplink");
        if (is_bond_ && uplink)
            state.set_active_member(planar_netdev_active_member(uplink));
        state.set_registered(true);
    }));
}

void NetdevTracker::uplink_changed(net_device* netdev) {
    uplink_.store(netdev);
    refresh_gids(apply("uplink", [&](NetdevState& state) { state.set_uplink(netdev); }));
}

// If the member is already unregistered, no later event would make us let go of it.
void NetdevTracker::active_member_changed(net_device* netdev) {
    if (netdev)
        active_member_.store(netdev);
    refresh_gids(apply("failover", [&](NetdevState& state) {
        if (netdev && planar_netdev_is_registered(netdev))
            state.set_active_member(netdev);
    }));
}

// ib_core gets the same events, and updates the GIDs itself.
void NetdevTracker::netdev_event(net_device* netdev, unsigned long event) {
    switch (event) {
    case NETDEV_REGISTER:
        apply("registered", [&](NetdevState& state) { state.netdev_registered(netdev); });
        break;
    case NETDEV_UNREGISTER:
        apply("unregistered", [&](NetdevState& state) { state.netdev_unregistered(netdev); });
        break;
    case NETDEV_UP:
    case NETDEV_DOWN:
    case NETDEV_CHANGE:
    case NETDEV_CHANGEUPPER:
        apply("link", [](NetdevState&) {});
        break;
    default:
        break;
    }
}

PortStatus NetdevTracker::with_link(PortStatus status) const {
    const planar_link now = link();
    status.state = now.is_up ? IB_PORT_ACTIVE : IB_PORT_DOWN;
    status.physical_state = now.is_up ? IB_PORT_PHYS_STATE_LINK_UP : IB_PORT_PHYS_STATE_DISABLED;
    status.max_mtu = IB_MTU_4096;
    status.active_mtu = now.active_mtu;
    return status;
}

} // namespace planar
