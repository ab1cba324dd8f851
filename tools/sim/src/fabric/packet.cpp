// SPDX-License-Identifier: GPL-2.0
#include "fabric/packet.h"

#include <utility>

namespace sim {
namespace {

constexpr std::size_t lrh_size = 8, icrc_size = 4, vcrc_size = 2;

namespace lrh {
constexpr Field vl{0, 4}, sl{8, 4}, next_header{14, 2}, dlid{16, 16}, words{37, 11}, slid{48, 16};
constexpr u8 local = 2, global = 3;
} // namespace lrh

std::size_t padding(std::size_t size) { return -size % 4; }

u8 operation_code(const Packet& packet) {
    // First, middle, last, last with immediate, only, only with immediate.
    const u8 part =
        packet.last ? (packet.first ? 4 : 2) + packet.immediate.has_value() : !packet.first;
    switch (packet.operation) {
    case Operation::send:
        return packet.invalidate ? 0x16 + packet.first : part;
    case Operation::write:
        return 0x06 + part;
    case Operation::read:
        return 0x0c;
    case Operation::read_response:
        return 0x0d + std::min<u8>(part, 3);
    case Operation::acknowledge:
        return 0x11;
    case Operation::atomic_response:
        return 0x12;
    case Operation::compare_swap:
        return 0x13;
    case Operation::fetch_add:
        return 0x14;
    }
    std::unreachable();
}

// Calls `put` with the size in bytes and the value of each part of the transport headers.
template <typename Put> void transport_headers(const Packet& packet, Put put) {
    using enum Operation;
    constexpr u32 low_24 = 0xffffff;
    put(1, static_cast<u8>(packet.transport) | operation_code(packet));
    put(1, packet.solicited << 7 | padding(packet.payload.size()) << 4);
    put(2, packet.pkey);
    put(4, packet.dest_qp & low_24);
    put(4, u32{packet.wants_answer} << 31 | (packet.psn & low_24));
    if (packet.is_datagram())
        put(8, u64{packet.qkey} << 32 | packet.source_qp);
    if (packet.transport == Transport::xrc && !packet.is_response())
        put(4, packet.shared_queue);
    if (packet.operation == read || (packet.operation == write && packet.first)) {
        put(8, packet.address);
        put(8, u64{packet.key} << 32 | packet.length);
    } else if (packet.is_atomic()) {
        put(8, packet.address);
        put(4, packet.key);
        put(8, packet.operand);
        put(8, packet.compare);
    } else if (packet.is_response() && (packet.first || packet.last)) {
        put(4, u32{packet.answer} << 24);
    }
    if (packet.operation == atomic_response)
        put(8, packet.operand);
    if (packet.immediate || packet.invalidate)
        put(4, packet.immediate ? *packet.immediate : *packet.invalidate);
}

} // namespace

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
    set(wire, lrh::vl, is_smp() ? 15 : 0);
    set(wire, lrh::sl, sl);
    set(wire, lrh::next_header, grh ? lrh::global : lrh::local);
    set(wire, lrh::dlid, dlid);
    set(wire, lrh::words, octets() / 4);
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
