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

void Card::Uplink::receive(Port& plane, const Packet& packet) { manager_.receive(plane, packet); }

void Card::Uplink::receive(Port& plane, const Frame& frame) {
    const bool is_multicast = is_multicast_mac(get(frame.bytes, ethernet::dmac));
    // Without local loopback, a send queue's frame only goes out, as a multicast one already has.
    if (frame.loopback_tdn && !manager_.vport().has_local_lb(is_multicast)) {
        if (!is_multicast)
            manager_.vport().send({frame.bytes}, std::nullopt);
        return;
    }
    const std::optional<Lag>& lag = card_.ports_.lag;
    Function& receiver = lag && lag->has_vport_lag ? card_.functions_.front() : manager_;
    if (frame.octets() + ethernet::fcs_size > port_.mtu)
        ++plane.counters[Counter::rcv_errors];
    else if (!receiver.receive_roce(frame))
        manager_.steer(frame, frame.loopback_tdn ? manager_ : receiver);
}

void Card::Uplink::notify(PortEvent event) { manager_.notify(event); }

bool Card::Uplink::has_pma() const { return manager_.vhca().spec.host_has_pma; }

} // namespace sim
