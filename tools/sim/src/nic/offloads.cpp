// SPDX-License-Identifier: GPL-2.0
#include "nic/offloads.h"

#include "adapter/entries.h"
#include "base/rules.h"

namespace sim {
namespace {

// The Ethernet segment, which follows the control segment.
constexpr Field transport_checksum{32, 1}, network_checksum{33, 1}, inner_checksums{34, 2},
    mss{48, 16}, extras{96, 6}, inline_size{102, 10};
constexpr std::size_t inline_start = 14;

void fill_checksums(Span frame, bool network, bool transport) {
    const Headers headers{frame};
    if (network && headers.ip_version == 4) {
        const Span ip = frame.subspan(headers.network);
        set(ip, ipv4::checksum, 0);
        set(ip, ipv4::checksum, ~network_sum(frame, headers));
    }
    if (!transport || !headers.transport || headers.end < headers.transport)
        return;
    const bool is_udp = headers.protocol == udp::protocol;
    const Field field = is_udp ? udp::checksum : tcp::checksum;
    set(frame.subspan(headers.transport), field, 0);
    const u16 sum = ~transport_sum(frame, headers);
    set(frame.subspan(headers.transport), field, sum == 0 && is_udp ? 0xffff : sum);
}

// Makes the headers of a large send those of its part that starts at `offset`.
void adjust_part(Span part, const Headers& headers, std::size_t index, std::size_t offset,
                 bool is_last) {
    const Span ip = part.subspan(headers.network), transport = part.subspan(headers.transport);
    if (headers.ip_version == 4) {
        set(ip, ipv4::length, ip.size());
        set(ip, ipv4::id, get(ip, ipv4::id) + index);
    } else {
        set(ip, grh::payload_length, ip.size() - sizeof(Grh));
    }
    if (headers.protocol == udp::protocol) {
        set(transport, udp::length, transport.size());
        return;
    }
    set(transport, tcp::sequence, get(transport, tcp::sequence) + offset);
    if (index > 0)
        set(transport, tcp::window_reduced, 0);
    if (!is_last) {
        set(transport, tcp::push, 0);
        set(transport, tcp::fin, 0);
    }
}

} // namespace

FrameRequest::FrameRequest(View entry) {
    const u8 opcode = get(entry, wqe::opcode);
    require((opcode == wqe::send || opcode == large_send) && entry.size() >= 2 * wqe::segment,
            rule::work_request, "opcode {:#x} with {} bytes is no frame", opcode, entry.size());
    const View segment = entry.subspan(wqe::segment);
    require(!get(segment, extras) && !get(segment, inner_checksums), rule::unmodelled_feature,
            "tag insertion, trailers and tunnel offloads");
    const std::size_t size = get(segment, inline_size);
    const std::size_t used = (inline_start + size + wqe::segment - 1) / wqe::segment * wqe::segment;
    require(used <= segment.size(), rule::work_request, "inline headers run past their request");
    sums_network = get(segment, network_checksum);
    sums_transport = get(segment, transport_checksum);
    segment_size = opcode == large_send ? get(segment, mss) : 0;
    inline_headers = segment.subspan(inline_start, size);
    data_segments = segment.subspan(used);
}

std::vector<Bytes> FrameRequest::finish(Bytes frame) const {
    require(frame.size() >= ethernet::header_size, rule::work_request, "a frame of {} bytes",
            frame.size());
    std::vector<Bytes> frames;
    if (segment_size == 0) {
        frames.push_back(std::move(frame));
    } else {
        const std::size_t start = inline_headers.size();
        require(start >= ethernet::header_size && Headers{inline_headers}.transport,
                rule::work_request, "a large send needs its TCP or UDP headers inline");
        const Headers headers{inline_headers};
        for (std::size_t at = start; at < frame.size(); at += segment_size) {
            const std::size_t end = std::min(at + segment_size, frame.size());
            Bytes& part = frames.emplace_back(owned(inline_headers));
            part.insert(part.end(), frame.begin() + at, frame.begin() + end);
            adjust_part(part, headers, frames.size() - 1, at - start, end == frame.size());
        }
    }
    for (Bytes& each : frames) {
        fill_checksums(each, sums_network, sums_transport);
        each.resize(std::max(each.size(), ethernet::min_size));
    }
    return frames;
}

} // namespace sim
