// SPDX-License-Identifier: GPL-2.0
// Ethernet: cables, and switches that learn where each address is.
#include "fabric/fabric.h"

namespace sim {
namespace {

constexpr std::size_t max_stations = 1 << 16;

} // namespace

void Fabric::send(Port& from, Frame frame) {
    if (!from.link_up()) {
        ++from.counters[Counter::xmit_discards];
        return;
    }
    const u64 octets = frame.octets() + ethernet::fcs_size;
    const bool is_multicast = is_group_address(get(frame.bytes, ethernet::destination));
    from.counters.count_sent(octets, is_multicast);
    from.peer->counters.count_received(octets, is_multicast);
    if (frame_tap_)
        frame_tap_(frame);
    frames_.emplace_back(from.peer, std::move(frame));
}

void Fabric::bridge(Port& entry, const Frame& frame) {
    auto& stations = entry.node->switching->stations;
    const Headers headers{frame.bytes};
    if (stations.size() == max_stations)
        stations.clear();
    if (!is_group_address(headers.source))
        stations[{headers.vlan(), headers.source}] = &entry;

    const auto known = stations.find({headers.vlan(), headers.destination});
    const Port* only =
        known != stations.end() && known->second->link_up() ? known->second : nullptr;
    for (Port& out : entry.node->ports)
        if (&out != &entry && out.peer && out.link_up() && (!only || &out == only))
            send(out, frame);
}

} // namespace sim
