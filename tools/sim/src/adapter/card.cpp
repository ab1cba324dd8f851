// SPDX-License-Identifier: GPL-2.0
#include "adapter/card.h"

namespace sim {

Function& Card::add_port(const AdapterSpec& spec, Node& node, Bus& bus, Observer& observer) {
    PhysicalPort& port = ports_.physical.emplace_back(PhysicalPort{fabric_, node, spec.planes});
    Function& manager = functions_.emplace_back(spec, ports_, port, bus, observer, layouts_);
    Uplink& uplink = uplinks_.emplace_back(*this, port, manager);
    for (Port& link : port.links()) {
        link.host = &uplink;
        if (!link.peer)
            link.best_rate = spec.rate.of_each(port.links().size());
    }
    return manager;
}

Function& Card::add_vf(const AdapterSpec& spec, Bus& bus, Observer& observer) {
    Function& vf =
        functions_.emplace_back(spec, ports_, ports_.physical.back(), bus, observer, layouts_);
    uplinks_.back().manager().vhca().vfs.push_back(&vf.vhca());
    return *uplinks_.back().manager().vfs().emplace_back(&vf);
}

// The functions share a LID, so only a GRH can name a VF.
void Card::Uplink::receive(Port& plane, const Packet& packet) {
    const auto give_to = [&](Function& function) {
        if (!function.vport().is_open())
            return;
        function.vport().rdma_traffic.count_received(packet.octets(), packet.is_multicast(),
                                                     packet.count());
        function.receive(plane, packet);
    };
    const u64 guid = packet.grh ? get(*packet.grh, grh::dgid_guid) : 0;
    for (Function* vf : manager_.vfs()) {
        if (packet.is_multicast()) {
            give_to(*vf);
        } else if (guid != 0 && guid == vf->vport().guid(0)) {
            give_to(*vf);
            return;
        }
    }
    give_to(manager_);
}

void Card::Uplink::receive(Port& plane, const Frame& frame) {
    const bool is_from_wire = frame.source_port == uplink_vport;
    if (!is_from_wire && !frame.is_leaving) {
        loop_back(frame);
    } else if (!port_.has_vfs()) {
        deliver(manager_, frame);
    } else if (is_from_wire || at(frame.source_port).vport().is_open()) {
        const auto [vports, reg_c_0] = switch_frame(manager_.objects().nic, frame);
        for (const u16 vport : vports) {
            if (vport == uplink_vport)
                card_.fabric_.send(plane, frame);
            else if (at(vport).vport().is_open())
                deliver(at(vport), frame, reg_c_0);
        }
    }
}

// Without local loopback, a send queue's frame only goes out, as a multicast one already has.
void Card::Uplink::loop_back(const Frame& frame) {
    Function& function = at(frame.source_port);
    const bool is_multicast = is_multicast_mac(get(frame.bytes, ethernet::dmac));
    if (!frame.loopback_tdn || function.vport().has_local_lb(is_multicast))
        deliver(function, frame);
    else if (!is_multicast)
        function.vport().send({.bytes = frame.bytes, .source_sqn = frame.source_sqn}, std::nullopt);
}

void Card::Uplink::deliver(Function& function, const Frame& frame, u32 reg_c_0) {
    const std::optional<Lag>& lag = card_.ports_.lag;
    Function& receiver = lag && lag->has_vport_lag ? card_.functions_.front() : function;
    if (frame.octets() + ethernet::fcs_size > port_.mtu) {
        ++port_.plane(0).counters[Counter::rcv_errors];
        return;
    }
    // The sniffer has seen a frame that never left the function, as it was sent.
    if (frame.source_port != function.vport().number())
        sniff(receiver.objects().nic, Direction::received, frame);
    if (!receiver.receive_roce(frame))
        function.steer(frame, frame.loopback_tdn ? function : receiver, reg_c_0);
}

// A VF hears of the link only if it follows it.
void Card::Uplink::notify(PortEvent event) {
    for (const Vport* vport : port_.vports)
        if (!vport->is_vf() || vport->vf.state == VfSettings::State::follow ||
            event > PortEvent::initialized)
            vport->notify(event);
}

bool Card::Uplink::has_pma() const { return manager_.vhca().spec.host_has_pma; }

} // namespace sim
