// SPDX-License-Identifier: GPL-2.0
#include "fabric/packet.h"

#include <utility>

namespace sim {
namespace {

constexpr std::size_t lrh_size = 8, icrc_size = 4, vcrc_size = 2;

namespace lrh {
constexpr Field vl{0, 4}, sl{8, 4}, lnh{14, 2}, dlid{16, 16}, packet_length{37, 11}, slid{48, 16};
constexpr u8 iba_local = 2, iba_global = 3, management_vl = 15;
} // namespace lrh

// The low five bits of the BTH's opcode.
namespace bth {
constexpr u8 send_first = 0x00, rdma_write_first = 0x06, rdma_read_request = 0x0c,
             rdma_read_response_first = 0x0d, acknowledge = 0x11, atomic_acknowledge = 0x12,
             compare_swap = 0x13, fetch_add = 0x14, send_last_with_invalidate = 0x16;
} // namespace bth

std::size_t padding(std::size_t size) { return -size % 4; }

u8 bth_operation(const Packet& packet) {
    // The opcodes of a message come in this order: first, middle, last, last with immediate,
    // only, only with immediate.
    const u8 part =
        packet.last ? (packet.first ? 4 : 2) + packet.imm_data.has_value() : !packet.first;
    switch (packet.operation) {
    case Operation::send:
        return packet.invalidate_rkey ? bth::send_last_with_invalidate + packet.first
                                      : bth::send_first + part;
    case Operation::rdma_write:
        return bth::rdma_write_first + part;
    case Operation::rdma_read:
        return bth::rdma_read_request;
    case Operation::rdma_read_response:
        return bth::rdma_read_response_first + std::min<u8>(part, 3);
    case Operation::acknowledge:
        return bth::acknowledge;
    case Operation::atomic_acknowledge:
        return bth::atomic_acknowledge;
    case Operation::compare_swap:
        return bth::compare_swap;
    case Operation::fetch_add:
        return bth::fetch_add;
    }
    std::unreachable();
}

// Calls `put` with the size in bytes and the value of each part of the transport headers.
template <typename Put> void transport_headers(const Packet& packet, Put put) {
    using enum Operation;
    constexpr u32 qpn_mask = 0xffffff;
    put(1, static_cast<u8>(packet.transport) | bth_operation(packet));
    put(1, packet.solicited << 7 | packet.mig_req << 6 | padding(packet.payload.size()) << 4);
    put(2, packet.pkey);
    put(4, packet.dest_qp & qpn_mask);
    put(4, u32{packet.ack_req} << 31 | (packet.psn & psn_mask));
    if (packet.is_datagram())
        put(8, u64{packet.qkey} << 32 | packet.src_qp);
    if (packet.transport == Transport::xrc && !packet.is_response())
        put(4, packet.xrc_srqn);
    if (packet.transport == Transport::dc && !packet.is_response()) {
        put(8, packet.dc.access_key);
        put(8, u64{packet.src_qp} << 32 | packet.dc.connection);
        put(4, packet.dc.first_psn);
    }
    if (packet.operation == rdma_read || (packet.operation == rdma_write && packet.first)) {
        put(8, packet.va);
        put(8, u64{packet.rkey} << 32 | packet.dma_length);
    } else if (packet.is_atomic()) {
        put(8, packet.va);
        put(4, packet.rkey);
        put(8, packet.atomic_data);
        put(8, packet.compare);
    } else if (packet.is_response() && (packet.first || packet.last)) {
        put(4, u32{packet.syndrome} << 24);
    }
    if (packet.operation == atomic_acknowledge)
        put(8, packet.atomic_data);
    if (packet.imm_data || packet.invalidate_rkey)
        put(4, packet.imm_data ? *packet.imm_data : *packet.invalidate_rkey);
}

} // namespace

Packet Packet::reversed() const {
    Packet back{.slid = dlid,
                .dlid = slid,
                .sl = sl,
                .grh = grh,
                .roce = roce,
                .transport = transport,
                .dest_qp = src_qp};
    if (grh)
        std::ranges::swap_ranges(edit(*back.grh, grh::sgid), edit(*back.grh, grh::dgid));
    if (roce)
        std::swap(back.roce->dmac, back.roce->smac);
    return back;
}

std::size_t Packet::transport_octets() const {
    std::size_t headers = 0;
    transport_headers(*this, [&](std::size_t size, u64) { headers += size; });
    return headers + payload.size() + padding(payload.size()) + icrc_size;
}

std::size_t Packet::octets() const {
    return lrh_size + (grh ? grh->size() : 0) + transport_octets();
}

Bytes Packet::serialise() const {
    Bytes wire(octets() + vcrc_size);
    set(wire, lrh::vl, is_smp() ? lrh::management_vl : 0);
    set(wire, lrh::sl, sl);
    set(wire, lrh::lnh, grh ? lrh::iba_global : lrh::iba_local);
    set(wire, lrh::dlid, dlid);
    set(wire, lrh::packet_length, octets() / 4);
    set(wire, lrh::slid, slid);
    Span rest = Span{wire}.subspan(lrh_size);
    if (grh) {
        copy(rest, *grh);
        rest = rest.subspan(grh->size());
    }
    write_transport(rest);
    return wire;
}

void Packet::write_transport(Span to) const {
    transport_headers(*this, [&](std::size_t size, u64 value) {
        set(to, {0, 8 * size}, value);
        to = to.subspan(size);
    });
    copy(to, payload);
}

} // namespace sim
