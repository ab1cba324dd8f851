// SPDX-License-Identifier: GPL-2.0
// A port of the adapter: what the parent device and the planes of its sub-device share.
//
// `invalidate_tables` serves any context. Everything else may sleep. The provider is called under
// each of the locks, and none of them is taken under another.
#pragma once

#include "cached_table.hpp"
#include "gating.hpp"
#include "netdev_tracker.hpp"

namespace planar {

class Port : Pinned {
public:
    // A set of planes is one word, with bit 0 for the port as a whole.
    static constexpr u8 max_planes = 31;

    static Result<Box<Port>> create(Provider& provider, EventSink& sink, u32 port_num);
    Port(Provider& provider, u32 port_num)
        : provider_{provider}, port_num_{port_num}, facts_{provider.facts(port_num)} {}

    const PortFacts& facts() const { return facts_; }
    // It is null on InfiniBand.
    NetdevTracker* netdev() const { return netdev_.get(); }
    Gating gating(u8 plane) const { return gating_of(facts_, {port_num_, plane}); }

    Result<PortStatus> status(u8 plane);
    Result<bool> is_link_up(u8 plane);
    Result<u16> pkey(u32 index);
    Result<Gid> gid(u32 index);
    void invalidate_tables();

    // `set` and `clear` are bits of the capability mask.
    Result<> modify(u8 plane, u32 port_modify_mask, u32 set, u32 clear);
    // A device may go while its issm is open, and then no close will reach us.
    void clear_is_sm(u8 plane);

private:
    struct IsSm {
        u32 planes; // These have their issm open.
        bool is_set_in_firmware;
    };

    Provider& provider_;
    u32 port_num_;
    PortFacts facts_;
    CachedTable<u16> pkeys_{"planar_pkeys"};
    CachedTable<Gid> gids_{"planar_gids"};
    Locked<IsSm> is_sm_{"planar_is_sm"};
    Box<NetdevTracker> netdev_;
};

} // namespace planar
