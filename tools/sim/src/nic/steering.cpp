// SPDX-License-Identifier: GPL-2.0
#include "nic/objects.h"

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

bool matches(const Fte& fte, View outer) {
    for (std::size_t i = 0; i < outer.size(); ++i)
        if ((outer[i] ^ fte.match_value[i]) & fte.group->match_criteria[i])
            return false;
    return true;
}

// This is not the Toeplitz hash. It only keeps the frames of one connection on one RQ.
u32 rss_hash(View frame) {
    const Headers headers{frame};
    if (!headers.ip_version)
        return 0;
    const View ip = frame.subspan(headers.l3_offset);
    const u64 addresses =
        internet_sum(view(ip, headers.ip_version == 4 ? Field{ipv4::saddr.offset, 64}
                                                      : Field{grh::sgid.offset, 256}));
    const u64 ports = headers.l4_offset ? get(frame, {8 * headers.l4_offset, 32}) : 0;
    return (addresses << 32 | ports) * 0x9e37'79b9'7f4a'7c15 >> 32;
}

} // namespace

void Tir::deliver(const Frame& frame, const Bytes& wire, u32 flow_tag) const {
    const bool is_multicast = is_multicast_mac(get(wire, ethernet::dmac));
    if (frame.loopback_tdn == transport_domain->number && !(self_lb_block >> is_multicast & 1))
        return;
    if (inline_rq) {
        inline_rq->receive(wire, flow_tag, 0);
    } else if (!indirect_table->rqs.empty()) {
        const u32 hash = rss_hash(wire);
        indirect_table->rqs[hash % indirect_table->rqs.size()]->receive(wire, flow_tag, hash);
    }
}

void steer(NicObjects& own, const NicObjects& receiver, const Frame& frame) {
    const Bytes wire = frame.serialise();
    const Headers headers{wire};
    const Bytes outer = outer_headers_of(wire, headers);
    if (!frame.loopback_tdn)
        own.vport.eth_traffic.count_received(wire.size(), headers.is_multicast());

    std::vector<const FlowTable*> pending{receiver.root_flow_table.get()};
    std::set<const FlowTable*> seen{nullptr};
    while (!pending.empty()) {
        const FlowTable* table = pending.back();
        pending.pop_back();
        if (!seen.insert(table).second)
            continue;
        const auto hit = std::ranges::find_if(
            table->ftes, [&](const auto& entry) { return matches(entry.second, outer); });
        if (hit == table->ftes.end()) {
            const bool leaves = table->is_lag_demux && &receiver != &own;
            pending.push_back((leaves ? own.root_flow_table : table->miss_table).get());
            continue;
        }
        for (const auto& tir : hit->second.tirs)
            tir->deliver(frame, wire, hit->second.flow_tag);
        for (const auto& next : hit->second.tables)
            pending.push_back(next.get());
    }
}

} // namespace sim
