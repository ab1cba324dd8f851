/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "fabric/payload.h"

#include <array>
#include <optional>

namespace sim {

inline constexpr u16 permissive_lid = 0xffff;
inline constexpr u16 first_multicast_lid = 0xc000;
inline constexpr u16 default_pkey = 0xffff;
inline constexpr u32 gsi_qkey = 0x80010000;
inline constexpr u32 multicast_qp = 0xffffff;

using Grh = std::array<u8, 40>;

namespace grh {
inline constexpr Field version{0, 4}, traffic_class{4, 8}, flow_label{12, 20},
    payload_length{32, 16}, next_header{48, 8}, hop_limit{56, 8}, source_prefix{64, 64},
    source_guid{128, 64}, source{64, 128}, destination{192, 128};
inline constexpr u8 next_header_iba = 0x1b;
} // namespace grh

// The high bits of a packet's opcode.
enum class Transport : u8 { rc = 0x00, uc = 0x20, ud = 0x60, xrc = 0xa0 };

enum class Operation : u8 {
    send,
    write,
    read,
    compare_swap,
    fetch_add,
    read_response,
    acknowledge,
    atomic_response,
};

// What a response says of its request.
namespace answer {
inline constexpr u8 accepted = 0x1f, not_ready = 0x20, out_of_sequence = 0x60,
                    invalid_request = 0x61, access_error = 0x62, operation_error = 0x63;
inline constexpr u8 timer_bits = 0x1f; // of not_ready
} // namespace answer

inline bool is_group_address(u64 mac) { return mac >> 40 & 1; }

// What takes the local route header's place on Ethernet.
struct RoceRoute {
    enum Version : u8 { v1, over_ipv6, over_ipv4 }; // as completions number them

    u64 destination = 0, source = 0;
    std::optional<u16> tag{};
    Version version = v1;
    u16 udp_port = 0;
};

// A packet with its headers unpacked. Each operation uses some of the later fields.
struct Packet {
    u16 slid = 0;
    u16 dlid = 0;
    u8 sl = 0;
    std::optional<Grh> grh;
    std::optional<RoceRoute> roce;
    Transport transport = Transport::ud;
    Operation operation = Operation::send;
    bool first = true;
    bool last = true;
    u16 pkey = default_pkey;
    bool solicited = false;
    bool wants_answer = false;
    u32 dest_qp = 0;
    u32 psn = 0;
    u32 qkey = 0;
    u32 source_qp = 0;
    u32 shared_queue = 0;
    u64 address = 0;
    u32 key = 0;
    u32 length = 0;
    u64 operand = 0; // what to swap in or to add; in a response, what was there
    u64 compare = 0;
    u8 answer = answer::accepted;
    std::optional<u32> immediate;
    std::optional<u32> invalidate;
    Payload payload;
    // Middle packets of one message differ only in PSN and data, so they may travel behind this.
    std::vector<Payload> followers;

    u32 count() const { return 1 + followers.size(); }
    bool is_datagram() const { return transport == Transport::ud; }
    // Subnet management rides VL 15, which needs no active link and no P_Key.
    bool is_smp() const { return is_datagram() && dest_qp == 0; }
    bool is_multicast() const {
        return roce ? is_group_address(roce->destination)
                    : dlid >= first_multicast_lid && dlid != permissive_lid;
    }
    bool is_response() const { return operation >= Operation::read_response; }
    bool is_atomic() const {
        return operation == Operation::compare_swap || operation == Operation::fetch_add;
    }
    // From the transport header to the invariant CRC.
    std::size_t transport_octets() const;
    // From the local route header to the invariant CRC, as port counters count.
    std::size_t octets() const;
    // As on the wire. Both CRCs are zero.
    Bytes serialise() const;
    void write_transport(Span to) const;
};

// Sequence numbers have 24 bits. Negative if `psn` comes before `base`.
inline int psn_distance(u32 psn, u32 base) { return static_cast<int>((psn - base) << 8) >> 8; }

// Even an empty message is one packet.
inline u32 packets_in(u64 size, std::size_t mtu) {
    return std::max<u64>(1, (size + mtu - 1) / mtu);
}

} // namespace sim
