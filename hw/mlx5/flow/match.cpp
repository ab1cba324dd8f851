// SPDX-License-Identifier: GPL-2.0
#include "match.hpp"

namespace planar::mlx5 {
namespace {

#define HEADER(member) IFC(fte_match_set_lyr_2_4, member)

constexpr u32 exact = ~0U;
constexpr u32 dscp_shift = 2;
constexpr u32 vlan_cfi_shift = std::countr_zero(VLAN_CFI_MASK);

// Specifications may overlap, as when both IPv4's and TCP's name the protocol, but not disagree.
class Matcher {
public:
    explicit Matcher(HeaderMatch& match) : match_{match} {}

    template <typename Field> void add(Field field, u32 value, u32 mask) {
        using Headers = LAYOUT(fte_match_set_lyr_2_4);
        const u32 had_mask = Reader<Headers>{match_.criteria}.get(field);
        const u32 had_value = Reader<Headers>{match_.value}.get(field);
        mask &= field.max;
        if ((had_value ^ value) & had_mask & mask)
            disagree(field.name, had_value, value);
        Writer<Headers>{match_.criteria, status}.set(field, had_mask | mask);
        Writer<Headers>{match_.value, status}.set(field, had_value | (value & mask));
    }

    template <typename Field, size_t Size>
    void add(Field field, const u8 (&value)[Size], const u8 (&mask)[Size]) {
        u8* masks = reinterpret_cast<u8*>(match_.criteria) + field.offset / 8;
        u8* values = reinterpret_cast<u8*>(match_.value) + field.offset / 8;
        for (size_t i = 0; i < Size; ++i) {
            if ((values[i] ^ value[i]) & masks[i] & mask[i])
                disagree(field.name, values[i], value[i]);
            masks[i] |= mask[i];
            values[i] |= value[i] & mask[i];
        }
    }

    Result<> status;

private:
    void disagree(const char* field, u32 one, u32 other) {
        if (status)
            status =
                REFUSE(Error::invalid, "a flow wants both %#x and %#x in %s", one, other, field);
    }

