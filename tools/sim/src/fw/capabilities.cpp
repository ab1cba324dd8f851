// SPDX-License-Identifier: GPL-2.0
#include "fw/capabilities.h"

#include "fw/features.h"
#include "fw/twin.h"

#include <bit>
#include <set>

namespace sim {
namespace {

constexpr std::size_t capability_size = IFC(query_hca_cap_out, capability).bits / 8;

// These need no more than start-up and teardown. Firmware need never raise the events, and only a
// virtual function's pages are ever released all at once.
constexpr Override firmware[] = {
    {CAP(hca_cap_2), 1},         {CAP(ib_virt), 1},
    {CAP(mcam_reg), 1},          {CAP(dtor), 1},
    {CAP(driver_version), 1},    {CAP(fast_teardown), 1},
    {CAP(force_teardown), 1},    {CAP(release_all_pages), 1},
    {CAP(event_cap), 1},         {CAP(general_notification_event), 1},
    {CAP(port_module_event), 1}, {CAP(temp_warn_event), 1},
};

// Moderation only allows an event to be late, so none need be.
constexpr Override moderation[] = {{CAP(cq_moderation), 1}, {CAP(cq_period_start_from_cqe), 1}};

// The one event of no object that a process could hear of.
constexpr u8 port_change_event = 0x09;
constexpr Override events[] = {
    {IFC(device_event_cap, user_unaffiliated_events[0]), 1U << port_change_event}};

// Wherever both are known, a ConnectX-8 and a ConnectX-6 Dx have the same limits.
constexpr Override limits[] = {
    {CAP(num_ports), 1},
    {CAP(log_max_klm_list_size), 16},
    {CAP(log_max_ra_req_qp), 4},
    {CAP(log_max_ra_res_qp), 4},
    {CAP(log_max_mcg), 21},
    {CAP(max_qp_mcg), 240},
    {CAP(max_qp_cnt), 127},
    {CAP(log_max_qp), 17},
    {CAP(log_max_cq), limit::log_max_objects},
    {CAP(log_max_srq), 23},
    {CAP(log_max_rmp), 23},
    {CAP(log_max_mkey), limit::log_max_objects},
    {CAP(log_max_pd), 23},
    {CAP(log_max_xrcd), limit::log_max_objects},
    {CAP(log_max_eq), 7},
    {CAP(log_max_qp_sz), 15},
    {CAP(log_max_srq_sz), 15},
    {CAP(log_max_cq_sz), 22},
    {CAP(log_max_eq_sz), 22},
    {CAP(log_max_mrw_sz), 64},
    {CAP(log_max_msg), 30},
    {CAP(max_wqe_sz_sq), 1024},
    {CAP(max_wqe_sz_rq), 512},
    {CAP(max_sgl_for_optimized_performance), 3},
    {CAP(local_ca_ack_delay), 16},
    {CAP(log_pg_sz), std::countr_zero(adapter_page_size)},
    {CAP(log_bf_reg_size), 9},
    {CAP(uar_4k), 1},
    {CAP(uar_sz), std::countr_zero(PciFunction::bar_size >> 20)},
    {CAP(device_frequency_mhz), 1000},
    {CAP(device_frequency_khz), 1'000'000},
};

#define OFFLOAD(member) IFC(per_protocol_networking_offload_caps, member)
#define RECEIVE(member) IFC(flow_table_nic_cap, flow_table_properties_nic_receive.member)
#define TRANSMIT(member) IFC(flow_table_nic_cap, flow_table_properties_nic_transmit.member)

constexpr Override ethernet_general[] = {
    {CAP(port_type), MLX5_CAP_PORT_TYPE_ETH},
    {CAP(eth_net_offloads), 1},
    {CAP(nic_flow_table), 1},
    {CAP(qos), 1},
    {CAP(max_flow_counter_15_0), 65344},
    {CAP(roce), 1},
    {CAP(roce_rw_supported), 1},
    {CAP(log_max_transport_domain), limit::log_max_transport_domain},
    {CAP(log_max_wq_sz), 15},
    {CAP(log_max_sq), 23},
    {CAP(log_max_rq), 23},
    {CAP(log_max_tis), 23},
    {CAP(log_max_tir), 16},
    {CAP(log_max_rqt), limit::log_max_rqt},
    {CAP(log_max_rqt_size), 11},
    {CAP(log_max_current_uc_list), 10},
    {CAP(log_max_current_mc_list), 14},
    {CAP(log_max_vlan_list), 12},
};

constexpr u8 inline_mode_not_required = 2;

constexpr Override offloads[] = {
    {OFFLOAD(csum_cap), 1},
    {OFFLOAD(cqe_checksum_full), 1},
    {OFFLOAD(vlan_cap), 1},
    {OFFLOAD(max_lso_cap), limit::max_lso_cap},
    {OFFLOAD(rss_ind_tbl_cap), 11},
    {OFFLOAD(self_lb_en_modifiable), 1},
    {OFFLOAD(wqe_inline_mode), inline_mode_not_required},
};

constexpr Override roce[] = {
    {IFC(roce_cap, l3_type), 7},      // GRH, IPv4 and IPv6
    {IFC(roce_cap, roce_version), 5}, // v1 and v2
    {IFC(roce_cap, sw_r_roce_src_udp_port), 1},
    {IFC(roce_cap, r_roce_dest_udp_port), udp::roce_v2_dport},
    {IFC(roce_cap, r_roce_min_src_udp_port), 0xc000},
    {IFC(roce_cap, r_roce_max_src_udp_port), 0xffff},
    {IFC(roce_cap, roce_address_table_size), limit::roce_address_table_size},
};

constexpr Override flow_tables[] = {
    {IFC(flow_table_nic_cap, nic_rx_multi_path_tirs), 1},
    {RECEIVE(ft_support), 1},
    {RECEIVE(flow_modify_en), 1},
    {RECEIVE(modify_root), 1},
    {RECEIVE(identified_miss_table_mode), 1},
    {RECEIVE(flow_table_modify), 1},
    {RECEIVE(max_ft_level), 255},
    {RECEIVE(log_max_ft_size), 16},
    {RECEIVE(log_max_ft_num), 9},
    {RECEIVE(log_max_flow), 25},
    {RECEIVE(log_max_destination), 10},
    {RECEIVE(ft_field_support.outer_ip_version), 1},
    {RECEIVE(flow_counter), 1},
    {TRANSMIT(ft_support), 1},
    {TRANSMIT(flow_modify_en), 1},
    {TRANSMIT(modify_root), 1},
    {TRANSMIT(identified_miss_table_mode), 1},
    {TRANSMIT(flow_table_modify), 1},
    {TRANSMIT(max_ft_level), 255},
    {TRANSMIT(log_max_ft_size), 16},
    {TRANSMIT(ft_field_support.outer_ip_version), 1},
    {TRANSMIT(flow_counter), 1},
    {IFC(flow_table_nic_cap, allow_sniffer_and_nic_rx_shared_tir), 1},
    {IFC(flow_table_nic_cap, flow_table_properties_nic_receive_sniffer.ft_support), 1},
    {IFC(flow_table_nic_cap, flow_table_properties_nic_transmit_sniffer.ft_support), 1},
};

// Rates are in kbit/s.
constexpr Override packet_pacing[] = {
    {IFC(qos_cap, packet_pacing), 1},
    {IFC(qos_cap, packet_pacing_min_rate), 1},
    {IFC(qos_cap, packet_pacing_max_rate), 400'000'000},
    {IFC(qos_cap, packet_pacing_rate_table_size), 128},
    {IFC(qos_cap, packet_pacing_burst_bound), 1},
    {IFC(qos_cap, packet_pacing_typical_size), 1},
};

void set_fields(std::map<u16, Bytes>& pages, u16 type, std::span<const Override> fields) {
    Bytes& page = pages.try_emplace(type, capability_size).first->second;
    for (const auto& [field, value] : fields)
        set(page, field, value);
}

// All that the emulator can do for an adapter of this kind.
std::map<u16, Bytes> offered_capabilities(const AdapterSpec& spec) {
    std::map<u16, Bytes> pages;
    const auto offer = [&](u16 type, std::span<const Override> fields) {
        set_fields(pages, type, fields);
    };
    offer(cap_general, firmware);
    offer(cap_general, moderation);
    offer(cap_general, limits);
    offer(cap_events, events);
    if (spec.node.is_ethernet) {
        offer(cap_general, ethernet_general);
        offer(cap_ethernet_offloads, offloads);
        offer(cap_roce, roce);
        offer(cap_flow_table, flow_tables);
        offer(cap_qos, packet_pacing);
    }
    offer_port_features(spec, offer);
    offer_transport_features(spec, offer);
    const Override planes[] = {{IFC(cmd_hca_cap_2, multiplane), spec.planes > 0},
                               {IFC(cmd_hca_cap_2, multiplane_qp_ud), spec.planes > 0}};
    offer(cap_general_2, planes);
    return pages;
}

bool is_overridden(const AdapterSpec& spec, u16 type, Field field) {
    return spec.capabilities.contains(type) &&
           std::ranges::any_of(spec.capabilities.at(type), [&](const Override& given) {
               return given.field.offset == field.offset;
           });
}

std::string describe(std::string_view prefix, const TwinPage::Difference& difference) {
    const auto& [name, field, captured, advertised] = difference;
    if (advertised == 0)
        return std::format("{}{}", prefix, name);
    return std::format("{}{}={} (the twin has {})", prefix, name, captured, advertised);
}

void name_withheld(const AdapterSpec& spec, u16 type, View offered,
                   std::vector<std::string>& names) {
    const CapturedPage& captured = spec.capture.at(type);
    const std::string layout = find_capability_group(type)->layout;
    std::set<std::string> named;
    std::size_t unnamed_bits = 0;
    for (const View page : {View{captured.maximum}, View{captured.current}}) {
        const TwinPage twin = twin_page(captured.layout, page, offered);
        unnamed_bits = std::max(unnamed_bits, twin.unnamed_bits);
        for (const TwinPage::Difference& each : twin.differences)
            if (!is_overridden(spec, type, each.field) && named.insert(each.name).second)
                names.push_back(describe(type == cap_general ? "" : layout + ".", each));
    }
    if (unnamed_bits > 0)
        names.push_back(
            std::format("{} bits of {} that mlx5_ifc.h does not name", unnamed_bits, layout));
}

const Vhca& queried_function(Vhca& caller, const Command& command) {
    const u64 number = command.get(IFC(query_hca_cap_in, function_id));
    if (!command.get(IFC(query_hca_cap_in, other_function)) || number == 0)
        return caller;
    require(number <= caller.vfs.size(), rule::bad_field, "there is no function {}", number);
    return *caller.vfs[number - 1];
}

void query_hca_cap(Vhca& caller, Command& command) {
    const u16 type = command.op_mod() >> 1;
    const Vhca& vhca = queried_function(caller, command);
    const auto& pages = command.op_mod() & 1 ? vhca.capabilities : vhca.maximum_capabilities;
    require(pages.contains(type), rule::unmodelled_feature, "capabilities of type {:#x}", type);
    copy(command.output(IFC(query_hca_cap_out, capability)), pages.at(type));
}

void set_hca_cap(Vhca& vhca, Command& command) {
    const u16 type = command.op_mod() >> 1;
    require(!command.get(IFC(set_hca_cap_in, other_function)), rule::unmodelled_feature,
            "setting another function's capabilities");
    require(vhca.phase == Phase::enabled, rule::hca_state, "capabilities are fixed by INIT_HCA");
    require(vhca.capabilities.contains(type), rule::unmodelled_feature,
            "capabilities of type {:#x}", type);
    const View wanted = command.input(IFC(set_hca_cap_in, capability));
    if (type == cap_atomic) { // mlx5_core fills in only this field, so the rest must stay
        constexpr Field order = IFC(atomic_caps, atomic_req_8B_endianness_mode);
        set(vhca.capabilities.at(type), order, get(wanted, order));
        return;
    }
    if (type == cap_odp) {
        constexpr Field scheme = IFC(odp_cap, mem_page_fault);
        require(get(wanted, scheme) <= get(vhca.maximum_capabilities.at(type), scheme),
                rule::bad_field, "the adapter lacks mem_page_fault");
    }
    if (type == cap_general) {
        require(get(wanted, CAP(log_max_qp)) <=
                    get(vhca.maximum_capabilities.at(type), CAP(log_max_qp)),
                rule::bad_field, "log_max_qp is above the maximum");
        require(get(wanted, CAP(roce)) <= get(vhca.maximum_capabilities.at(type), CAP(roce)),
                rule::bad_field, "the adapter has no RoCE to turn on");
        require(get(wanted, CAP(uar_4k)) <= get(vhca.maximum_capabilities.at(type), CAP(uar_4k)),
                rule::bad_field, "the adapter lacks uar_4k");
        require(get(wanted, CAP(log_uar_page_sz)) <= 4, rule::unmodelled_feature,
                "UAR pages above 64 KiB");
    }
    copy(vhca.capabilities.at(type), wanted);
    if (type == cap_general && get(wanted, CAP(uar_4k)))
        set(vhca.capabilities.at(type), CAP(num_of_uars_per_page),
            u64{1} << get(wanted, CAP(log_uar_page_sz)));
}

constexpr Handler<Vhca> handlers[] = {
    {MLX5_CMD_OP_QUERY_HCA_CAP, query_hca_cap, Phase::enabled},
    {MLX5_CMD_OP_SET_HCA_CAP, set_hca_cap, Phase::enabled},
};

} // namespace

std::map<u16, Bytes> initial_capabilities(const AdapterSpec& spec, Bytes CapturedPage::* mode) {
    std::map<u16, Bytes> pages = offered_capabilities(spec);
    for (const auto& [type, captured] : spec.capture)
        if (pages.contains(type))
            pages.at(type) = twin_page(captured.layout, captured.*mode, pages.at(type)).bytes;
    for (const auto& [type, overrides] : spec.capabilities)
        set_fields(pages, type, overrides);
    return pages;
}

std::vector<std::string> withheld_from_capture(const AdapterSpec& spec) {
    const std::map<u16, Bytes> offered = offered_capabilities(spec);
    std::vector<std::string> names;
    for (const auto& [type, captured] : spec.capture) {
        if (offered.contains(type))
            name_withheld(spec, type, offered.at(type), names);
        else if (const CapabilityGroup* group = find_capability_group(type))
            names.push_back(std::format("all of {}", group->layout));
        else
            names.push_back(std::format("all of type {:#x}", type));
    }
    return names;
}

Handlers<Vhca> capability_commands() { return handlers; }

} // namespace sim
