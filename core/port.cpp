// SPDX-License-Identifier: GPL-2.0
#include "port.hpp"

namespace planar {

Result<Box<Port>> Port::create(Provider& provider, EventSink& sink, u32 port_num) {
    auto port = TRY(make_box<Port>(provider, port_num));
    if (port->facts_.is_ethernet())
        port->netdev_ = TRY(make_box<NetdevTracker>(sink, port_num, port->facts_.is_bond));
    return port;
}

Result<PortStatus> Port::status(u8 plane) {
    PortStatus status = TRY(provider_.status({port_num_, plane}));
    status.capabilities = gating(plane).port_cap_flags(status.capabilities);
    if (!(status.capabilities & PLANAR_PORT_CAP_MASK2_SUP))
        status.capabilities2 = 0;
    return netdev_ ? netdev_->with_link(status) : status;
}

Result<bool> Port::is_link_up(u8 plane) {
    if (plane != 0)
        return provider_.is_link_up({port_num_, plane});
    return TRY(status(0)).physical_state == IB_PORT_PHYS_STATE_LINK_UP;
}

Result<u16> Port::pkey(u32 index) {
    return pkeys_.at(index, facts_.pkeys,
                     [&](std::span<u16> table) { return provider_.read_pkeys(port_num_, table); });
}

Result<Gid> Port::gid(u32 index) {
    return gids_.at(index, facts_.gids,
                    [&](std::span<Gid> table) { return provider_.read_gids(port_num_, table); });
}

void Port::invalidate_tables() {
    pkeys_.invalidate();
    gids_.invalidate();
}

// The planes share one IsSM bit, which stays set for as long as any of them wants it.
Result<> Port::modify(u8 plane, u32 port_modify_mask, u32 set, u32 clear) {
    if (port_modify_mask != 0)
        return REFUSE(Error::unsupported, "modify_port mask %#x: only capabilities can change",
                      port_modify_mask);
    if (set & PLANAR_PORT_SM && !gating(plane).qp0)
        return REFUSE(Error::unsupported, "port %u has no QP0, so no subnet manager", port_num_);
    // The CM asks on Ethernet too, where nobody could read the mask.
    if (facts_.is_ethernet())
        return {};
    auto is_sm = is_sm_.lock();
    // A close cannot be refused, so it counts even if firmware then fails.
    if (clear & PLANAR_PORT_SM)
        is_sm->planes &= ~(1U << plane);
    const u32 planes = is_sm->planes | (set & PLANAR_PORT_SM ? 1U << plane : 0);
    const bool is_wanted = planes != 0;
    const u32 mask = ((set | clear) & ~PLANAR_PORT_SM) |
                     (is_wanted != is_sm->is_set_in_firmware ? PLANAR_PORT_SM : 0);
    if (mask != 0)
        TRY(provider_.change_capabilities(port_num_, mask,
                                          (set | (is_wanted ? PLANAR_PORT_SM : 0)) & mask));
    *is_sm = {planes, is_wanted};
    return {};
}

// The provider has logged a failure, and the next change tries again.
void Port::clear_is_sm(u8 plane) { static_cast<void>(modify(plane, 0, 0, PLANAR_PORT_SM)); }

} // namespace planar
