// SPDX-License-Identifier: GPL-2.0
#include "nic/eth_wqe.h"

#include "base/rules.h"
#include "fw/wqe.h"

namespace sim {
namespace {

// The Ethernet segment, which follows the control segment.
namespace eth_seg {
constexpr Field l4_csum{32, 1}, l3_csum{33, 1}, inner_csums{34, 2}, mss{48, 16},
    insert_flags{96, 6}, inline_hdr_size{102, 10};
constexpr std::size_t inline_hdr_start = 14;
} // namespace eth_seg

void fill_checksums(Span frame, bool l3_csum, bool l4_csum) {
    const Headers headers{frame};
    if (l3_csum && headers.ip_version == 4) {
        const Span ip = frame.subspan(headers.l3_offset);
        set(ip, ipv4::checksum, 0);
        set(ip, ipv4::checksum, ~l3_sum(frame, headers));
    }
    if (!l4_csum || !headers.l4_offset || headers.l3_end < headers.l4_offset)
        return;
    const bool is_udp = headers.protocol == udp::protocol;
    const Field field = is_udp ? udp::checksum : tcp::checksum;
    set(frame.subspan(headers.l4_offset), field, 0);
    const u16 sum = ~l4_sum(frame, headers);
    set(frame.subspan(headers.l4_offset), field, sum == 0 && is_udp ? 0xffff : sum);
}

// Each part of an LSO starts with a copy of the headers. This fits them to the part's payload,
// which starts at `offset` in the whole.
void adjust_lso_part(Span part, const Headers& headers, std::size_t index, std::size_t offset,
                     bool is_last) {
    const Span ip = part.subspan(headers.l3_offset), transport = part.subspan(headers.l4_offset);
    if (headers.ip_version == 4) {
        set(ip, ipv4::total_length, ip.size());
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
        set(transport, tcp::cwr, 0);
    if (!is_last) {
        set(transport, tcp::psh, 0);
        set(transport, tcp::fin, 0);
    }
}

} // namespace

EthWqe::EthWqe(View bytes) {
    const u8 opcode = get(bytes, wqe::opcode);
    require((opcode == wqe::send || opcode == wqe::lso) && bytes.size() >= 2 * wqe::ds_size,
            rule::work_request, "opcode {:#x} with {} bytes is no frame", opcode, bytes.size());
    const View eseg = bytes.subspan(wqe::ds_size);
    require(!get(eseg, eth_seg::insert_flags) && !get(eseg, eth_seg::inner_csums),
            rule::unmodelled_feature, "tag insertion, trailers and tunnel offloads");
    const std::size_t size = get(eseg, eth_seg::inline_hdr_size);
    const std::size_t used =
        (eth_seg::inline_hdr_start + size + wqe::ds_size - 1) / wqe::ds_size * wqe::ds_size;
    require(used <= eseg.size(), rule::work_request, "inline headers run past their request");
    l3_csum = get(eseg, eth_seg::l3_csum);
    l4_csum = get(eseg, eth_seg::l4_csum);
    mss = opcode == wqe::lso ? get(eseg, eth_seg::mss) : 0;
    inline_headers = eseg.subspan(eth_seg::inline_hdr_start, size);
    data_segments = eseg.subspan(used);
}

std::vector<Bytes> EthWqe::to_frames(Bytes frame) const {
    require(frame.size() >= ethernet::header_size, rule::work_request, "a frame of {} bytes",
            frame.size());
    std::vector<Bytes> frames;
    if (mss == 0) {
        frames.push_back(std::move(frame));
    } else {
        const std::size_t start = inline_headers.size();
        require(start >= ethernet::header_size && Headers{inline_headers}.l4_offset,
                rule::work_request, "a large send needs its TCP or UDP headers inline");
        const Headers headers{inline_headers};
        for (std::size_t at = start; at < frame.size(); at += mss) {
            const std::size_t end = std::min(at + mss, frame.size());
            Bytes& part = frames.emplace_back(owned(inline_headers));
            part.insert(part.end(), frame.begin() + at, frame.begin() + end);
            adjust_lso_part(part, headers, frames.size() - 1, at - start, end == frame.size());
        }
    }
    for (Bytes& each : frames) {
        fill_checksums(each, l3_csum, l4_csum);
        each.resize(std::max(each.size(), ethernet::min_size));
    }
    return frames;
}

} // namespace sim
