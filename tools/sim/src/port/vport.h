/* SPDX-License-Identifier: GPL-2.0 */
// A function's share of a physical port, and the way out of it for Ethernet frames.
#pragma once

#include "fw/eqe.h"
#include "fw/handler.h"
#include "port/physical_port.h"

#include <set>

namespace sim {

// What a physical function has set for one of its VFs. The VF's own resets leave it alone.
struct VfSettings {
    // Ethernet's admin_state and InfiniBand's vport_state_policy are numbered alike.
    enum class State : u8 { down, up, follow };

    bool is_enabled = false;
    State state = State::down;
    u64 mac = 0, node_guid = 0, port_guid = 0;
};

// What an Ethernet function wants the e-switch to send it.
struct RxFilter {
    std::array<std::vector<u64>, 2> addresses; // unicast, then multicast
    u8 promisc = 0;                            // promisc_uc, promisc_mc and promisc_all
    bool is_watched = false;                   // the manager is to hear of the next change
};

struct Vport {
    Vhca& vhca;
    CardPorts& card;
    PhysicalPort& port;
    std::function<void(const Eqe&)> raise;
    std::function<void(const Frame&)> sniff_sent;

    VfSettings vf{};
    RxFilter rx_filter{};
    bool roce_en = false;
    bool disable_uc_local_lb = false, disable_mc_local_lb = false;
    bool passes_reg_c_0 = false; // from the e-switch, to its own flow tables
    u16 mtu = PhysicalPort::default_mtu;
    u32 vf_capability_mask = 0;
    std::string vf_description{};
    std::map<u16, Bytes> roce_addresses{}; // each a roce_addr_layout, by GID index
    std::set<u32> l2_table{};              // the indices in use; it filters nothing
    Counters rdma_traffic{}, eth_traffic{};

    u16 number() const { return vhca.spec.vport_number; }
    bool is_vf() const { return number() != 0; }
    // All commands that can name another vport have the two fields at the same offsets.
    Vport& named_by(const Command& command);

    // Also undoes what the function has set on its port and its card.
    void reset();
    // Only the function of a card's first port can make, change or send through the LAG.
    bool is_lag_master() const { return &port == &card.physical.front(); }
    u64 permanent_address() const;
    u64 node_guid() const { return is_vf() ? vf.node_guid : port.node.spec.guid; }
    u64 guid(std::size_t gid_index) const;
    u32 capability_mask() const;
    void set_capability_mask(u32 mask);
    PortState state() const;
    // Whether the e-switch lets its traffic through. The physical function's always may.
    bool is_open() const { return !is_vf() || state() != PortState::down; }
    void set_vf_state(VfSettings::State state);
    void notify(PortEvent event, u8 port_num = 1) const;
    // The physical port's counters are not for a virtual function.
    bool may_read_ppcnt() const { return !vhca.spec.is_virtual_function; }
    // Whether what the function sends can come back to its own queues without leaving the port.
    bool has_local_lb(bool is_multicast) const {
        return !(is_multicast ? disable_mc_local_lb : disable_uc_local_lb);
    }

    // A frame without an `affinity` leaves by the function's own port, even in a LAG.
    void send(Frame frame, std::optional<u8> affinity) const;
    void loop_back(Frame frame) const;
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
Handlers<Vport> eswitch_vport_commands();
Handlers<Vport> register_commands();

} // namespace sim
