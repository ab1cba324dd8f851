/* SPDX-License-Identifier: GPL-2.0 */
// A function's share of a physical port, and the way out of it for Ethernet frames.
#pragma once

#include "fw/handler.h"
#include "port/physical_port.h"

namespace sim {

struct Vport {
    Vhca& vhca;
    CardPorts& card;
    PhysicalPort& port;

    bool roce_en = false;
    bool disable_uc_local_lb = false, disable_mc_local_lb = false;
    u16 mtu = PhysicalPort::default_mtu;
    std::map<u16, Bytes> roce_addresses{}; // each a roce_addr_layout, by GID index
    Counters roce_traffic{}, eth_traffic{};

    // Also undoes what the function has set on its port and its card.
    void reset();
    // Only the function of a card's first port can make, change or send through the LAG.
    bool is_lag_master() const { return &port == &card.physical.front(); }
    u64 permanent_address() const;
    // The physical port's counters are not for a virtual function.
    bool may_read_ppcnt() const { return !vhca.spec.is_virtual_function; }
    // Whether what the function sends can come back to its own queues without leaving the port.
    bool has_local_lb(bool is_multicast) const {
        return !(is_multicast ? disable_mc_local_lb : disable_uc_local_lb);
    }

    // A frame without an `affinity` leaves by the function's own port, even in a LAG.
    void send(Frame frame, std::optional<u8> affinity) const;
    void send_roce(Packet packet, u8 affinity);
    // Returns an empty view for a free entry.
    View roce_address(u64 gid_index) const;
    // Whether a unicast RoCE packet is addressed to one of `roce_addresses`.
    bool is_destination_of(const Packet& packet) const;
};

// Completes `route` from `source`, an entry of `roce_addresses`, and gives it to the packet.
// With a free entry the packet gets no route, and so it is never sent.
void set_roce_route(View source, RoceRoute route, u8 eth_prio, Packet& packet);

Handlers<Vport> hca_vport_commands();
Handlers<Vport> nic_vport_commands();
Handlers<Vport> register_commands();

} // namespace sim
