/* SPDX-License-Identifier: GPL-2.0 */
// The ports of a card. They belong to no single PCI function.
#pragma once

#include "fabric/fabric.h"

namespace sim {

struct Vport;

// One port of a card. In the fabric it is a node with a Port for each plane.
struct PhysicalPort {
    // Ethernet's MTUs count all headers and the FCS.
    static constexpr u16 default_mtu = 1522, max_mtu = 10'000;

    Fabric& fabric;
    Node& node;
    unsigned planes; // 0 for an ordinary port
    u16 mtu = default_mtu;
    std::vector<Vport*> vports{}; // by number; the physical function's comes first

    bool has_vfs() const { return vports.size() > 1; }

    PortSettings& settings() const { return *node.ports[1].settings; }
    // The link of each plane, or the only link of an ordinary port.
    std::span<Port> links() const { return std::span{node.ports}.subspan(1, std::max(planes, 1U)); }
    // Planes count from 1. Index 0 names the port as a whole, and gives the first link.
    Port& plane(u64 index) const;
    // Data leaves by the lowest plane that is up.
    Port& data_link() const;
    // But what is for one of a plane's own switches leaves by that plane.
    Port& link_to(u16 dlid) const;
    // Index 0 gives the sum of the planes.
    Counters counters(u64 plane_index) const;
    // Tells the subnet manager with a trap, if the mask changes.
    void set_capability_mask(u32 mask);
};

// Link aggregation, by which the first function sends through both ports.
struct Lag {
    std::array<u8, 2> tx_remap_affinity; // the port for each affinity; both count from 1
    bool has_vport_lag = false;          // then the first function also receives from both
};

struct CardPorts {
    std::deque<PhysicalPort> physical;
    std::optional<Lag> lag;
};

} // namespace sim
