// SPDX-License-Identifier: GPL-2.0
// Where a QP's packets go: along its path, or where a datagram's address vector says.
#include "adapter/hca.h"

namespace sim {
namespace {

#define PATH(member) IFC(qpc, primary_address_path.member)

constexpr u32 use_own_qkey = 0x80000000;

// The same route, as an address vector and as a QP's context hold it.
struct Route {
    Field dlid, path_bits, sl, has_grh, gid_index, traffic_class, flow_label, hop_limit, dgid,
        dest_qp, mac, udp_port, priority;
};
constexpr Route in_vector{wqe::dlid,      wqe::path_bits,     wqe::sl,         wqe::has_grh,
                          wqe::gid_index, wqe::traffic_class, wqe::flow_label, wqe::hop_limit,
                          wqe::dgid,      wqe::dest_qp,       wqe::mac,        wqe::udp_port,
                          wqe::priority};
constexpr Route in_context{PATH(rlid),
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

Grh global_header(View from, const Route& route) {
    Grh header{};
    set(header, grh::version, 6);
    set(header, grh::traffic_class, get(from, route.traffic_class));
    set(header, grh::flow_label, get(from, route.flow_label));
    set(header, grh::next_header, grh::next_header_iba);
    set(header, grh::hop_limit, get(from, route.hop_limit));
    copy(edit(header, grh::destination), view(from, route.dgid));
    return header;
}

Packet routed(const Hca& hca, View from, const Route& route, View kept_source = {}) {
    Packet packet{.dest_qp = static_cast<u32>(get(from, route.dest_qp))};
    const u64 index = get(from, route.gid_index);
    if (hca.is_ethernet()) {
        packet.grh = global_header(from, route);
        route_over_ethernet(kept_source.empty() ? roce_address(hca, index) : kept_source,
                            {.destination = get(from, route.mac),
                             .udp_port = static_cast<u16>(get(from, route.udp_port))},
                            get(from, route.priority), packet);
        return packet;
    }
    const PortSettings& settings = hca.settings();
    const u16 path_bits = get(from, route.path_bits) & ((1U << settings[port_info::lmc]) - 1);
    packet.dlid = get(from, route.dlid);
    packet.slid = packet.dlid == permissive_lid ? packet.dlid : settings.lid() | path_bits;
    packet.sl = get(from, route.sl);
    if (!get(from, route.has_grh))
        return packet;
    require(index < settings.guid.size(), rule::work_request, "there is no GID {}", index);
    packet.grh = global_header(from, route);
    set(*packet.grh, grh::source_prefix, settings[port_info::gid_prefix]);
    set(*packet.grh, grh::source_guid, settings.guid[index]);
    return packet;
}

} // namespace

u16 QueuePair::pkey() const {
    return type_ == Type::qp0 ? default_pkey : hca_.settings().pkey((*this)[PATH(pkey_index)]);
}

Packet QueuePair::packet_to_peer() const {
    Packet packet = routed(hca_, context_, in_context, source_address_);
    packet.transport = transport();
    packet.pkey = pkey();
    return packet;
}

Packet QueuePair::datagram_to(View address_vector) const {
    Packet packet = routed(hca_, address_vector, in_vector);
    packet.transport = transport();
    packet.pkey = pkey();
    const u32 qkey = get(address_vector, wqe::qkey);
    packet.qkey = qkey & use_own_qkey ? (*this)[IFC(qpc, q_key)] : qkey;
    packet.source_qp = type_ == Type::qp0 ? 0 : type_ == Type::qp1 ? 1 : number_;
    return packet;
}

void QueuePair::transmit(Packet&& packet) const {
    if (packet.grh)
        sim::set(*packet.grh, grh::payload_length, packet.transport_octets());
    require(type_ != Type::qp0 || hca_.allows_smps(), rule::no_smi,
            "QP0 sent through a port without SMI");
    // Only subnet management may go to QP0, and it may go nowhere else.
    if (packet.is_smp() != (type_ == Type::qp0))
        return;
    if (packet.is_multicast()) { // no switch sends it back to this port's other members
        const u32 blocked = (*this)[IFC(qpc, block_lb_mc)] ? number_ : multicast_qp;
        hca_.fabric.after_delivery([&hca = hca_, packet, blocked] {
            hca.deliver_to_group(hca.data_port(), packet, blocked);
        });
    }
    if (packet.roce)
        send_over_ethernet(hca_, std::move(packet), (*this)[IFC(qpc, lag_tx_port_affinity)]);
    else if (!hca_.is_ethernet())
        hca_.fabric.send(type_ == Type::qp0 ? hca_.plane(plane()) : hca_.data_port(),
                         std::move(packet));
}

} // namespace sim
