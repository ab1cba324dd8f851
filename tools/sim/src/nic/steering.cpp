// SPDX-License-Identifier: GPL-2.0
#include "nic/objects.h"
#include "nic/rss.h"

#include <set>

namespace sim {
namespace {

#define MATCH(member) IFC(fte_match_set_lyr_2_4, member)

// The frame's headers, in the layout that FTEs are matched against.
Bytes outer_headers_of(View frame, const Headers& headers) {
    Bytes outer(IFC_BYTES(fte_match_set_lyr_2_4));
    set(outer, {MATCH(smac_47_16).offset, 48}, headers.smac);
    set(outer, {MATCH(dmac_47_16).offset, 48}, headers.dmac);
    set(outer, {MATCH(first_prio).offset, 16}, headers.vlan_tci);
    set(outer, MATCH(cvlan_tag), headers.vlan_tpid == ethernet::tpid_8021q);
    set(outer, MATCH(svlan_tag), headers.vlan_tpid == ethernet::tpid_8021ad);
    set(outer, MATCH(ethertype), headers.ethertype);
    if (!headers.ip_version)
        return outer;

    const View ip = frame.subspan(headers.l3_offset);
    const bool is_4 = headers.ip_version == 4;
    const auto put_address = [&](Field to, View address) {
        copy(edit(outer, to).last(address.size()), address);
    };
    set(outer, MATCH(ip_version), headers.ip_version);
    set(outer, MATCH(ip_protocol), headers.protocol);
    set(outer, MATCH(frag), headers.is_fragment);
    set(outer, {MATCH(ip_dscp).offset, 8}, get(ip, is_4 ? ipv4::tos : grh::traffic_class));
    set(outer, MATCH(ttl_hoplimit), get(ip, is_4 ? ipv4::ttl : grh::hop_limit));
    put_address(MATCH(src_ipv4_src_ipv6), view(ip, is_4 ? ipv4::saddr : grh::sgid));
    put_address(MATCH(dst_ipv4_dst_ipv6), view(ip, is_4 ? ipv4::daddr : grh::dgid));
    if (!headers.l4_offset)
        return outer;

    const View transport = frame.subspan(headers.l4_offset);
    const bool is_tcp = headers.protocol == tcp::protocol;
    set(outer, {(is_tcp ? MATCH(tcp_sport) : MATCH(udp_sport)).offset, 32},
        get(transport, {0, 32}));
    set(outer, MATCH(tcp_flags), is_tcp ? get(transport, tcp::flags) : 0);
    return outer;
}

// All that an FTE can match, as an fte_match_param.
Bytes match_param_of(const Frame& frame, View wire, u32 reg_c_0) {
    Bytes param = outer_headers_of(wire, Headers{wire});
    param.resize(IFC_BYTES(fte_match_param));
    set(param, IFC(fte_match_param, misc_parameters.source_sqn), frame.source_sqn);
    set(param, IFC(fte_match_param, misc_parameters.source_port), frame.source_port);
    set(param, IFC(fte_match_param, misc_parameters_2.metadata_reg_c_0), reg_c_0);
    return param;
}

bool matches(const Fte& fte, View param) {
    const Bytes& criteria = fte.group->match_criteria;
    for (std::size_t i = 0; i < criteria.size(); ++i)
        if ((param[i] ^ fte.match_value[i]) & criteria[i])
            return false;
    return true;
}

// Returns the FTEs that a frame hits on its way from `root`. A miss in a LAG demux table leads to
// the tables of `after_demux`, if that is given.
std::vector<const Fte*> look_up(const FlowTable* root, View param,
                                const NicObjects* after_demux = nullptr) {
    std::vector<const Fte*> hits;
    std::vector<const FlowTable*> pending{root};
    std::set<const FlowTable*> seen{nullptr};
    while (!pending.empty()) {
        const FlowTable* table = pending.back();
        pending.pop_back();
        if (!seen.insert(table).second)
            continue;
        const auto hit = std::ranges::find_if(
            table->ftes, [&](const auto& entry) { return matches(entry.second, param); });
        if (hit == table->ftes.end()) {
            pending.push_back(table->is_lag_demux && after_demux
                                  ? after_demux->root(FlowTable::Type::nic_rx)
                                  : table->miss_table.get());
            continue;
        }
        hits.push_back(&hit->second);
        for (const auto& next : hit->second.tables)
            pending.push_back(next.get());
    }
    return hits;
}

// Returns the FTEs that a frame hits, once their counters have counted it.
std::vector<const Fte*> count_hits(std::vector<const Fte*> hits, View wire) {
    for (const Fte* hit : hits) {
        for (const auto& counter : hit->counters) {
            ++counter->packets;
            counter->octets += wire.size() + ethernet::fcs_size;
        }
    }
    return hits;
}

} // namespace

void Tir::deliver(const Frame& frame, const Bytes& wire, u32 flow_tag) const {
    const bool is_multicast = is_multicast_mac(get(wire, ethernet::dmac));
    if (frame.loopback_tdn == transport_domain->number && !(self_lb_block >> is_multicast & 1))
        return;
    if (inline_rq) {
        inline_rq->receive(wire, flow_tag, 0);
    } else if (!indirect_table->rqs.empty()) {
        const u32 hash = rss_hash(tirc, wire);
        indirect_table->rqs[hash % indirect_table->rqs.size()]->receive(wire, flow_tag, hash);
    }
}

void steer(NicObjects& own, const NicObjects& receiver, const Frame& frame, u32 reg_c_0) {
    using enum FlowTable::Type;
    const Bytes wire = frame.serialise();
    if (!frame.loopback_tdn)
        own.vport.eth_traffic.count_received(wire.size(),
                                             is_multicast_mac(get(wire, ethernet::dmac)));
    const Bytes param = match_param_of(frame, wire, own.vport.passes_reg_c_0 ? reg_c_0 : 0);
    const auto after_demux = &receiver == &own ? nullptr : &own;
    for (const Fte* hit : count_hits(look_up(receiver.root(nic_rx), param, after_demux), wire))
        for (const auto& tir : hit->tirs)
            tir->deliver(frame, wire, hit->flow_tag);
}

void sniff(const NicObjects& objects, Direction direction, const Frame& frame) {
    using enum FlowTable::Type;
    const FlowTable* root = objects.root(direction == Direction::sent ? sniffer_tx : sniffer_rx);
    if (!root)
        return;
    const Bytes wire = frame.serialise();
    for (const Fte* hit : look_up(root, match_param_of(frame, wire, 0)))
        for (const auto& tir : hit->tirs)
            tir->deliver({}, wire, hit->flow_tag);
}

bool may_leave(const NicObjects& objects, const Frame& frame) {
    const FlowTable* root = objects.root(FlowTable::Type::nic_tx);
    return !root ||
           std::ranges::none_of(
               count_hits(look_up(root, match_param_of(frame, frame.bytes, 0)), frame.bytes),
               &Fte::drops);
}

// What no FTE takes goes out on the wire. Without an FDB, the wire's frames go to the manager.
Switched switch_frame(const NicObjects& manager, const Frame& frame) {
    using enum FlowTable::Type;
    const Bytes wire = frame.serialise();
    Bytes param = match_param_of(frame, wire, 0);
    Switched result;
    for (const Fte* hit : look_up(manager.root(esw_ingress_acl, frame.source_port), param)) {
        if (hit->drops)
            return {};
        if (const auto& action = hit->modify_header)
            result.reg_c_0 = (result.reg_c_0 & ~action->mask) | action->value;
    }
    set(param, IFC(fte_match_param, misc_parameters_2.metadata_reg_c_0), result.reg_c_0);
    bool is_taken = false;
    for (const Fte* hit : look_up(manager.root(fdb), param)) {
        is_taken |= hit->tables.empty();
        result.vports.insert(result.vports.end(), hit->vports.begin(), hit->vports.end());
    }
    const bool is_for_manager = frame.source_port == uplink_vport && !manager.root(fdb);
    if (!is_taken)
        result.vports.push_back(is_for_manager ? 0 : uplink_vport);
    std::erase(result.vports, frame.source_port);
    return result;
}

} // namespace sim
