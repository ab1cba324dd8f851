// SPDX-License-Identifier: GPL-2.0
#include "flow_match.hpp"

namespace planar::mlx5 {
namespace {

#define HEADER(member) IFC(fte_match_set_lyr_2_4, member)

constexpr u16 ipv4_type = 0x0800, ipv6_type = 0x86dd;
constexpr u8 tcp_protocol = 6, udp_protocol = 17;
constexpr u32 max_tag = 0xffffff;

// Specifications may overlap, as when both IPv4's and TCP's name the protocol, but not disagree.
class Matcher {
public:
    explicit Matcher(pmlx_flow_match& match) : match_{match} {}

    template <typename Field> void add(Field field, u32 value, u32 mask) {
        using Headers = LAYOUT(fte_match_set_lyr_2_4);
        const u32 had_mask = Reader<Headers>{match_.mask}.get(field);
        const u32 had_value = Reader<Headers>{match_.value}.get(field);
        mask &= field.max;
        if ((had_value ^ value) & had_mask & mask)
            outcome = Error::invalid;
        Writer<Headers>{match_.mask, outcome}.set(field, had_mask | mask);
        Writer<Headers>{match_.value, outcome}.set(field, had_value | (value & mask));
    }

    template <typename Field>
    void add_bytes(Field field, const u8* value, const u8* mask, size_t size) {
        u8* masks = reinterpret_cast<u8*>(match_.mask) + field.offset / 8;
        u8* values = reinterpret_cast<u8*>(match_.value) + field.offset / 8;
        for (size_t i = 0; i < size; ++i) {
            if ((values[i] ^ value[i]) & masks[i] & mask[i])
                outcome = Error::invalid;
            masks[i] |= mask[i];
            values[i] |= value[i] & mask[i];
        }
    }

    Result<> outcome;

private:
    pmlx_flow_match& match_;
};

void match_link(Matcher& match, const pmlx_flow_fields& value, const pmlx_flow_fields& mask) {
    match.add_bytes(HEADER(dmac_47_16), value.destination_mac, mask.destination_mac, 6);
    match.add_bytes(HEADER(smac_47_16), value.source_mac, mask.source_mac, 6);
    match.add(HEADER(ethertype), value.ethertype, mask.ethertype);
    if (mask.vlan == 0)
        return;
    match.add(HEADER(cvlan_tag), 1, 1);
    match.add(HEADER(first_vid), value.vlan, mask.vlan);
    match.add(HEADER(first_cfi), value.vlan >> 12, mask.vlan >> 12);
    match.add(HEADER(first_prio), value.vlan >> 13, mask.vlan >> 13);
}

Result<> match_network(Matcher& match, const Firmware& firmware, const pmlx_flow_spec& spec) {
    const auto& [type, value, mask, tag] = spec;
    const bool is_4 = type == PMLX_FLOW_SPEC_IPV4;
    if (mask.ttl || mask.flags_or_label)
        return Error::unsupported;
    if (firmware.capability(
            IFC(flow_table_nic_cap,
                flow_table_properties_nic_receive.ft_field_support.outer_ip_version)))
        match.add(HEADER(ip_version), is_4 ? 4 : 6, ~0U);
    else
        match.add(HEADER(ethertype), is_4 ? ipv4_type : ipv6_type, ~0U);
    match.add_bytes(HEADER(src_ipv4_src_ipv6), value.source.bytes, mask.source.bytes, 16);
    match.add_bytes(HEADER(dst_ipv4_dst_ipv6), value.destination.bytes, mask.destination.bytes, 16);
    match.add(HEADER(ip_protocol), value.protocol, mask.protocol);
    match.add(HEADER(ip_ecn), value.service, mask.service);
    match.add(HEADER(ip_dscp), value.service >> 2, mask.service >> 2);
    return {};
}

void match_ports(Matcher& match, const pmlx_flow_spec& spec) {
    const auto add = [&](u8 protocol, auto source, auto destination) {
        match.add(HEADER(ip_protocol), protocol, ~0U);
        match.add(source, spec.value.source_port, spec.mask.source_port);
        match.add(destination, spec.value.destination_port, spec.mask.destination_port);
    };
    if (spec.type == PMLX_FLOW_SPEC_TCP)
        add(tcp_protocol, HEADER(tcp_sport), HEADER(tcp_dport));
    else
        add(udp_protocol, HEADER(udp_sport), HEADER(udp_dport));
}

bool names_a_group(const pmlx_flow_spec& spec) {
    return spec.type == PMLX_FLOW_SPEC_IPV4
               ? spec.value.destination.bytes[12] >> 4 == 0xe
               : spec.value.destination_mac[0] & spec.mask.destination_mac[0] & 1;
}

} // namespace

Result<> parse_flow(const Firmware& firmware, const pmlx_flow_request& request, FlowRule& rule) {
    Matcher match{rule.match};
    u16 network = 0, ethertype = 0, ethertype_mask = 0;
    const void* next = request.specs;
    for (u32 index = 0; index < request.spec_count; ++index) {
        pmlx_flow_spec spec;
        next = pmlx_unpack_flow_spec(next, &spec);
        rule.is_for_groups |= index == 0 && names_a_group(spec);
        switch (spec.type) {
        case PMLX_FLOW_SPEC_ETH:
            match_link(match, spec.value, spec.mask);
            ethertype = spec.value.ethertype;
            ethertype_mask = spec.mask.ethertype;
            break;
        case PMLX_FLOW_SPEC_IPV4:
        case PMLX_FLOW_SPEC_IPV6:
            TRY(match_network(match, firmware, spec));
            network = spec.type == PMLX_FLOW_SPEC_IPV4 ? ipv4_type : ipv6_type;
            break;
        case PMLX_FLOW_SPEC_TCP:
        case PMLX_FLOW_SPEC_UDP:
            match_ports(match, spec);
            break;
        case PMLX_FLOW_SPEC_ACTION_TAG:
            if (spec.tag > max_tag)
                return Error::invalid;
            rule.action.has_tag = true;
            rule.action.tag = spec.tag;
            break;
        case PMLX_FLOW_SPEC_ACTION_DROP:
            rule.action.drops = true;
            break;
        default:
            return Error::unsupported;
        }
    }
    return network && (network ^ ethertype) & ethertype_mask ? Error::invalid : match.outcome;
}

pmlx_flow_match match_by_kind(bool multicast) {
    constexpr u32 group_bit = 1U << 24;
    pmlx_flow_match match{};
    Matcher{match}.add(HEADER(dmac_47_16), multicast ? group_bit : 0, group_bit);
    return match;
}

} // namespace planar::mlx5
