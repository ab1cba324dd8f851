/* SPDX-License-Identifier: GPL-2.0 */
// Switches, adapters and their ports: the state that management agents read and write.
#pragma once

#include "base/timers.h"
#include "fabric/counters.h"
#include "fabric/frame.h"
#include "fabric/link.h"
#include "fabric/mad.h"

#include <bitset>
#include <map>
#include <memory>

namespace sim {

enum class PortState : u8 { down = 1, init, armed, active };
enum class PhysicalState : u8 { polling = 2, disabled = 3, link_up = 5 };
enum class PortEvent : u8 { down = 1, active = 4, initialized, lid, pkey, guid, client_reregister };

using Block = std::array<u8, 64>; // one SMP's worth of an attribute
using PortMask = std::bitset<256>;

struct Node;
struct Port;

// Two limited members of a partition cannot talk.
bool pkeys_match(u16 one, u16 other);

// What a subnet manager configures. The planes of one port share it.
struct PortSettings {
    static constexpr std::size_t adapter_pkeys = 128, switch_pkeys = 32, guids = 8;

    Block info{}; // PortInfo, without the fields that follow from the link
    PortState state = PortState::down;
    std::vector<u16> pkeys{default_pkey}; // those past the end are zero
    std::array<u64, guids> guid{};
    std::optional<Timers::Duration> m_key_lease_end; // a violation starts the lease

    u64 operator[](Field field) const { return get(info, field); }
    u16 lid() const { return get(info, port_info::lid); }
    bool has_lid(u16 dlid) const;
    // The low bits of a LID, which LMC leaves for the choice of a path.
    u16 path_bits(u64 of_lid) const { return of_lid & ((1U << get(info, port_info::lmc)) - 1); }
    u16 pkey(std::size_t index) const { return index < pkeys.size() ? pkeys[index] : 0; }
    // The entry with which this port can talk to a packet's sender. A full member's comes first.
    std::optional<u16> pkey_matching(u16 packet_pkey) const;
    // Whether a sender with this table has the right to that P_Key.
    bool covers(u16 packet_pkey) const;
    void count_violation(Field counter, u32 packets = 1) {
        set_saturated(info, counter, get(info, counter) + packets);
    }
};

// What receives at an adapter's port. A node that comes from a topology file has none.
class Host {
public:
    virtual ~Host() = default;
    virtual void receive(Port& port, const Packet& packet) = 0;
    virtual void receive(Port& port, const Frame& frame) = 0;
    virtual void notify(PortEvent event) = 0;
    // If so, performance MADs go to its QP1, and firmware does not answer them.
    virtual bool has_pma() const = 0;
};

struct Port {
    Node* node = nullptr;
    u8 number = 0;
    std::shared_ptr<PortSettings> settings;
    Port* peer = nullptr;
    Host* host = nullptr;
    Rate best_rate;
    u8 widths_disabled = 0;         // as PortInfo's mask; it counts when the link next trains
    const Width* trained = nullptr; // null while the link is down
    bool plugged = true;
    bool disabled = false;
    Counters counters;

    u8 widths_supported() const { return widths_up_to(best_rate.width->lanes); }
    u8 widths_enabled() const { return widths_supported() & ~widths_disabled; }
    Rate rate() const { return {best_rate.speed, trained ? trained : best_rate.width}; }
    bool link_up() const { return number == 0 || trained; }
    PhysicalState physical_state() const;
    // A plane without a link is down, whatever state its port shares with the others.
    PortState state() const { return link_up() ? settings->state : PortState::down; }
    // The port whose LID and GUID stand for this one: on a switch, port 0.
    Port& end_port();
};

struct SwitchState {
    static constexpr u8 no_route = 0xff;

    Block info{};                             // SwitchInfo
    std::vector<u8> lft;                      // the linear forwarding table
    std::map<u16, PortMask> mft;              // the multicast forwarding table
    u16 mirror_lid = 0;                       // only a mirror has one, which no manager gives out
    std::map<std::pair<u16, u64>, Port*> fdb; // what an Ethernet switch has learnt, by VLAN and MAC
};

struct NodeSpec {
    bool is_switch = false;
    bool is_router = false; // answers as one, but routes nothing
    bool is_ethernet = false;
    unsigned ports = 1;
    u64 guid = 0;
    u64 system_guid = 0;
    u32 vendor = 0x2c9;
    u16 device = 0;
    std::string description;
};

struct Node {
    // Ports 1 to `planes` of an adapter share their settings.
    explicit Node(const NodeSpec& description, unsigned planes = 1);
    Node(const Node&) = delete;
    Node& operator=(const Node&) = delete;

    NodeSpec spec;
    std::vector<Port> ports; // by number; an adapter's port 0 is unused
    std::unique_ptr<SwitchState> switching;
    // Tables that are stored but steer nothing here, by attribute, port and modifier.
    std::map<std::array<u32, 3>, Block> qos_tables;
    Node* original = nullptr;   // of a mirror
    std::vector<Node*> mirrors; // what stands for this node in the other planes
    u8 plane = 1;               // of a switch or a mirror

    Port* port(u64 number);
};

namespace switch_info {
inline constexpr Field linear_fdb_cap{0, 16}, multicast_fdb_cap{32, 16}, linear_fdb_top{48, 16},
    default_ports{64, 24}, lifetime{88, 5}, port_state_change{93, 1},
    partition_enforcement_cap{112, 16}, enforcement_caps{128, 2}, enhanced_port0{132, 1},
    multicast_fdb_top{144, 16};
} // namespace switch_info

} // namespace sim
