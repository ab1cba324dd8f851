// SPDX-License-Identifier: GPL-2.0
#include "adapter/hca.h"

#include <set>

namespace sim {
namespace {

#define MATCH(member) IFC(fte_match_set_lyr_2_4, member)

// The frame in the form that entries are matched against.
Bytes key_of(View frame, const Headers& headers) {
    Bytes key(IFC_BYTES(fte_match_set_lyr_2_4));
    set(key, {MATCH(smac_47_16).offset, 48}, headers.source);
    set(key, {MATCH(dmac_47_16).offset, 48}, headers.destination);
    set(key, {MATCH(first_prio).offset, 16}, headers.tag);
    set(key, MATCH(cvlan_tag), headers.tag_type == ethernet::customer_tag);
    set(key, MATCH(svlan_tag), headers.tag_type == ethernet::service_tag);
    set(key, MATCH(ethertype), headers.type);
    if (!headers.ip_version)
        return key;

    const View ip = frame.subspan(headers.network);
    const bool is_4 = headers.ip_version == 4;
    const auto put_address = [&](Field to, View address) {
        copy(edit(key, to).last(address.size()), address);
    };
    set(key, MATCH(ip_version), headers.ip_version);
    set(key, MATCH(ip_protocol), headers.protocol);
    set(key, MATCH(frag), headers.is_fragment);
    set(key, {MATCH(ip_dscp).offset, 8}, get(ip, is_4 ? ipv4::service : grh::traffic_class));
    set(key, MATCH(ttl_hoplimit), get(ip, is_4 ? ipv4::ttl : grh::hop_limit));
    put_address(MATCH(src_ipv4_src_ipv6), view(ip, is_4 ? ipv4::source : grh::source));
    put_address(MATCH(dst_ipv4_dst_ipv6), view(ip, is_4 ? ipv4::destination : grh::destination));
    if (!headers.transport)
        return key;

    const View transport = frame.subspan(headers.transport);
    const bool is_tcp = headers.protocol == tcp::protocol;
    set(key, {(is_tcp ? MATCH(tcp_sport) : MATCH(udp_sport)).offset, 32}, get(transport, {0, 32}));
    set(key, MATCH(tcp_flags), is_tcp ? get(transport, tcp::flags) : 0);
    return key;
}

bool matches(const FlowTable::Entry& entry, View key) {
    for (std::size_t i = 0; i < key.size(); ++i)
        if ((key[i] ^ entry.value[i]) & entry.group->mask[i])
            return false;
    return true;
}

// The frames of one connection stay on one queue.
u32 flow_hash(View frame) {
    const Headers headers{frame};
    if (!headers.ip_version)
        return 0;
    const View ip = frame.subspan(headers.network);
    const u64 addresses =
        internet_sum(view(ip, headers.ip_version == 4 ? Field{ipv4::source.offset, 64}
                                                      : Field{grh::source.offset, 256}));
    const u64 ports = headers.transport ? get(frame, {8 * headers.transport, 32}) : 0;
    return (addresses << 32 | ports) * 0x9e37'79b9'7f4a'7c15 >> 32;
}

} // namespace

void Tir::deliver(const Frame& frame, const Bytes& wire, u32 flow_tag) const {
    const bool is_multicast = is_group_address(get(wire, ethernet::destination));
    if (frame.local_domain == domain->number && !(hears_own_domain >> is_multicast & 1))
        return;
    if (queue) {
        queue->receive(wire, flow_tag, 0);
    } else if (!table->queues.empty()) {
        const u32 hash = flow_hash(wire);
        table->queues[hash % table->queues.size()]->receive(wire, flow_tag, hash);
    }
}

void steer(Hca& hca, const Frame& frame) {
    const Bytes wire = frame.serialise();
    const Headers headers{wire};
    const Bytes key = key_of(wire, headers);
    if (!frame.local_domain)
        hca.nic.other_traffic.count_received(wire.size(), headers.is_multicast());

    Hca& first = frame.local_domain ? hca : receiver_for(hca);
    std::vector<const FlowTable*> pending{first.objects->root_table.get()};
    std::set<const FlowTable*> seen{nullptr};
    while (!pending.empty()) {
        const FlowTable* table = pending.back();
        pending.pop_back();
        if (!seen.insert(table).second)
            continue;
        const auto hit = std::ranges::find_if(
            table->entries, [&](const auto& entry) { return matches(entry.second, key); });
        if (hit == table->entries.end()) {
            const bool leaves = table->splits_lag && &first != &hca;
            pending.push_back((leaves ? hca.objects->root_table : table->next).get());
            continue;
        }
        for (const auto& tir : hit->second.tirs)
            tir->deliver(frame, wire, hit->second.tag);
        for (const auto& next : hit->second.tables)
            pending.push_back(next.get());
    }
}

} // namespace sim
