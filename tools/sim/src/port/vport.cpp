// SPDX-License-Identifier: GPL-2.0
#include "port/vport.h"

namespace sim {
namespace {

#define ADDRESS(member) IFC(roce_addr_layout, member)

constexpr Field source_gid{0, 128}, source_mac{ADDRESS(source_mac_47_32).offset, 48};

RoceRoute::Version version_of(View address) {
    if (get(address, ADDRESS(roce_version)) == 0)
        return RoceRoute::v1;
    return get(address, ADDRESS(roce_l3_type)) ? RoceRoute::v2_ipv6 : RoceRoute::v2_ipv4;
}

} // namespace

void Vport::reset() {
    roce_en = disable_uc_local_lb = disable_mc_local_lb = false;
    mtu = port.mtu = PhysicalPort::default_mtu;
    roce_addresses.clear();
    roce_traffic = eth_traffic = {};
    if (is_lag_master())
        card.lag.reset();
}

// The MAC address is the GUID without its middle two bytes, and with the multicast bit clear.
u64 Vport::permanent_address() const {
    const u64 guid = port.node.spec.guid;
    return (guid >> 40 << 24 | (guid & 0xffffff)) & ~(u64{1} << 40);
}

void Vport::send(Frame frame, std::optional<u8> affinity) const {
    const PhysicalPort& egress =
        card.lag && affinity && is_lag_master()
            ? card.physical[card.lag->tx_remap_affinity[*affinity == 2] - 1]
            : port;
    vhca.fabric.send(egress.plane(0), std::move(frame));
}

void Vport::send_roce(Packet packet, u8 affinity) {
    if (!roce_en)
        return;
    const bool is_multicast = packet.is_multicast();
    const bool is_loopback = has_local_lb(is_multicast) && is_destination_of(packet);
    Frame frame = Frame::of(std::move(packet));
    roce_traffic.count_sent(frame.octets(), is_multicast);
    if (is_loopback)
        vhca.fabric.loop_back(port.plane(0), std::move(frame));
    else
        send(std::move(frame), affinity);
}

View Vport::roce_address(u64 gid_index) const {
    require(gid_index < limit::roce_address_table_size, rule::work_request, "there is no GID {}",
            gid_index);
    const auto found = roce_addresses.find(gid_index);
    return found == roce_addresses.end() ? View{} : found->second;
}

bool Vport::is_destination_of(const Packet& packet) const {
    const RoceRoute& route = *packet.roce;
    return std::ranges::any_of(roce_addresses, [&](const auto& entry) {
        const View address = entry.second;
        return get(address, source_mac) == route.dmac && version_of(address) == route.version &&
               get(address, ADDRESS(vlan_id)) ==
                   (route.vlan_tci.value_or(0) & ethernet::vid_mask) &&
               std::ranges::equal(view(address, source_gid), view(*packet.grh, grh::dgid));
    });
}

void set_roce_route(View source, RoceRoute route, u8 eth_prio, Packet& packet) {
    if (source.empty())
        return;
    route.smac = get(source, source_mac);
    route.version = version_of(source);
    if (get(source, ADDRESS(vlan_valid)))
        route.vlan_tci = eth_prio << ethernet::prio_shift | get(source, ADDRESS(vlan_id));
    copy(edit(*packet.grh, grh::sgid), view(source, source_gid));
    packet.roce = route;
}

} // namespace sim