    HeaderMatch& match_;
};

void match_eth(Matcher& match, const pmlx_flow_filter& val, const pmlx_flow_filter& mask) {
    match.add(HEADER(dmac_47_16), val.dst_mac, mask.dst_mac);
    match.add(HEADER(smac_47_16), val.src_mac, mask.src_mac);
    match.add(HEADER(ethertype), val.ether_type, mask.ether_type);
    if (mask.vlan_tag == 0)
        return;
    match.add(HEADER(cvlan_tag), true, exact);
    match.add(HEADER(first_vid), val.vlan_tag, mask.vlan_tag);
    match.add(HEADER(first_cfi), val.vlan_tag >> vlan_cfi_shift, mask.vlan_tag >> vlan_cfi_shift);
    match.add(HEADER(first_prio), val.vlan_tag >> VLAN_PRIO_SHIFT,
              mask.vlan_tag >> VLAN_PRIO_SHIFT);
}

u16 ethertype_of(const pmlx_flow_spec& ip) {
    return ip.type == IB_FLOW_SPEC_IPV4 ? ETH_P_IP : ETH_P_IPV6;
}

Result<> match_ip(Matcher& match, const Firmware& fw, const pmlx_flow_spec& spec) {
    const auto& [type, val, mask, tag_id, counters] = spec;
    if (mask.ttl || mask.flags_or_flow_label)
        return REFUSE(Error::unsupported,
                      "a flow cannot match ttl (%#x), flags or flow_label (%#x)", mask.ttl,
                      mask.flags_or_flow_label);
    if (fw.cap(CAP_FLOWTABLE_NIC_RX(ft_field_support.outer_ip_version)))
        match.add(HEADER(ip_version), type == IB_FLOW_SPEC_IPV4 ? 4 : 6, exact);
    else
        match.add(HEADER(ethertype), ethertype_of(spec), exact);
    match.add(HEADER(src_ipv4_src_ipv6), val.src_ip, mask.src_ip);
    match.add(HEADER(dst_ipv4_dst_ipv6), val.dst_ip, mask.dst_ip);
    match.add(HEADER(ip_protocol), val.proto, mask.proto);
    match.add(HEADER(ip_ecn), val.tos, mask.tos);
    match.add(HEADER(ip_dscp), val.tos >> dscp_shift, mask.tos >> dscp_shift);
    return {};
}

void match_tcp_udp(Matcher& match, const pmlx_flow_spec& spec) {
    const auto add = [&](u8 protocol, auto sport, auto dport) {
        match.add(HEADER(ip_protocol), protocol, exact);
        match.add(sport, spec.val.src_port, spec.mask.src_port);
        match.add(dport, spec.val.dst_port, spec.mask.dst_port);
    };
    if (spec.type == IB_FLOW_SPEC_TCP)
        add(IPPROTO_TCP, HEADER(tcp_sport), HEADER(tcp_dport));
    else
        add(IPPROTO_UDP, HEADER(udp_sport), HEADER(udp_dport));
}

bool names_multicast(const pmlx_flow_spec& spec) {
    constexpr u32 ipv4_at = 12, class_d = 0xe;
    return spec.type == IB_FLOW_SPEC_IPV4 ? spec.val.dst_ip[ipv4_at] >> 4 == class_d
                                          : spec.val.dst_mac[0] & spec.mask.dst_mac[0] & 1;
}

} // namespace

pmlx_flow_match FlowRule::match() const {
    const u8 criteria_enable =
        planar_is_zeroed(headers.criteria, HeaderMatch::size) ? 0 : MLX5_MATCH_OUTER_HEADERS;
    return {headers.criteria, headers.value, HeaderMatch::size, criteria_enable, source};
}

Result<> parse_flow_specs(const Firmware& fw, const pmlx_flow_attr& attr, FlowRule& rule) {
    Matcher match{rule.headers};
    u16 ip_ethertype = 0, ethertype = 0, ethertype_mask = 0;
    const void* next = attr.specs;
    for (u32 index = 0; index < attr.num_of_specs; ++index) {
        pmlx_flow_spec spec;
        next = pmlx_unpack_flow_spec(next, &spec);
        rule.is_multicast_only |= index == 0 && names_multicast(spec);
        switch (spec.type) {
        case IB_FLOW_SPEC_ETH:
            match_eth(match, spec.val, spec.mask);
            ethertype = spec.val.ether_type;
            ethertype_mask = spec.mask.ether_type;
            break;
        case IB_FLOW_SPEC_IPV4:
        case IB_FLOW_SPEC_IPV6:
            TRY(match_ip(match, fw, spec));
            ip_ethertype = ethertype_of(spec);
            break;
        case IB_FLOW_SPEC_TCP:
        case IB_FLOW_SPEC_UDP:
            match_tcp_udp(match, spec);
            break;
        case IB_FLOW_SPEC_ACTION_TAG:
            TRY(set_flow_tag(rule.act, spec.tag_id));
            break;
        case IB_FLOW_SPEC_ACTION_DROP:
            rule.act.drop = true;
            break;
        case IB_FLOW_SPEC_ACTION_COUNT:
            if (std::exchange(rule.counters, spec.counters))
                return REFUSE(Error::invalid, "a flow can have only one set of counters");
            break;
        default:
            return REFUSE(Error::unsupported, "flow specification %u has the type %#x", index,
                          spec.type);
        }
    }
    if (ip_ethertype && (ip_ethertype ^ ethertype) & ethertype_mask)
        return REFUSE(Error::invalid, "a flow wants ether_type %#x, and the IP header of %#x",
                      ethertype, ip_ethertype);
    return match.status;
}

HeaderMatch match_multicast(bool multicast) {
    constexpr u32 multicast_bit = 1U << 24; // the lowest of the address's first byte
    HeaderMatch match{};
    Matcher{match}.add(HEADER(dmac_47_16), multicast ? multicast_bit : 0, multicast_bit);
    return match;
}

Result<> set_flow_tag(pmlx_flow_act& act, u32 tag) {
    constexpr u32 max_flow_tag = IFC(flow_context, flow_tag).max;
    if (tag > max_flow_tag)
        return REFUSE(Error::invalid, "tag_id %#x is above %#x", tag, max_flow_tag);
    act.has_tag = true;
    act.flow_tag = tag;
    return {};
}

} // namespace planar::mlx5
