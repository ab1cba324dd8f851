// SPDX-License-Identifier: GPL-2.0
#include "adapter/hca.h"

namespace sim {
namespace {

#define ADDRESS(member) IFC(roce_addr_layout, member)

constexpr Field address_gid{0, 128}, address_mac{ADDRESS(source_mac_47_32).offset, 48};

RoceRoute::Version version_of(View address) {
    if (get(address, ADDRESS(roce_version)) == 0)
        return RoceRoute::v1;
    return get(address, ADDRESS(roce_l3_type)) ? RoceRoute::over_ipv6 : RoceRoute::over_ipv4;
}

bool owns(const Hca& hca, const Packet& packet) {
    const RoceRoute& route = *packet.roce;
    return std::ranges::any_of(hca.nic.roce_addresses, [&](const auto& entry) {
        const View address = entry.second;
        return get(address, address_mac) == route.destination &&
               version_of(address) == route.version &&
               get(address, ADDRESS(vlan_id)) == (route.tag.value_or(0) & ethernet::vlan_id_bits) &&
               std::ranges::equal(view(address, address_gid), view(*packet.grh, grh::destination));
    });
}

} // namespace

// The GUID without its middle, as on a real card.
u64 permanent_address(const Hca& hca) {
    const u64 guid = hca.node.spec.guid;
    return (guid >> 40 << 24 | (guid & 0xffffff)) & ~(u64{1} << 40);
}

void send_frame(Hca& hca, Frame frame, std::optional<u8> affinity) {
    const auto& lag = hca.nic.lag;
    const bool by_sibling = lag && affinity && lag->ports[*affinity == 2] == 2;
    hca.fabric.send((by_sibling ? *hca.sibling : hca).plane(0), std::move(frame));
}

Hca& receiver_for(Hca& hca) {
    const bool joined = hca.sibling && hca.sibling->nic.lag && hca.sibling->nic.lag->joins_vports;
    return joined ? *hca.sibling : hca;
}

View roce_address(const Hca& hca, u64 index) {
    require(index < Nic::address_table_size, rule::work_request, "there is no GID {}", index);
    const auto found = hca.nic.roce_addresses.find(index);
    return found == hca.nic.roce_addresses.end() ? View{} : found->second;
}

void route_over_ethernet(View address, RoceRoute route, u8 priority, Packet& packet) {
    if (address.empty())
        return;
    route.source = get(address, address_mac);
    route.version = version_of(address);
    if (get(address, ADDRESS(vlan_valid)))
        route.tag = priority << 13 | get(address, ADDRESS(vlan_id));
    copy(edit(*packet.grh, grh::source), view(address, address_gid));
    packet.roce = route;
}

void send_over_ethernet(Hca& hca, Packet packet, u8 affinity) {
    if (!hca.nic.roce_enabled)
        return;
    const bool stays_here = owns(hca, packet), is_multicast = packet.is_multicast();
    Frame frame = Frame::of(std::move(packet));
    hca.nic.roce_traffic.count_sent(frame.octets(), is_multicast);
    if (stays_here)
        hca.fabric.loop_back(hca.plane(0), std::move(frame));
    else
        send_frame(hca, std::move(frame), affinity);
}

bool takes_as_roce(Hca& hca, const Frame& frame) {
    if (!frame.packet || !hca.nic.roce_enabled)
        return false;
    const Packet& packet = *frame.packet;
    if (packet.is_multicast()
            ? !hca.objects->groups.contains(owned(view(*packet.grh, grh::destination)))
            : !owns(hca, packet))
        return false;
    hca.nic.roce_traffic.count_received(frame.octets(), packet.is_multicast());
    return true;
}

} // namespace sim
