// SPDX-License-Identifier: GPL-2.0
#include "port.hpp"

namespace planar {

Result<Box<Port>> Port::create(Provider& provider, EventSink& sink, u8 number) {
    auto port = TRY(make_box<Port>(provider, number));
    if (port->facts_.is_ethernet())
        port->netdev_ = TRY(NetdevTracker::create(sink, number, port->facts_.is_bond));
    return port;
}

Result<PortStatus> Port::status(u8 plane) {
    PortStatus status = TRY(provider_.status({number_, plane}));
    status.capabilities = gating(plane).shown(status.capabilities);
    if (!(status.capabilities & PLANAR_PORT_CAP_MASK2_SUP))
        status.capabilities2 = 0;
    return netdev_ ? netdev_->complete(status) : status;
}

Result<u16> Port::pkey(u32 index) {
    return pkeys_.at(index, facts_.pkeys,
                     [&](std::span<u16> table) { return provider_.read_pkeys(number_, table); });
}

Result<Gid> Port::gid(u32 index) {
    return gids_.at(index, facts_.gids,
                    [&](std::span<Gid> table) { return provider_.read_gids(number_, table); });
}

void Port::forget_tables() {
    pkeys_.forget();
    gids_.forget();
}

// The planes share one IsSM bit, which stands for as long as any of them wants it.
Result<> Port::change_capabilities(u8 plane, u32 set, u32 clear) {
    if (set & PLANAR_PORT_SM && !gating(plane).qp0)
        return Error::unsupported;
    if (facts_.is_ethernet()) // the CM asks, but nobody could read the answer
        return {};
    auto managers = managers_.lock();
    // A close cannot be refused, so it counts even if firmware then fails.
    if (clear & PLANAR_PORT_SM)
        managers->planes &= ~(1U << plane);
    const u32 planes = managers->planes | (set & PLANAR_PORT_SM ? 1U << plane : 0);
    const bool wanted = planes != 0;
    const u32 mask =
        ((set | clear) & ~PLANAR_PORT_SM) | (wanted != managers->announced ? PLANAR_PORT_SM : 0);
    if (mask != 0)
        TRY(provider_.change_capabilities(number_, mask,
                                          (set | (wanted ? PLANAR_PORT_SM : 0)) & mask));
    *managers = {planes, wanted};
    return {};
}

void Port::drop_subnet_manager(u8 plane) {
    // The provider has logged a failure, and the next change tries again.
    static_cast<void>(change_capabilities(plane, 0, PLANAR_PORT_SM));
}

} // namespace planar
