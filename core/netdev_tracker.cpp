// SPDX-License-Identifier: GPL-2.0
#include "netdev_tracker.hpp"

namespace planar {
namespace {

constexpr u8 port_down = 1, port_active = 4, link_disabled = 3, link_up = 5;
constexpr u8 mtu_4096 = 5;

// The largest of 256 to 4,096 bytes that leaves room for the longest headers, or 0.
u8 payload_mtu(u32 netdev_mtu) {
    constexpr u32 headers = 96;
    const u32 room = at_least(netdev_mtu, headers) - headers;
    return at_most<u8>(std::bit_width(room >> 8), mtu_4096);
}

} // namespace

Result<Box<NetdevTracker>> NetdevTracker::create(EventSink& sink, u8 port, bool is_bond) {
    auto tracker = TRY(make_box<NetdevTracker>(sink, port, is_bond));
    TRY(adopt(tracker->watch_, planar_netdev_watch_all, tracker.get()));
    return tracker;
}

template <typename Fact>
std::optional<NetdevState::Change> NetdevTracker::apply(const char* cause, Fact fact) {
    auto state = state_.lock();
    fact(*state);
    if (!state->is_published())
        return std::nullopt;
    const auto change = state->settle();
    if (change) {
        planar_trace_netdev(device_, port_, change->to, cause);
        planar_ib_set_netdev(device_, port_, change->to);
    }
    if (const auto event = state->link_is(link().is_up))
        sink_.port_event(port_, *event);
    return change;
}

void NetdevTracker::refresh_gids(std::optional<NetdevState::Change> change) const {
    if (change && change->to)
        planar_ib_refresh_gids(device_, port_, change->from);
}

void NetdevTracker::prepare(ib_device* device) {
    auto state = state_.lock();
    device_ = device;
    planar_ib_set_netdev(device_, port_, state->first_netdev());
    state->link_starts(link().is_up);
}

// The bond may have chosen its member before the provider was there to hear of it.
void NetdevTracker::publish() {
    refresh_gids(apply("registered", [&](NetdevState& state) {
        net_device* uplink = state.present_uplink();
        planar_trace_netdev(device_, port_, uplink, "uplink");
        if (is_bond_ && uplink)
            state.active_member_is(planar_netdev_active_member(uplink));
        state.publish();
    }));
}

void NetdevTracker::uplink_changed(net_device* netdev) {
    refresh_gids(apply("uplink", [&](NetdevState& state) { state.uplink_is(netdev); }));
}

// If the member is already on its way out, we may have heard the last of it.
void NetdevTracker::active_member_changed(net_device* netdev) {
    refresh_gids(apply("failover", [&](NetdevState& state) {
        if (netdev && planar_netdev_is_registered(netdev))
            state.active_member_is(netdev);
    }));
}

// ib_core hears the same, and sees to the GIDs.
void NetdevTracker::heard(net_device* netdev, planar_netdev_news news) {
    apply(news == PLANAR_NETDEV_LEFT ? "unregistered" : "registered", [&](NetdevState& state) {
        if (news == PLANAR_NETDEV_LEFT)
            state.netdev_left(netdev);
        else if (news == PLANAR_NETDEV_CAME)
            state.netdev_came(netdev);
    });
}

PortStatus NetdevTracker::complete(PortStatus status) const {
    const planar_link now = link();
    status.state = now.is_up ? port_active : port_down;
    status.physical_state = now.is_up ? link_up : link_disabled;
    status.max_mtu = mtu_4096;
    status.active_mtu = payload_mtu(now.mtu);
    return status;
}

} // namespace planar
