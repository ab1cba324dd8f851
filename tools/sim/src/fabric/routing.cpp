// SPDX-License-Identifier: GPL-2.0
// Where a packet goes next: by LID, by directed route, or to the node's own agents.
#include "fabric/fabric.h"
#include "fabric/pma.h"
#include "fabric/sma.h"

namespace sim {
namespace {

constexpr unsigned max_hops = 2 * smp::max_hops; // ends a loop in the forwarding tables

bool is_mad(const Packet& packet) {
    return packet.is_datagram() && packet.dest_qp <= gsi_qpn && packet.payload.size() == mad::size;
}

bool is_directed(const Packet& packet) {
    return packet.is_smp() && is_mad(packet) &&
           get(packet.payload, mad::mgmt_class) == mad::class_subn_directed_route;
}

bool enforces(const Port& port, const Packet& packet, Field enforcement) {
    return port.node->switching && !packet.is_smp() && (*port.settings)[enforcement];
}

// A switch's port holds its neighbour's P_Key table. It lets out what that neighbour would accept.
bool fails_outbound_enforcement(const Port& port, const Packet& packet) {
    return enforces(port, packet, port_info::enforce_outbound) &&
           !port.settings->pkey_matching(packet.pkey);
}

// It lets in what that neighbour may send, so a limited member cannot pose as a full one.
bool fails_inbound_enforcement(const Port& port, const Packet& packet) {
    return enforces(port, packet, port_info::enforce_inbound) &&
           !port.settings->covers(packet.pkey);
}

bool is_for_sma(const Packet& packet) {
    return packet.is_smp() && mad::is_smp(packet.payload) && mad::is_get_or_set(packet.payload) &&
           get(packet.payload, mad::attr_id) != smp::sm_info;
}

bool is_for_pma(const Port& port, const Packet& packet) {
    return !packet.is_smp() && packet.qkey == gsi_qkey &&
           get(packet.payload, mad::mgmt_class) == mad::class_perf_mgmt &&
           !get(packet.payload, mad::is_response) && !(port.host && port.host->has_pma());
}

// A node without a host has no agent for any other class.
bool is_for_no_agent(const Port& port, const Packet& packet) {
    return !port.host && !packet.is_smp() && packet.qkey == gsi_qkey &&
           mad::is_get_or_set(packet.payload);
}

// An SMP never leaves its plane, so there the LID of a mirror's original can only mean the mirror.
bool is_addressed_to(Port& port, const Packet& packet) {
    const Node* original = port.node->switching ? port.node->original : nullptr;
    return port.end_port().settings->has_lid(packet.dlid) ||
           (packet.is_smp() && (packet.dlid == permissive_lid ||
                                (original && original->ports[0].settings->has_lid(packet.dlid))));
}

// Notes the last hop of a directed request that the node answers itself.
void finish_directed_route(const Port& port, Span smp) {
    const u64 count = get(smp, smp::hop_count);
    if (count > 0 && count <= smp::max_hops && get(smp, smp::hop_pointer) == count)
        set(smp, smp::return_path(count), port.number);
}

void tap_each_packet(const Fabric::Tap& tap, const Port& port, Packet packet) {
    Payload followers;
    for (const Payload& piece : std::exchange(packet.followers, {}))
        followers.append(piece);
    tap(port, packet);
    const std::size_t size = packet.payload.size();
    for (View rest = followers; !rest.empty(); rest = rest.subspan(size)) {
        packet.psn = (packet.psn + 1) & psn_mask;
        packet.payload = owned(rest.first(size));
        tap(port, packet);
    }
}

} // namespace

void Fabric::send(Port& from, Packet&& packet) {
    if (from.node->switching || from.settings->has_lid(packet.dlid))
        in_flight_.emplace_back(&from.end_port(), std::move(packet), 0);
    else
        transmit(from, std::move(packet), 0);
}

void Fabric::run() {
    while (!frames_.empty() || !in_flight_.empty() || !deferred_.empty()) {
        if (!frames_.empty()) {
            const auto [port, frame] = std::move(frames_.front());
            frames_.pop_front();
            if (port->host)
                port->host->receive(*port, frame);
            else
                bridge(*port, frame);
        } else if (in_flight_.empty()) {
            const auto action = std::move(deferred_.front());
            deferred_.pop_front();
            action();
        } else {
            std::swap(in_flight_, arriving_);
            for (Arrival& next : arriving_)
                arrive(std::move(next));
            arriving_.clear();
        }
    }
}

void Fabric::transmit(Port& from, Packet&& packet, unsigned hops) {
    const bool carries_data = from.state() == PortState::active;
    if (!(packet.is_smp() ? from.link_up() : carries_data) || !from.peer || hops >= max_hops) {
        from.counters[Counter::xmit_discards] += packet.count();
        from.counters[hops >= max_hops ? Counter::sw_lifetime_limit_discards
                                       : Counter::inactive_discards] += packet.count();
        return;
    }
    if (fails_outbound_enforcement(from, packet)) {
        from.counters[Counter::xmit_constraint_errors] += packet.count();
        return;
    }
    Port& to = *from.peer;
    const u64 octets = packet.octets();
    from.counters.count_sent(octets, packet.is_multicast(), packet.count());
    to.counters.count_received(octets, packet.is_multicast(), packet.count());
    if (tap_ && (from.host || to.host))
        tap_each_packet(tap_, from.host ? from : to, packet);
    if (fails_inbound_enforcement(to, packet))
        to.counters[Counter::rcv_constraint_errors] += packet.count();
    else if (packet.is_smp() || to.settings->state >= PortState::armed)
        in_flight_.emplace_back(&to, std::move(packet), hops + 1);
}

void Fabric::arrive(Arrival&& arrival) {
    Port& port = *arrival.port;
    const Packet& packet = arrival.packet;
    const bool addressed_here = is_addressed_to(port, packet);
    if (!port.node->switching) {
        if (addressed_here || packet.is_multicast())
            deliver(port, std::move(arrival.packet));
        else
            port.counters[Counter::rcv_errors] += packet.count();
    } else if (!addressed_here) {
        forward(std::move(arrival));
    } else if (is_directed(packet)) {
        follow_directed_route(std::move(arrival));
    } else {
        deliver(port, std::move(arrival.packet));
    }
}

void Fabric::forward(Arrival&& arrival) {
    Node& node = *arrival.port->node;
    const SwitchState& tables = *node.switching;
    u16 dlid = arrival.packet.dlid;
    // No manager makes routes to a mirror, so those to its original serve.
    if (const Node* mirror = node.original ? mirror_with(dlid) : nullptr)
        dlid = mirror->original->ports[0].settings->lid();
    if (const auto group = tables.mft.find(dlid); group != tables.mft.end()) {
        for (Port& out : node.ports)
            if (out.number != 0 && &out != arrival.port && group->second[out.number])
                transmit(out, Packet{arrival.packet}, arrival.hops);
        return;
    }
    const bool known =
        dlid < tables.lft.size() && dlid <= get(tables.info, switch_info::linear_fdb_top);
    Port* out = known ? node.port(tables.lft[dlid]) : nullptr;
    if (out && out->number != 0) {
        transmit(*out, std::move(arrival.packet), arrival.hops);
        return;
    }
    for (const Counter each : {Counter::rcv_switch_relay_errors, Counter::dlid_mapping_errors})
        arrival.port->counters[each] += arrival.packet.count();
}

// A route may begin and end with a part that is routed by LID.
void Fabric::follow_directed_route(Arrival&& arrival) {
    Port& port = *arrival.port;
    Packet& packet = arrival.packet;
    const Span smp = packet.payload.own();
    const u64 count = get(smp, smp::hop_count);
    const u64 pointer = get(smp, smp::hop_pointer);
    const auto step = [&](u64 next, Field path) {
        set(smp, smp::hop_pointer, next);
        packet.slid = packet.dlid = permissive_lid;
        if (Port* out = port.node->port(get(smp, path)); out && out->number != 0)
            transmit(*out, std::move(packet), arrival.hops);
    };
    const auto continue_by_lid = [&](u64 next, Field lid) {
        set(smp, smp::hop_pointer, next);
        packet.slid = port.end_port().settings->lid();
        packet.dlid = get(smp, lid);
        forward(std::move(arrival));
    };
    if (count > smp::max_hops || pointer > count + 1)
        return;
    if (get(smp, smp::direction)) {
        if (pointer >= 2)
            step(pointer - 1, smp::return_path(pointer - 1));
        else if (pointer == 1 && get(smp, smp::dr_slid) != permissive_lid)
            continue_by_lid(0, smp::dr_slid);
        return;
    }
    if (pointer > 0 && pointer <= count)
        set(smp, smp::return_path(pointer), port.number);
    if (pointer < count)
        step(pointer + 1, smp::initial_path(pointer + 1));
    else if (pointer == count && get(smp, smp::dr_dlid) != permissive_lid)
        continue_by_lid(count + 1, smp::dr_dlid);
    else
        deliver(port, std::move(packet));
}

// Firmware answers what it can, with or without a driver. The rest is the host's.
void Fabric::deliver(Port& port, Packet&& packet) {
    PortSettings& settings = *port.end_port().settings;
    const std::optional<u16> own_pkey = settings.pkey_matching(packet.pkey);
    if (!packet.is_smp() && !own_pkey) {
        settings.count_violation(port_info::p_key_violations, packet.count());
    } else if (is_mad(packet) && is_for_sma(packet)) {
        if (is_directed(packet))
            finish_directed_route(port, packet.payload.own());
        if (answer_smp(*this, port, packet.payload.own(), MKey::check, packet.slid))
            send_reply(port, std::move(packet));
    } else if (is_mad(packet) && (is_for_pma(port, packet) || is_for_no_agent(port, packet))) {
        answer_gmp(port, packet.payload.own());
        packet.pkey = *own_pkey;
        send_reply(port, std::move(packet));
    } else if (port.host) {
        port.host->receive(port, packet);
    }
}

void Fabric::send_reply(Port& port, Packet&& reply) {
    const bool by_path = is_directed(reply) && reply.dlid == permissive_lid;
    if (is_directed(reply))
        set(reply.payload.own(), smp::direction, 1);
    std::swap(reply.slid, reply.dlid);
    std::swap(reply.src_qp, reply.dest_qp);
    if (reply.grh)
        std::ranges::swap_ranges(edit(*reply.grh, grh::sgid), edit(*reply.grh, grh::dgid));
    if (by_path)
        transmit(port, std::move(reply), 0);
    else
        send(port, std::move(reply));
}

} // namespace sim
