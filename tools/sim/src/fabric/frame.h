/* SPDX-License-Identifier: GPL-2.0 */
// Ethernet frames, their headers, and the checksums in them.
#pragma once

#include "fabric/packet.h"

namespace sim {

namespace ethernet {
inline constexpr std::size_t header_size = 14, vlan_header_size = 4, min_size = 60, fcs_size = 4;
inline constexpr Field dmac{0, 48}, smac{48, 48}, ethertype{96, 16};
inline constexpr u16 ipv4 = 0x0800, ipv6 = 0x86dd, roce_v1 = 0x8915, tpid_8021q = 0x8100,
                     tpid_8021ad = 0x88a8, vid_mask = 0xfff, prio_shift = 13;
} // namespace ethernet

// IPv6 has no such namespace, because its header is laid out as a GRH is.
namespace ipv4 {
inline constexpr std::size_t size = 20;
inline constexpr Field version{0, 4}, ihl{4, 4}, tos{8, 8}, total_length{16, 16}, id{32, 16},
    dont_fragment{49, 1}, fragment{50, 14}, ttl{64, 8}, protocol{72, 8}, checksum{80, 16},
    saddr{96, 32}, daddr{128, 32};
} // namespace ipv4

namespace tcp {
inline constexpr u8 protocol = 6;
inline constexpr std::size_t size = 20;
inline constexpr Field sequence{32, 32}, flags{103, 9}, cwr{104, 1}, psh{108, 1}, fin{111, 1},
    checksum{128, 16};
} // namespace tcp

namespace udp {
inline constexpr u8 protocol = 17;
inline constexpr u16 roce_v2_dport = 4791;
inline constexpr std::size_t size = 8;
inline constexpr Field length{32, 16}, checksum{48, 16};
} // namespace udp

inline constexpr u16 uplink_vport = 0xffff;

struct Frame {
    Bytes bytes;                  // without the FCS; for a QP's packet, only the headers before it
    std::optional<Packet> packet; // RoCE
    u32 loopback_tdn = 0;         // the sender's transport domain, if it never left the function
    // These hold only within a card.
    u16 source_port = uplink_vport;
    u32 source_sqn = 0;
    bool is_leaving = false; // its function has sent it, and the e-switch has yet to see it

    static Frame of(Packet packet);

    std::size_t octets() const { return bytes.size() + (packet ? packet->transport_octets() : 0); }
    Bytes serialise() const;
};

// Where a frame's headers lie. One that is cut short counts as absent.
struct Headers {
    explicit Headers(View frame);

    bool is_multicast() const { return is_multicast_mac(dmac); }
    u16 vlan() const { return vlan_tci & ethernet::vid_mask; }

    u64 dmac, smac;
    u16 vlan_tpid = 0, vlan_tci = 0; // of the outer tag
    u16 ethertype;
    u8 ip_version = 0, protocol = 0;
    bool is_fragment = false;
    std::size_t l3_offset = ethernet::header_size;
    std::size_t l4_offset = 0; // 0 unless there is a TCP or UDP header
    std::size_t l3_end = 0;    // where the IP packet ends, and any padding starts
};

// The one's complement sum, not yet inverted.
u16 internet_sum(View bytes, u64 start = 0);
// Each gives 0xffff if its checksum is right.
u16 l3_sum(View frame, const Headers& headers);
u16 l4_sum(View frame, const Headers& headers);

// The 40 bytes that precede a datagram's payload. IPv4's header takes the last 20 bytes.
Grh network_header(const Packet& packet);

} // namespace sim
