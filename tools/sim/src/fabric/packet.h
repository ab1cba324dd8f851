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
inline constexpr u32 smi_qpn = 0, gsi_qpn = 1, multicast_qpn = 0xffffff;
inline constexpr u32 psn_mask = 0xffffff;
inline constexpr std::size_t atomic_size = 8;

using Grh = std::array<u8, 40>;

namespace grh {
inline constexpr Field version{0, 4}, traffic_class{4, 8}, flow_label{12, 20},
    payload_length{32, 16}, next_header{48, 8}, hop_limit{56, 8}, sgid_prefix{64, 64},
    sgid_guid{128, 64}, sgid{64, 128}, dgid{192, 128}, dgid_guid{256, 64};
inline constexpr u8 next_header_iba = 0x1b;
} // namespace grh

// The high bits of the BTH's opcode. DC has those that the specification leaves to vendors.
enum class Transport : u8 { rc = 0x00, uc = 0x20, ud = 0x60, xrc = 0xa0, dc = 0xc0 };

enum class Operation : u8 {
    send,
    rdma_write,
    rdma_read,
    compare_swap,
    fetch_add,
    rdma_read_response,
    acknowledge,
    atomic_acknowledge,
};

// The syndromes of a response's AETH. Our ACKs carry no credit count.
namespace aeth {
inline constexpr u8 ack = 0x1f, rnr_nak = 0x20, nak_psn_sequence = 0x60, nak_invalid_request = 0x61,
                    nak_remote_access = 0x62, nak_remote_operation = 0x63;
inline constexpr u8 rnr_timer_mask = 0x1f;
} // namespace aeth

inline bool is_multicast_mac(u64 mac) { return mac >> 40 & 1; }

// On Ethernet, these take the place of the LRH.
struct RoceRoute {
    enum Version : u8 { v1, v2_ipv6, v2_ipv4 }; // as a CQE's roce_packet_type numbers them

    u64 dmac = 0, smac = 0;
    std::optional<u16> vlan_tci{};
    Version version = v1;
    u16 udp_sport = 0;
};

// The wire format of DC is not public, so this header is the emulator's own. Each request of an
// initiator is a connection by itself.
struct DcHeader {
    u64 access_key = 0;
    u32 connection = 0;
    u32 first_psn = 0;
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
    bool mig_req = false; // its sender has no armed alternate path
    bool ack_req = false;
    u32 dest_qp = 0;
    u32 psn = 0;
    u32 qkey = 0;
    u32 src_qp = 0;
    u32 xrc_srqn = 0;
    DcHeader dc{};
    u64 va = 0;
    u32 rkey = 0;
    u32 dma_length = 0;
    u64 atomic_data = 0; // what to swap in or to add; in a response, the original remote data
    u64 compare = 0;
    u8 syndrome = aeth::ack;
    std::optional<u32> imm_data;
    std::optional<u32> invalidate_rkey;
    Payload payload;
    // The data of further middle packets of the same message, in pieces of any size. Those packets
    // differ from this one only in PSN and data, so moving them as one saves time.
    std::vector<Payload> followers;

    u32 count() const { return followers.empty() ? 1 : 1 + size_of(followers) / payload.size(); }
    bool is_datagram() const { return transport == Transport::ud; }
    // Subnet management rides VL 15, which needs no active link and no P_Key.
    bool is_smp() const { return is_datagram() && dest_qp == smi_qpn; }
    bool is_multicast() const {
        return roce ? is_multicast_mac(roce->dmac)
                    : dlid >= first_multicast_lid && dlid != permissive_lid;
    }
    bool is_response() const { return operation >= Operation::rdma_read_response; }
    bool is_atomic() const {
        return operation == Operation::compare_swap || operation == Operation::fetch_add;
    }
    // Returns an empty packet that goes back the way that this one came, to `src_qp`.
    Packet reversed() const;

    // Counts from the BTH to the ICRC.
    std::size_t transport_octets() const;
    // Counts from the LRH to the ICRC, as port counters do.
    std::size_t octets() const;
    // Returns the bytes on the wire, with both CRCs zero.
    Bytes serialise() const;
    void write_transport(Span to) const;
};

// PSNs wrap at 24 bits. The result is negative if `psn` comes before `base`.
inline int psn_distance(u32 psn, u32 base) { return static_cast<int>((psn - base) << 8) >> 8; }

// `code` is an MTU as PortInfo and a QP context give it: 1 for 256 bytes, up to 5 for 4096.
inline std::size_t mtu_bytes(u64 code) { return std::size_t{128} << code; }

// Even an empty message is one packet.
inline u32 packets_in(u64 size, std::size_t mtu) {
    return std::max<u64>(1, (size + mtu - 1) / mtu);
}

} // namespace sim
