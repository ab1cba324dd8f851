/* SPDX-License-Identifier: GPL-2.0 */
// What an Ethernet function keeps beside its objects, and the ways in and out of its port.
#pragma once

#include "fabric/counters.h"
#include "fabric/frame.h"

#include <map>

namespace sim {

struct Hca;

struct Nic {
    static constexpr u16 max_mtu = 10'000, address_table_size = 64;

    // The two functions' ports as one. Only the first function has it.
    struct Lag {
        std::array<u8, 2> ports; // by affinity; both count from 1
        bool joins_vports = false;
    };

    bool roce_enabled = false;
    u16 port_mtu = 1522, vport_mtu = 1522; // with all headers and the FCS
    std::map<u16, Bytes> roce_addresses;
    std::optional<Lag> lag;
    Counters roce_traffic, other_traffic;
};

u64 permanent_address(const Hca& hca);

// Without an `affinity`, by the function's own port even in a LAG.
void send_frame(Hca& hca, Frame frame, std::optional<u8> affinity);
// The function whose queues get what arrives at this one's port.
Hca& receiver_for(Hca& hca);

// Empty if that entry of the table is.
View roce_address(const Hca& hca, u64 index);
// Fills in a packet's addresses. Leaves `roce` empty if the source `address` is.
void route_over_ethernet(View address, RoceRoute route, u8 priority, Packet& packet);
void send_over_ethernet(Hca& hca, Packet packet, u8 affinity);
// Counts the frame, if it is addressed to the function's QPs.
bool takes_as_roce(Hca& hca, const Frame& frame);

} // namespace sim
