// SPDX-License-Identifier: GPL-2.0
// The HCA vport, which is an InfiniBand port as its driver sees it, and MAD_IFC.
#include "fabric/pma.h"
#include "fabric/sma.h"
#include "port/vport.h"

namespace sim {
namespace {

#define VPORT(member) IFC(hca_vport_context, member)

constexpr u16 whole_table = 0xffff;
constexpr u32 changeable_capabilities = port_info::is_sm | port_info::is_cm_supported |
                                        port_info::is_device_management_supported |
                                        port_info::is_vendor_class_supported;

// All these commands have port_num at the same offset.
Vport& named_vport(Vport& caller, const Command& command) {
    const u64 port = command.get(IFC(query_hca_vport_context_in, port_num));
    require(port <= 1, rule::bad_field, "there is no port {}", port);
    return caller.named_by(command);
}

Vport& named_hca_vport(Vport& caller, const Command& command) {
    require(caller.vhca.capability(IFC(cmd_hca_cap, ib_virt)), rule::unknown_opcode,
            "the adapter lacks ib_virt");
    return named_vport(caller, command);
}

void query_context(Vport& caller, Command& command) {
    constexpr std::pair<Field, Field> from_port_info[] = {
        {VPORT(cap_mask2), port_info::capability_mask2},
        {VPORT(lid), port_info::lid},
        {VPORT(lmc), port_info::lmc},
        {VPORT(sm_lid), port_info::sm_lid},
        {VPORT(sm_sl), port_info::sm_sl},
        {VPORT(init_type_reply), port_info::init_type_reply},
        {VPORT(subnet_timeout), port_info::subnet_timeout},
        {VPORT(qkey_violation_counter), port_info::q_key_violations},
        {VPORT(pkey_violation_counter), port_info::p_key_violations}};
    const Vport& vport = named_hca_vport(caller, command);
    const Span context = command.output(IFC(query_hca_vport_context_out, hca_vport_context));
    const PortSettings& settings = vport.port.settings();
    for (const auto& [to, from] : from_port_info)
        set(context, to, settings[from]);
    set(context, VPORT(has_smi), 1);
    set(context, VPORT(num_port_plane), vport.port.planes);
    set(context, VPORT(port_physical_state),
        static_cast<u8>(vport.port.data_link().physical_state()));
    set(context, VPORT(port_state), static_cast<u8>(settings.state));
    set(context, VPORT(vport_state), static_cast<u8>(vport.state()));
    set(context, VPORT(vport_state_policy), static_cast<u8>(vport.vf.state));
    set(context, VPORT(cap_mask1), vport.capability_mask());
    set(context, VPORT(system_image_guid), vport.port.node.spec.system_guid);
    set(context, VPORT(node_guid), vport.node_guid());
    set(context, VPORT(port_guid), vport.guid(0));
    set(context, VPORT(cap_mask1_field_select), changeable_capabilities);
    for (const auto& [field, value] : vport.vhca.spec.vport)
        set(context, field, value);
}

void modify_vf(Vport& vport, View context) {
    const u64 selected = get(context, VPORT(field_select));
    if (selected & MLX5_HCA_VPORT_SEL_STATE_POLICY)
        vport.set_vf_state(static_cast<VfSettings::State>(get(context, VPORT(vport_state_policy))));
    if (selected & MLX5_HCA_VPORT_SEL_NODE_GUID)
        vport.vf.node_guid = get(context, VPORT(node_guid));
    if (selected & MLX5_HCA_VPORT_SEL_PORT_GUID) {
        vport.vf.port_guid = get(context, VPORT(port_guid));
        vport.notify(PortEvent::guid);
    }
}

void modify_context(Vport& caller, Command& command) {
    Vport& vport = named_hca_vport(caller, command);
    const View context = command.input(IFC(modify_hca_vport_context_in, hca_vport_context));
    require(get(context, VPORT(field_select)) == 0 || &vport != &caller, rule::bad_field,
            "only a VF's GUIDs and policy can be set, and only by its manager");
    modify_vf(vport, context);
    const u32 mask = get(context, VPORT(cap_mask1_field_select));
    require((mask & ~changeable_capabilities) == 0, rule::bad_field,
            "capability bits {:#x} are fixed", mask & ~changeable_capabilities);
    vport.set_capability_mask((vport.capability_mask() & ~mask) |
                              (get(context, VPORT(cap_mask1)) & mask));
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

void query_pkey(Vport& caller, Command& command) {
    const Vport& vport = named_hca_vport(caller, command);
    const auto [first, count] = table_range(
        command.get(IFC(query_hca_vport_pkey_in, pkey_index)),
        std::size_t{128} << std::min<u64>(vport.vhca.capability(IFC(cmd_hca_cap, pkey_table_size)),
                                          MLX5_CMD_HCA_CAP_PKEY_TABLE_SIZE_4K_ENTRIES));
    constexpr Field entry = IFC(query_hca_vport_pkey_out, pkey[0].pkey);
    for (std::size_t i = 0; i < count; ++i)
        command.put({entry.offset + i * 8 * IFC_BYTES(pkey), entry.bits},
                    vport.port.settings().pkey(first + i));
}

void query_gid(Vport& caller, Command& command) {
    const Vport& vport = named_hca_vport(caller, command);
    const auto [first, count] = table_range(
        command.get(IFC(query_hca_vport_gid_in, gid_index)),
        std::size_t{8} << std::min<u64>(vport.vhca.capability(IFC(cmd_hca_cap, gid_table_size)),
                                        MLX5_CMD_HCA_CAP_GID_TABLE_SIZE_128_GID_ENTRIES));
    const PortSettings& settings = vport.port.settings();
    command.put(IFC(query_hca_vport_gid_out, gids_num), count);
    for (std::size_t i = 0; i < count; ++i) {
        const std::size_t offset = IFC(query_hca_vport_gid_out, gid).offset + 128 * i;
        command.put({offset, 64}, settings[port_info::gid_prefix]);
        command.put({offset + 64, 64}, vport.guid(first + i));
    }
}

void query_counters(Vport& caller, Command& command) {
    using enum Counter;
    const Vport& vport = named_vport(caller, command);
    require(!command.get(IFC(query_vport_counter_in, clear)), rule::unmodelled_feature,
            "clearing vport counters");
#define COUNTS(name) command.output(IFC(query_vport_counter_out, name))
    const auto report = [](const Counters& counts, Span sent, Span sent_multicast, Span received,
                           Span received_multicast) {
        const auto split = [&](Span unicast, Span multicast, Field part, Counter total,
                               Counter share) {
            set(unicast, part, counts.unicast(total, share));
            set(multicast, part, counts.share(total, share));
        };
        constexpr Field packets = IFC(traffic_counter, packets),
                        octets = IFC(traffic_counter, octets);
        split(sent, sent_multicast, packets, xmit_packets, multicast_xmit_packets);
        split(sent, sent_multicast, octets, xmit_octets, multicast_xmit_octets);
        split(received, received_multicast, packets, rcv_packets, multicast_rcv_packets);
        split(received, received_multicast, octets, rcv_octets, multicast_rcv_octets);
    };
    report(vport.vhca.is_ethernet() || vport.port.has_vfs() ? vport.rdma_traffic
                                                            : vport.port.counters(0),
           COUNTS(transmitted_ib_unicast), COUNTS(transmitted_ib_multicast),
           COUNTS(received_ib_unicast), COUNTS(received_ib_multicast));
    report(vport.eth_traffic, COUNTS(transmitted_eth_unicast), COUNTS(transmitted_eth_multicast),
           COUNTS(received_eth_unicast), COUNTS(received_eth_multicast));
}

void query_cong_statistics(Vport& vport, Command& command) {
#define STATISTIC(name) {Counter::name, {IFC(query_cong_statistics_out, name##_high).offset, 64}}
    constexpr CounterField fields[] = {STATISTIC(rp_cnp_ignored), STATISTIC(rp_cnp_handled),
                                       STATISTIC(np_ecn_marked_roce_packets),
                                       STATISTIC(np_cnp_sent)};
    require(vport.vhca.capability(IFC(cmd_hca_cap, cc_query_allowed)), rule::unknown_opcode,
            "the adapter lacks cc_query_allowed");
    require(!command.get(IFC(query_cong_statistics_in, clear)), rule::unmodelled_feature,
            "clearing congestion statistics");
    vport.port.counters(0).write(command.output({0, 8 * IFC_BYTES(query_cong_statistics_out)}),
                                 fields);
}

void mad_ifc(Vport& vport, Command& command) {
    constexpr u16 ignore_m_key = 1;
    require(!vport.vhca.is_ethernet(), rule::unknown_opcode, "Ethernet has no management agent");
    const u64 port_number = command.get(IFC(mad_ifc_in, port));
    require(port_number == 1, rule::bad_field, "there is no port {}", port_number);
    const u64 plane = command.get(IFC(mad_ifc_in, plane_index));
    Port& port = vport.port.plane(plane);
    const Span mad = command.output(IFC(mad_ifc_out, response_mad_packet));
    copy(mad, command.input(IFC(mad_ifc_in, mad)));
    if (mad::is_smp(mad)) {
        require(vport.vhca.allows_smps() && (plane > 0 || !vport.vhca.is_multi_plane()),
                rule::no_smi, "an SMP came through a port without SMI");
        const MKey m_key = command.op_mod() & ignore_m_key ? MKey::ignore : MKey::check;
        if (!answer_smp(vport.port.fabric, port, mad, m_key))
            throw Refusal{Status::bad_packet};
    } else {
        answer_gmp(port, mad, plane == 0);
    }
}

constexpr Handler<Vport> handlers[] = {
    {MLX5_CMD_OP_QUERY_HCA_VPORT_CONTEXT, query_context},
    {MLX5_CMD_OP_MODIFY_HCA_VPORT_CONTEXT, modify_context},
    {MLX5_CMD_OP_QUERY_HCA_VPORT_PKEY, query_pkey},
    {MLX5_CMD_OP_QUERY_HCA_VPORT_GID, query_gid},
    {MLX5_CMD_OP_QUERY_VPORT_COUNTER, query_counters},
    {MLX5_CMD_OP_QUERY_CONG_STATISTICS, query_cong_statistics},
    {MLX5_CMD_OP_MAD_IFC, mad_ifc},
};

} // namespace

Handlers<Vport> hca_vport_commands() { return handlers; }

} // namespace sim
