// SPDX-License-Identifier: GPL-2.0
#include "fabric/frame.h"

namespace sim {
namespace {

constexpr u16 roce_port = 4791;

void append(Bytes& bytes, std::size_t size, u64 value) {
    bytes.resize(bytes.size() + size);
    set(Span{bytes}.last(size), {0, 8 * size}, value);
}

} // namespace

Headers::Headers(View frame)
    : destination{get(frame, ethernet::destination)}, source{get(frame, ethernet::source)},
      type(get(frame, ethernet::type)) {
    while ((type == ethernet::customer_tag || type == ethernet::service_tag) &&
           frame.size() >= network + ethernet::tag_size) {
        if (!tag_type) {
            tag_type = type;
            tag = get(frame, {8 * network, 16});
        }
        type = get(frame, {8 * network + 16, 16});
        network += ethernet::tag_size;
    }
    const View ip = frame.subspan(network);
    std::size_t size = 0;
    if (type == ethernet::ipv4 && ip.size() >= ipv4::size) {
        size = 4 * get(ip, ipv4::words);
        if (size < ipv4::size || size > ip.size())
            return;
        ip_version = 4;
        protocol = get(ip, ipv4::protocol);
        is_fragment = get(ip, ipv4::fragment) != 0;
        end = network + std::clamp<u64>(get(ip, ipv4::length), size, ip.size());
    } else if (type == ethernet::ipv6 && ip.size() >= sizeof(Grh)) {
        size = sizeof(Grh);
        ip_version = 6;
        protocol = get(ip, grh::next_header);
        end = network + std::min<u64>(size + get(ip, grh::payload_length), ip.size());
    }
    if ((protocol == tcp::protocol || protocol == udp::protocol) && !is_fragment &&
        ip.size() >= size + (protocol == tcp::protocol ? tcp::size : udp::size))
        transport = network + size;
}

u16 internet_sum(View bytes, u64 start) {
    for (std::size_t i = 0; i < bytes.size(); ++i)
        start += u64{bytes[i]} << (i % 2 ? 0 : 8);
    while (start >> 16)
        start = (start & 0xffff) + (start >> 16);
    return start;
}

u16 network_sum(View frame, const Headers& headers) {
    const View ip = frame.subspan(headers.network);
    return headers.ip_version == 4 ? internet_sum(ip.first(4 * get(ip, ipv4::words))) : 0xffff;
}

u16 transport_sum(View frame, const Headers& headers) {
    const View data = frame.subspan(headers.transport, headers.end - headers.transport);
    const Field addresses =
        headers.ip_version == 4 ? Field{ipv4::source.offset, 64} : Field{grh::source.offset, 256};
    return internet_sum(data, internet_sum(view(frame.subspan(headers.network), addresses),
                                           headers.protocol + data.size()));
}

Grh network_header(const Packet& packet) {
    Grh header = *packet.grh;
    if (!packet.roce || packet.roce->version == RoceRoute::v1)
        return header;
    const std::size_t payload = udp::size + packet.transport_octets();
    if (packet.roce->version == RoceRoute::over_ipv6) {
        set(header, grh::next_header, udp::protocol);
        set(header, grh::payload_length, payload);
        return header;
    }
    header = {};
    const Span ip = Span{header}.last(ipv4::size);
    set(ip, ipv4::version, 4);
    set(ip, ipv4::words, ipv4::size / 4);
    set(ip, ipv4::service, get(*packet.grh, grh::traffic_class));
    set(ip, ipv4::length, ipv4::size + payload);
    set(ip, ipv4::dont_fragment, 1);
    set(ip, ipv4::ttl, get(*packet.grh, grh::hop_limit));
    set(ip, ipv4::protocol, udp::protocol);
    copy(edit(ip, ipv4::source), view(*packet.grh, grh::source).last(4));
    copy(edit(ip, ipv4::destination), view(*packet.grh, grh::destination).last(4));
    set(ip, ipv4::checksum, ~internet_sum(ip));
    return header;
}

Frame Frame::of(Packet packet) {
    constexpr u16 types[] = {ethernet::roce_v1, ethernet::ipv6, ethernet::ipv4};
    const RoceRoute& route = *packet.roce;
    Bytes bytes;
    append(bytes, 6, route.destination);
    append(bytes, 6, route.source);
    if (route.tag)
        append(bytes, ethernet::tag_size, u32{ethernet::customer_tag} << 16 | *route.tag);
    append(bytes, 2, types[route.version]);
    const Grh header = network_header(packet);
    bytes.insert(bytes.end(),
                 header.end() - (route.version == RoceRoute::over_ipv4 ? ipv4::size : sizeof(Grh)),
                 header.end());
    if (route.version != RoceRoute::v1) {
        append(bytes, 4, u32{route.udp_port} << 16 | roce_port);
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
