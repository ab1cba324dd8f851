// SPDX-License-Identifier: GPL-2.0
// A port of the adapter: what the parent device and the planes of its sub-device share.
#pragma once

#include "gating.hpp"
#include "kept_table.hpp"
#include "netdev_tracker.hpp"

namespace planar {

class Port : Pinned {
public:
    // Sets of planes are bits of one word, with bit 0 for the port as a whole.
    static constexpr u8 max_planes = 31;

    static Result<Box<Port>> create(Provider& provider, EventSink& sink, u8 number);
    Port(Provider& provider, u8 number)
        : provider_{provider}, number_{number}, facts_{provider.facts(number)} {}

    const PortFacts& facts() const { return facts_; }
    // Null on InfiniBand.
    NetdevTracker* netdev() const { return netdev_.get(); }
    Gating gating(u8 plane) const { return gating_of(facts_, {number_, plane}); }

    Result<PortStatus> status(u8 plane);
    Result<u16> pkey(u32 index);
    Result<Gid> gid(u32 index);
    // Any context.
    void forget_tables();

    Result<> change_capabilities(u8 plane, u32 set, u32 clear);
    // For a device that goes while its issm is open: no close will reach us.
    void drop_subnet_manager(u8 plane);

private:
    struct SubnetManagers {
        u32 planes;     // whose issm is open
        bool announced; // firmware has IsSM set
    };

    Provider& provider_;
    u8 number_;
    PortFacts facts_;
    KeptTable<u16> pkeys_{"planar_pkeys"};
    KeptTable<Gid> gids_{"planar_gids"};
    Locked<SubnetManagers> managers_{"planar_subnet_managers"};
    Box<NetdevTracker> netdev_;
};

} // namespace planar
