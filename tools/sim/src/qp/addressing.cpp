// SPDX-License-Identifier: GPL-2.0
// Where a QP's packets go: along its primary path, or where a datagram's address vector says.
#include "qp/objects.h"

namespace sim {
namespace {

#define PATH(member) IFC(qpc, primary_address_path.member)

// A WQE whose Q_Key has this bit asks for the QP's own Q_Key instead.
constexpr u32 controlled_qkey = 0x80000000;

// An address vector and a QP's context hold the same attributes, each at offsets of its own.
struct AddressLayout {
    Field rlid, mlid, sl, grh, src_addr_index, tclass, flow_label, hop_limit, rgid, dest_qp, rmac,
        udp_sport, eth_prio;
};
constexpr AddressLayout in_av{
    av::rlid,      av::mlid, av::sl,  av::grh,  av::src_addr_index, av::tclass,  av::flow_label,
    av::hop_limit, av::rgid, av::dqp, av::rmac, av::udp_sport,      av::eth_prio};
constexpr AddressLayout in_qpc{PATH(rlid),
                               PATH(mlid),
                               PATH(sl),
                               PATH(grh),
                               PATH(src_addr_index),
                               PATH(tclass),
                               PATH(flow_label),
                               PATH(hop_limit),
                               PATH(rgid_rip),
                               IFC(qpc, remote_qpn),
                               {PATH(rmac_47_32).offset, 48},
                               PATH(udp_sport),
                               PATH(eth_prio)};

// The caller fills in the SGID.
Grh make_grh(View address, const AddressLayout& layout) {
    Grh header{};
    set(header, grh::version, 6);
    set(header, grh::traffic_class, get(address, layout.tclass));
    set(header, grh::flow_label, get(address, layout.flow_label));
    set(header, grh::next_header, grh::next_header_iba);
    set(header, grh::hop_limit, get(address, layout.hop_limit));
    copy(edit(header, grh::dgid), view(address, layout.rgid));
    return header;
}

// Without a `roce_address`, a RoCE packet takes its source from the vport's table as it is now.
Packet addressed_packet(const Vport& vport, View address, const AddressLayout& layout,
                        View roce_address = {}) {
    Packet packet{.dest_qp = static_cast<u32>(get(address, layout.dest_qp))};
    const u64 gid_index = get(address, layout.src_addr_index);
    if (vport.vhca.is_ethernet()) {
        packet.grh = make_grh(address, layout);
        set_roce_route(roce_address.empty() ? vport.roce_address(gid_index) : roce_address,
                       {.dmac = get(address, layout.rmac),
                        .udp_sport = static_cast<u16>(get(address, layout.udp_sport))},
                       get(address, layout.eth_prio), packet);
        return packet;
    }
    const PortSettings& settings = vport.port.settings();
    packet.dlid = get(address, layout.rlid);
    packet.slid = packet.dlid == permissive_lid
                      ? packet.dlid
                      : settings.lid() | settings.path_bits(get(address, layout.mlid));
    packet.sl = get(address, layout.sl);
    if (!get(address, layout.grh))
        return packet;
    require(gid_index < PortSettings::guids, rule::work_request, "there is no GID {}", gid_index);
    packet.grh = make_grh(address, layout);
    set(*packet.grh, grh::sgid_prefix, settings[port_info::gid_prefix]);
    set(*packet.grh, grh::sgid_guid, vport.guid(gid_index));
    return packet;
}

} // namespace

u16 Qp::pkey() const {
    return type_ == Type::qp0 ? default_pkey
                              : objects_.vport.port.settings().pkey((*this)[PATH(pkey_index)]);
}

// QP1 belongs to every partition of its port.
bool Qp::accepts_pkey(u16 other) const {
    if (type_ == Type::qp1)
        return objects_.vport.port.settings().pkey_matching(other).has_value();
    return type_ == Type::qp0 || pkeys_match(pkey(), other);
}

Packet Qp::packet_to_peer() const {
    Packet packet = addressed_packet(objects_.vport, qpc_, in_qpc, roce_address_);
    packet.mig_req = (*this)[IFC(qpc, pm_state)] == MLX5_QPC_PM_STATE_MIGRATED;
    packet.transport = transport();
    packet.pkey = pkey();
    return packet;
}

Packet Qp::reply_to(const Packet& request) const {
    Packet packet = request.reversed();
    packet.pkey = pkey();
    return packet;
}

Packet Qp::packet_to(View av) const {
    require(get(av, av::is_extended) || !vhca_.is_ethernet(), rule::work_request,
            "RoCE needs a whole address vector");
    Packet packet = addressed_packet(objects_.vport, av, in_av);
    packet.transport = transport();
    packet.pkey = pkey();
    const u32 qkey = get(av, av::qkey);
    packet.qkey = qkey & controlled_qkey ? (*this)[IFC(qpc, q_key)] : qkey;
    packet.dc.access_key = get(av, av::dc_key);
    const u32 deth_sqpn = (*this)[IFC(qpc, deth_sqpn)];
    packet.src_qp = type_ == Type::qp0   ? smi_qpn
                    : type_ == Type::qp1 ? gsi_qpn
                    : deth_sqpn          ? deth_sqpn
                                         : qpn_;
    return packet;
}

void Qp::transmit(Packet&& packet) const {
    const PhysicalPort& port = objects_.vport.port;
    if (packet.grh)
        sim::set(*packet.grh, grh::payload_length, packet.transport_octets());
    require(type_ != Type::qp0 || vhca_.allows_smps(), rule::no_smi,
            "QP0 sent through a port without SMI");
    // Only a QP0 may send to a QP0, and it may send to nothing else.
    if (packet.is_smp() != (type_ == Type::qp0))
        return;
    // No switch sends a multicast packet back, so the adapter serves its own members itself.
    if (packet.is_multicast()) {
        const u32 blocked = (*this)[IFC(qpc, block_lb_mc)] ? qpn_ : multicast_qpn;
        vhca_.fabric.after_delivery([&objects = objects_, &port, packet, blocked] {
            objects.deliver_to_mcg(port.data_link(), packet, blocked);
        });
    }
    Vport& vport = objects_.vport;
    if (packet.roce) {
        vport.send_roce(std::move(packet), (*this)[IFC(qpc, lag_tx_port_affinity)]);
    } else if (!vhca_.is_ethernet() && vport.is_open()) {
        Port& link = type_ == Type::qp0 ? port.plane(plane_index()) : port.link_to(packet.dlid);
        vport.rdma_traffic.count_sent(packet.octets(), packet.is_multicast(), packet.count());
        vhca_.fabric.send(link, std::move(packet));
    }
}

} // namespace sim
