/* SPDX-License-Identifier: GPL-2.0 */
// Ethernet frames, their headers, and the checksums in them.
#pragma once

#include "fabric/packet.h"

namespace sim {

namespace ethernet {
inline constexpr std::size_t header_size = 14, tag_size = 4, min_size = 60, fcs_size = 4;
inline constexpr Field destination{0, 48}, source{48, 48}, type{96, 16};
inline constexpr u16 ipv4 = 0x0800, ipv6 = 0x86dd, roce_v1 = 0x8915, customer_tag = 0x8100,
                     service_tag = 0x88a8, vlan_id_bits = 0xfff;
inline constexpr u64 broadcast = 0xffff'ffff'ffff;
} // namespace ethernet

// IPv6's header is laid out as a GRH is.
namespace ipv4 {
inline constexpr std::size_t size = 20;
inline constexpr Field version{0, 4}, words{4, 4}, service{8, 8}, length{16, 16}, id{32, 16},
    dont_fragment{49, 1}, fragment{50, 14}, ttl{64, 8}, protocol{72, 8}, checksum{80, 16},
    source{96, 32}, destination{128, 32};
} // namespace ipv4

namespace tcp {
inline constexpr u8 protocol = 6;
inline constexpr std::size_t size = 20;
inline constexpr Field source{0, 16}, destination{16, 16}, sequence{32, 32}, words{96, 4},
    flags{103, 9}, window_reduced{104, 1}, push{108, 1}, fin{111, 1}, checksum{128, 16};
} // namespace tcp

namespace udp {
inline constexpr u8 protocol = 17;
inline constexpr std::size_t size = 8;
inline constexpr Field length{32, 16}, checksum{48, 16};
} // namespace udp

struct Frame {
    Bytes bytes;                  // without the FCS; for a QP's packet, only the headers before it
    std::optional<Packet> packet; // RoCE
    u32 local_domain = 0;         // the sender's transport domain, if it never left the function

    static Frame of(Packet packet);

    std::size_t octets() const { return bytes.size() + (packet ? packet->transport_octets() : 0); }
    Bytes serialise() const;
};

// Where a frame's headers lie. One that is cut short counts as absent.
struct Headers {
    explicit Headers(View frame);

    bool is_multicast() const { return is_group_address(destination); }
    u16 vlan() const { return tag & ethernet::vlan_id_bits; }

    u64 destination, source;
    u16 tag_type = 0, tag = 0; // the first
    u16 type;
    u8 ip_version = 0, protocol = 0;
    bool is_fragment = false;
    std::size_t network = ethernet::header_size;
    std::size_t transport = 0; // of TCP or UDP
    std::size_t end = 0;       // of the IP packet
};

// The one's complement sum, not yet inverted.
u16 internet_sum(View bytes, u64 start = 0);
// Each gives 0xffff if its checksum is right.
u16 network_sum(View frame, const Headers& headers);
u16 transport_sum(View frame, const Headers& headers);

// What a datagram's receiver finds before the payload. IPv4's header takes the last 20 bytes.
Grh network_header(const Packet& packet);

} // namespace sim
