// SPDX-License-Identifier: GPL-2.0
// The InfiniBand port as its driver sees it.
#include "adapter/handlers.h"
#include "fabric/performance_agent.h"
#include "fabric/subnet_agent.h"

namespace sim {
namespace {

#define VPORT(member) IFC(hca_vport_context, member)

constexpr u16 whole_table = 0xffff;
constexpr u32 changeable_capabilities = port_info::is_sm | port_info::is_cm_supported |
                                        port_info::is_device_management_supported |
                                        port_info::is_vendor_class_supported;

// All these commands name their port in the same place.
void check_port(const Command& command) {
    require(!command.get(IFC(query_hca_vport_context_in, other_vport)), rule::unmodelled_feature,
            "other vports");
    const u64 port = command.get(IFC(query_hca_vport_context_in, port_num));
    require(port <= 1, rule::bad_field, "there is no port {}", port);
}

void check_vport(const Hca& hca, const Command& command) {
    require(hca.capability(IFC(cmd_hca_cap, ib_virt)), rule::unknown_opcode,
            "the adapter lacks ib_virt");
    check_port(command);
}

void query_context(Hca& hca, Command& command) {
    constexpr std::pair<Field, Field> from_port_info[] = {
        {VPORT(cap_mask1), port_info::capability_mask},
        {VPORT(cap_mask2), port_info::capability_mask2},
        {VPORT(lid), port_info::lid},
        {VPORT(lmc), port_info::lmc},
        {VPORT(sm_lid), port_info::sm_lid},
        {VPORT(sm_sl), port_info::sm_sl},
        {VPORT(init_type_reply), port_info::init_type_reply},
        {VPORT(subnet_timeout), port_info::subnet_timeout},
        {VPORT(qkey_violation_counter), port_info::q_key_violations},
        {VPORT(pkey_violation_counter), port_info::p_key_violations}};
    check_vport(hca, command);
    const Span context = command.output(IFC(query_hca_vport_context_out, hca_vport_context));
    const PortSettings& settings = hca.settings();
    for (const auto& [to, from] : from_port_info)
        set(context, to, settings[from]);
    set(context, VPORT(has_smi), 1);
    set(context, VPORT(num_port_plane), hca.spec.planes);
    set(context, VPORT(port_physical_state), static_cast<u8>(hca.data_port().physical_state()));
    set(context, VPORT(port_state), static_cast<u8>(settings.state));
    set(context, VPORT(vport_state), static_cast<u8>(settings.state));
    set(context, VPORT(system_image_guid), hca.node.spec.system_guid);
    set(context, VPORT(node_guid), hca.node.spec.guid);
    set(context, VPORT(port_guid), settings.guid[0]);
    set(context, VPORT(cap_mask1_field_select), changeable_capabilities);
    for (const auto& [field, value] : hca.spec.vport)
        set(context, field, value);
}

void modify_context(Hca& hca, Command& command) {
    check_vport(hca, command);
    const View context = command.input(IFC(modify_hca_vport_context_in, hca_vport_context));
    require(get(context, VPORT(field_select)) == 0, rule::unmodelled_feature,
            "changing a vport's GUIDs or policy");
    const u32 mask = get(context, VPORT(cap_mask1_field_select));
    require((mask & ~changeable_capabilities) == 0, rule::bad_field,
            "capability bits {:#x} are fixed", mask & ~changeable_capabilities);
    const u32 before = hca.settings()[port_info::capability_mask];
    hca.set_port_capabilities((before & ~mask) | (get(context, VPORT(cap_mask1)) & mask));
}

struct Range {
    std::size_t first;
    std::size_t count;
};

Range table_range(u64 index, std::size_t size) {
    if (index == whole_table)
        return {0, size};
    require(index < size, rule::bad_field, "index {} is past the table's {} entries", index, size);
    return {index, 1};
}

void query_pkey(Hca& hca, Command& command) {
    check_vport(hca, command);
    const auto [first, count] = table_range(
        command.get(IFC(query_hca_vport_pkey_in, pkey_index)),
        std::size_t{128} << std::min<u64>(hca.capability(IFC(cmd_hca_cap, pkey_table_size)), 5));
    constexpr Field entry = IFC(query_hca_vport_pkey_out, pkey[0].pkey);
    for (std::size_t i = 0; i < count; ++i)
        command.put({entry.offset + i * 8 * IFC_BYTES(pkey), entry.bits},
                    hca.settings().pkey(first + i));
}

void query_gid(Hca& hca, Command& command) {
    check_vport(hca, command);
    const auto [first, count] = table_range(
        command.get(IFC(query_hca_vport_gid_in, gid_index)),
        std::size_t{8} << std::min<u64>(hca.capability(IFC(cmd_hca_cap, gid_table_size)), 4));
    const PortSettings& settings = hca.settings();
    command.put(IFC(query_hca_vport_gid_out, gids_num), count);
    for (std::size_t i = 0; i < count; ++i) {
        const std::size_t offset = IFC(query_hca_vport_gid_out, gid).offset + 128 * i;
        command.put({offset, 64}, settings[port_info::gid_prefix]);
        command.put({offset + 64, 64},
                    first + i < settings.guid.size() ? settings.guid[first + i] : 0);
    }
}

void query_counters(Hca& hca, Command& command) {
    using enum Counter;
    check_port(command);
    require(!command.get(IFC(query_vport_counter_in, clear)), rule::unmodelled_feature,
            "clearing vport counters");
#define COUNTS(name) command.output(IFC(query_vport_counter_out, name))
    const auto report = [](const Counters& counts, Span sent, Span sent_to_groups, Span received,
                           Span received_from_groups) {
        const auto split = [&](Span unicast, Span multicast, Field part, Counter total,
                               Counter share) {
            set(unicast, part, counts.unicast(total, share));
            set(multicast, part, counts.share(total, share));
        };
        constexpr Field packets = IFC(traffic_counter, packets),
                        octets = IFC(traffic_counter, octets);
        split(sent, sent_to_groups, packets, xmit_packets, multicast_xmit_packets);
        split(sent, sent_to_groups, octets, xmit_octets, multicast_xmit_octets);
        split(received, received_from_groups, packets, rcv_packets, multicast_rcv_packets);
        split(received, received_from_groups, octets, rcv_octets, multicast_rcv_octets);
    };
    report(hca.is_ethernet() ? hca.nic.roce_traffic : hca.counters(0),
           COUNTS(transmitted_ib_unicast), COUNTS(transmitted_ib_multicast),
           COUNTS(received_ib_unicast), COUNTS(received_ib_multicast));
    report(hca.nic.other_traffic, COUNTS(transmitted_eth_unicast),
           COUNTS(transmitted_eth_multicast), COUNTS(received_eth_unicast),
           COUNTS(received_eth_multicast));
}

void mad_ifc(Hca& hca, Command& command) {
    require(!hca.is_ethernet(), rule::unknown_opcode, "Ethernet has no management agent");
    const u64 port_number = command.get(IFC(mad_ifc_in, port));
    require(port_number == 1, rule::bad_field, "there is no port {}", port_number);
    const u64 plane = command.get(IFC(mad_ifc_in, plane_index));
    Port& port = hca.plane(plane);
    const Span mad = command.output(IFC(mad_ifc_out, response_mad_packet));
    copy(mad, command.input(IFC(mad_ifc_in, mad)));
    if (mad::is_smp(mad)) {
        require(hca.allows_smps() && (plane > 0 || !hca.is_multi_plane()), rule::no_smi,
                "an SMP came through a port without SMI");
        answer_smp(hca.fabric, port, mad);
    } else if (get(mad, mad::management_class) == mad::performance_class) {
        answer_performance_request(port, mad);
    } else {
        mad::reply(mad, [](bool) { return mad::Status::unsupported_attribute; });
    }
}

constexpr Handler handlers[] = {
    {MLX5_CMD_OP_QUERY_HCA_VPORT_CONTEXT, query_context},
    {MLX5_CMD_OP_MODIFY_HCA_VPORT_CONTEXT, modify_context},
    {MLX5_CMD_OP_QUERY_HCA_VPORT_PKEY, query_pkey},
    {MLX5_CMD_OP_QUERY_HCA_VPORT_GID, query_gid},
    {MLX5_CMD_OP_QUERY_VPORT_COUNTER, query_counters},
    {MLX5_CMD_OP_MAD_IFC, mad_ifc},
};

} // namespace

Handlers vport_commands() { return handlers; }

} // namespace sim
