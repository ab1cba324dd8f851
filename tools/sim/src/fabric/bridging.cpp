// SPDX-License-Identifier: GPL-2.0
// Ethernet: cables, and switches that learn where each address is.
#include "fabric/fabric.h"

namespace sim {
namespace {

constexpr std::size_t max_fdb_entries = 1 << 16;

} // namespace

void Fabric::send(Port& from, Frame frame) {
    if (!from.link_up()) {
        ++from.counters[Counter::xmit_discards];
        return;
    }
    const u64 octets = frame.octets() + ethernet::fcs_size;
    const bool is_multicast = is_multicast_mac(get(frame.bytes, ethernet::dmac));
    from.counters.count_sent(octets, is_multicast);
    from.peer->counters.count_received(octets, is_multicast);
    if (frame_tap_)
        frame_tap_(frame);
    frames_.emplace_back(from.peer, Frame{std::move(frame.bytes), std::move(frame.packet)});
}

void Fabric::bridge(Port& ingress, const Frame& frame) {
    auto& fdb = ingress.node->switching->fdb;
    const Headers headers{frame.bytes};
    if (fdb.size() == max_fdb_entries)
        fdb.clear();
    if (!is_multicast_mac(headers.smac))
        fdb[{headers.vlan(), headers.smac}] = &ingress;

    const auto known = fdb.find({headers.vlan(), headers.dmac});
    const Port* only = known != fdb.end() && known->second->link_up() ? known->second : nullptr;
    for (Port& out : ingress.node->ports)
        if (&out != &ingress && out.peer && out.link_up() && (!only || &out == only))
            send(out, frame);
}

} // namespace sim
