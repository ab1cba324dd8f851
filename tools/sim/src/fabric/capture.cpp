// SPDX-License-Identifier: GPL-2.0
#include "fabric/capture.h"

#include <bit>
#include <chrono>

namespace sim {
namespace {

constexpr u32 pcap_magic = 0xa1b2c3d4, link_type_erf = 197, snap_length = 65535;
constexpr std::size_t pcap_record_size = 16, erf_header_size = 16;

namespace erf {
constexpr Field time{0, 64}, type{64, 8}, varying_length{77, 1}, interface{78, 2},
    record_length{80, 16}, wire_length{112, 16};
constexpr u8 ethernet = 2, infiniband = 21;
} // namespace erf

Bytes words(std::initializer_list<u64> values) {
    Bytes bytes(4 * values.size());
    for (std::size_t i = 0; const u64 value : values)
        set(bytes, {32 * i++, 32}, value);
    return bytes;
}

} // namespace

Capture::Capture(const std::string& path) : file_{path} {
    constexpr u32 version_2_4 = 0x0002'0004;
    file_.append(words({pcap_magic, version_2_4, 0, 0, snap_length, link_type_erf}));
}

void Capture::add(const Port& port, const Packet& packet) {
    add(erf::infiniband, port.number - 1, packet.serialise(), 0);
}

void Capture::add(const Frame& frame) {
    Bytes wire = frame.serialise();
    wire.resize(wire.size() + ethernet::fcs_size);
    add(erf::ethernet, 0, wire, 2);
}

void Capture::add(u8 type, unsigned interface, View wire, std::size_t padding) {
    using namespace std::chrono;
    constexpr u64 million = 1'000'000;
    const u64 now = duration_cast<microseconds>(system_clock::now().time_since_epoch()).count();
    const u64 size = erf_header_size + padding + wire.size();
    Bytes record = words({now / million, now % million, size, size});
    record.resize(pcap_record_size + size);
    const Span header = Span{record}.subspan(pcap_record_size);
    set(header, erf::time, std::byteswap(now / million << 32 | (now % million << 32) / million));
    set(header, erf::type, type);
    set(header, erf::varying_length, 1);
    set(header, erf::interface, interface);
    set(header, erf::record_length, size);
    set(header, erf::wire_length, wire.size());
    copy(header.subspan(erf_header_size + padding), wire);
    file_.append(record);
}

} // namespace sim
