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

Vport& Vport::named_by(const Command& command) {
    if (!command.get(IFC(query_nic_vport_context_in, other_vport)))
        return *this;
    REQUIRE_CAPABILITY(vhca, true, vport_group_manager);
    const u64 wanted = command.get(IFC(query_nic_vport_context_in, vport_number));
    // The number comes from an administrator, so a wrong one breaks no rule.
    if (wanted >= port.vports.size())
        throw Refusal{Status::bad_parameter};
    return *port.vports[wanted];
}

void Vport::reset() {
    roce_en = disable_uc_local_lb = disable_mc_local_lb = passes_reg_c_0 = false;
    mtu = PhysicalPort::default_mtu;
    rx_filter = {.is_watched = is_vf() && rx_filter.is_watched};
    roce_addresses.clear();
    l2_table.clear();
    rdma_traffic = eth_traffic = {};
    vf_capability_mask = port.settings()[port_info::capability_mask] & ~port_info::is_sm;
    vf_description = port.node.spec.description;
    if (is_vf())
        return;
    port.mtu = mtu;
    if (is_lag_master())
        card.lag.reset();
}

// The MAC address is the GUID without its middle two bytes, and with the multicast bit clear.
u64 Vport::permanent_address() const {
    const u64 guid = port.node.spec.guid;
    return is_vf() ? vf.mac : (guid >> 40 << 24 | (guid & 0xffffff)) & ~(u64{1} << 40);
}

u64 Vport::guid(std::size_t gid_index) const {
    if (is_vf())
        return gid_index == 0 ? vf.port_guid : 0;
    return gid_index < PortSettings::guids ? port.settings().guid[gid_index] : 0;
}

u32 Vport::capability_mask() const {
    return is_vf() ? vf_capability_mask : port.settings()[port_info::capability_mask];
}

void Vport::set_capability_mask(u32 mask) {
    if (is_vf())
        vf_capability_mask = mask;
    else
        port.set_capability_mask(mask);
}

PortState Vport::state() const {
    if (!is_vf() || vf.state == VfSettings::State::follow)
        return port.settings().state;
    return vf.state == VfSettings::State::up ? PortState::active : PortState::down;
}

void Vport::set_vf_state(VfSettings::State wanted) {
    require(wanted <= VfSettings::State::follow, rule::bad_field, "a vport has no state {}",
            std::to_underlying(wanted));
    const PortState before = state();
    vf.state = wanted;
    if (state() != before)
        notify(state() == PortState::active ? PortEvent::active : PortEvent::down);
}

void Vport::notify(PortEvent event, u8 port_num) const {
    Eqe entry{};
    set(entry, eqe::type, eqe::port_change);
    set(entry, eqe::sub_type, static_cast<u8>(event));
    set(entry, eqe::port, port_num);
    raise(entry);
}

void Vport::send(Frame frame, std::optional<u8> affinity) const {
    if (port.has_vfs()) {
        frame.is_leaving = true;
        loop_back(std::move(frame));
        return;
    }
    const PhysicalPort& egress =
        card.lag && affinity && is_lag_master()
            ? card.physical[card.lag->tx_remap_affinity[*affinity == 2] - 1]
            : port;
    vhca.fabric.send(egress.plane(0), std::move(frame));
}

void Vport::loop_back(Frame frame) const {
    frame.source_port = number();
    vhca.fabric.loop_back(port.plane(0), std::move(frame));
}

void Vport::send_roce(Packet packet, u8 affinity) {
    if (!roce_en)
        return;
    const bool is_multicast = packet.is_multicast();
    const bool is_loopback = has_local_lb(is_multicast) && is_destination_of(packet);
    Frame frame = Frame::of(std::move(packet));
    rdma_traffic.count_sent(frame.octets(), is_multicast);
    sniff_sent(frame);
    if (is_loopback)
        loop_back(std::move(frame));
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
