// SPDX-License-Identifier: GPL-2.0
#include "fabric/frame.h"

namespace sim {
namespace {

void append(Bytes& bytes, std::size_t size, u64 value) {
    bytes.resize(bytes.size() + size);
    set(Span{bytes}.last(size), {0, 8 * size}, value);
}

} // namespace

Headers::Headers(View frame)
    : dmac{get(frame, ethernet::dmac)}, smac{get(frame, ethernet::smac)},
      ethertype(get(frame, ethernet::ethertype)) {
    while ((ethertype == ethernet::tpid_8021q || ethertype == ethernet::tpid_8021ad) &&
           frame.size() >= l3_offset + ethernet::vlan_header_size) {
        if (!vlan_tpid) {
            vlan_tpid = ethertype;
            vlan_tci = get(frame, {8 * l3_offset, 16});
        }
        ethertype = get(frame, {8 * l3_offset + 16, 16});
        l3_offset += ethernet::vlan_header_size;
    }
    const View ip = frame.subspan(l3_offset);
    std::size_t size = 0;
    if (ethertype == ethernet::ipv4 && ip.size() >= ipv4::size) {
        size = 4 * get(ip, ipv4::ihl);
        if (size < ipv4::size || size > ip.size())
            return;
        ip_version = 4;
        protocol = get(ip, ipv4::protocol);
        is_fragment = get(ip, ipv4::fragment) != 0;
        l3_end = l3_offset + std::clamp<u64>(get(ip, ipv4::total_length), size, ip.size());
    } else if (ethertype == ethernet::ipv6 && ip.size() >= sizeof(Grh)) {
        size = sizeof(Grh);
        ip_version = 6;
        protocol = get(ip, grh::next_header);
        l3_end = l3_offset + std::min<u64>(size + get(ip, grh::payload_length), ip.size());
    }
    if ((protocol == tcp::protocol || protocol == udp::protocol) && !is_fragment &&
        ip.size() >= size + (protocol == tcp::protocol ? tcp::size : udp::size))
        l4_offset = l3_offset + size;
}

u16 internet_sum(View bytes, u64 start) {
    for (std::size_t i = 0; i < bytes.size(); ++i)
        start += u64{bytes[i]} << (i % 2 ? 0 : 8);
    while (start >> 16)
        start = (start & 0xffff) + (start >> 16);
    return start;
}

u16 l3_sum(View frame, const Headers& headers) {
    const View ip = frame.subspan(headers.l3_offset);
    return headers.ip_version == 4 ? internet_sum(ip.first(4 * get(ip, ipv4::ihl))) : 0xffff;
}

u16 l4_sum(View frame, const Headers& headers) {
    const View data = frame.subspan(headers.l4_offset, headers.l3_end - headers.l4_offset);
    const Field addresses =
        headers.ip_version == 4 ? Field{ipv4::saddr.offset, 64} : Field{grh::sgid.offset, 256};
    return internet_sum(data, internet_sum(view(frame.subspan(headers.l3_offset), addresses),
                                           headers.protocol + data.size()));
}

Grh network_header(const Packet& packet) {
    Grh header = *packet.grh;
    if (!packet.roce || packet.roce->version == RoceRoute::v1)
        return header;
    const std::size_t payload = udp::size + packet.transport_octets();
    if (packet.roce->version == RoceRoute::v2_ipv6) {
        set(header, grh::next_header, udp::protocol);
        set(header, grh::payload_length, payload);
        return header;
    }
    header = {};
    const Span ip = Span{header}.last(ipv4::size);
    set(ip, ipv4::version, 4);
    set(ip, ipv4::ihl, ipv4::size / 4);
    set(ip, ipv4::tos, get(*packet.grh, grh::traffic_class));
    set(ip, ipv4::total_length, ipv4::size + payload);
    set(ip, ipv4::dont_fragment, 1);
    set(ip, ipv4::ttl, get(*packet.grh, grh::hop_limit));
    set(ip, ipv4::protocol, udp::protocol);
    copy(edit(ip, ipv4::saddr), view(*packet.grh, grh::sgid).last(4));
    copy(edit(ip, ipv4::daddr), view(*packet.grh, grh::dgid).last(4));
    set(ip, ipv4::checksum, ~internet_sum(ip));
    return header;
}

Frame Frame::of(Packet packet) {
    constexpr u16 ethertypes[] = {ethernet::roce_v1, ethernet::ipv6, ethernet::ipv4};
    const RoceRoute& route = *packet.roce;
    Bytes bytes;
    append(bytes, 6, route.dmac);
    append(bytes, 6, route.smac);
    if (route.vlan_tci)
        append(bytes, ethernet::vlan_header_size,
               u32{ethernet::tpid_8021q} << 16 | *route.vlan_tci);
    append(bytes, 2, ethertypes[route.version]);
    const Grh header = network_header(packet);
    bytes.insert(bytes.end(),
                 header.end() - (route.version == RoceRoute::v2_ipv4 ? ipv4::size : sizeof(Grh)),
                 header.end());
    if (route.version != RoceRoute::v1) {
        append(bytes, 4, u32{route.udp_sport} << 16 | udp::roce_v2_dport);
        append(bytes, 4, (udp::size + packet.transport_octets()) << 16);
    }
    return {std::move(bytes), std::move(packet)};
}

Bytes Frame::serialise() const {
    Bytes wire = bytes;
    wire.resize(octets());
    if (packet)
        packet->write_transport(Span{wire}.subspan(bytes.size()));
    return wire;
}

} // namespace sim
