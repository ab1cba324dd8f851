// SPDX-License-Identifier: GPL-2.0
#include "fabric/pma.h"

namespace sim {
namespace {

using mad::Status;
using enum Counter;

constexpr Field payload{512, 1536};
constexpr Field port_select{8, 8}, counter_select{16, 16};
constexpr u16 class_port_info = 0x01, port_counters = 0x12, port_rcv_error_details = 0x15,
              port_xmit_discard_details = 0x16, port_counters_extended = 0x1d;
constexpr u8 all_ports = 0xff;

// Each table is in the order of its CounterSelect bits.
constexpr std::array<CounterField, 16> port_counters_fields{{
    {symbol_error, {32, 16}},
    {link_error_recovery, {48, 8}},
    {link_downed, {56, 8}},
    {rcv_errors, {64, 16}},
    {rcv_remote_physical_errors, {80, 16}},
    {rcv_switch_relay_errors, {96, 16}},
    {xmit_discards, {112, 16}},
    {xmit_constraint_errors, {128, 8}},
    {rcv_constraint_errors, {136, 8}},
    {local_link_integrity_errors, {152, 4}},
    {excessive_buffer_overrun_errors, {156, 4}},
    {vl15_dropped, {176, 16}},
    {xmit_octets, {192, 32}},
    {rcv_octets, {224, 32}},
    {xmit_packets, {256, 32}},
    {rcv_packets, {288, 32}},
}};
constexpr CounterField port_counters_fields2[] = {{xmit_wait, {320, 32}}};
constexpr std::array<CounterField, 8> extended_fields{{
    {xmit_octets, {64, 64}},
    {rcv_octets, {128, 64}},
    {xmit_packets, {192, 64}},
    {rcv_packets, {256, 64}},
    {xmit_packets, {320, 64}},
    {rcv_packets, {384, 64}},
    {multicast_xmit_packets, {448, 64}},
    {multicast_rcv_packets, {512, 64}},
}};
constexpr Field unicast_xmit = extended_fields[4].field, unicast_rcv = extended_fields[5].field;
constexpr CounterField extended_fields2[] = {
    {symbol_error, {576, 64}},
    {link_error_recovery, {640, 64}},
    {link_downed, {704, 64}},
    {rcv_errors, {768, 64}},
    {rcv_remote_physical_errors, {832, 64}},
    {rcv_switch_relay_errors, {896, 64}},
    {xmit_discards, {960, 64}},
    {xmit_constraint_errors, {1024, 64}},
    {rcv_constraint_errors, {1088, 64}},
    {local_link_integrity_errors, {1152, 64}},
    {excessive_buffer_overrun_errors, {1216, 64}},
    {vl15_dropped, {1280, 64}},
    {xmit_wait, {1344, 64}},
};
constexpr CounterField rcv_error_fields[] = {
    {local_physical_errors, {32, 16}}, {malformed_packet_errors, {48, 16}},
    {buffer_overrun_errors, {64, 16}}, {dlid_mapping_errors, {80, 16}},
    {vl_mapping_errors, {96, 16}},     {looping_errors, {112, 16}},
};
constexpr CounterField xmit_discard_fields[] = {
    {inactive_discards, {32, 16}},
    {neighbor_mtu_discards, {48, 16}},
    {sw_lifetime_limit_discards, {64, 16}},
    {sw_hoq_lifetime_limit_discards, {80, 16}},
};

// The counters that one field of a request selects for clearing.
struct Selectable {
    Field select{};
    std::span<const CounterField> fields{};
};

struct Attribute {
    u16 id;
    std::array<Selectable, 2> groups;
};

constexpr Attribute attributes[] = {
    {port_counters, {{{counter_select, port_counters_fields}, {{144, 8}, port_counters_fields2}}}},
    {port_counters_extended, {{{counter_select, extended_fields}, {{32, 32}, extended_fields2}}}},
    {port_rcv_error_details, {{{counter_select, rcv_error_fields}}}},
    {port_xmit_discard_details, {{{counter_select, xmit_discard_fields}}}},
};

Status answer_class_port_info(const Port& port, Span data) {
    constexpr Field base_version{0, 8}, class_version{8, 8}, capabilities{16, 16},
        capabilities2{32, 27}, response_time{59, 5};
    constexpr u16 all_port_select = 1U << 8, extended_width = 1U << 9, has_xmit_wait = 1U << 12;
    constexpr u8 has_extended_errors = 1U << 1, resp_time_value = 18;
    std::ranges::fill(data, 0);
    set(data, base_version, 1);
    set(data, class_version, 1);
    set(data, capabilities,
        extended_width | has_xmit_wait | (port.node->switching ? all_port_select : 0));
    set(data, capabilities2, has_extended_errors);
    set(data, response_time, resp_time_value);
    return Status::ok;
}

std::vector<Port*> selected_ports(Port& arrival, u8 number, bool sums_planes) {
    Node& node = *arrival.node;
    const Port* named = number == 0 && !node.switching ? &arrival : node.port(number);
    std::vector<Port*> ports;
    for (Port& port : node.ports) {
        const bool in_all = number == all_ports && node.switching && port.number != 0;
        const bool in_named =
            named && (sums_planes ? port.settings == named->settings : &port == named);
        if (in_all || in_named)
            ports.push_back(&port);
    }
    return ports;
}

void clear_selected(Counters& counters, const Attribute& attribute, View data) {
    for (const auto& [select, fields] : attribute.groups)
        for (std::size_t bit = 0; bit < fields.size(); ++bit)
            if (get(data, select) >> bit & 1)
                counters[fields[bit].counter] = 0;
}

void write_counters(Counters counters, const Attribute& attribute, Span data) {
    std::ranges::fill(data.subspan(4), 0);
    // The data counters are in units of four octets.
    counters[xmit_octets] /= 4;
    counters[rcv_octets] /= 4;
    for (const Selectable& group : attribute.groups)
        counters.write(data, group.fields);
    if (attribute.id == port_counters_extended) {
        set(data, unicast_xmit, counters.unicast(xmit_packets, multicast_xmit_packets));
        set(data, unicast_rcv, counters.unicast(rcv_packets, multicast_rcv_packets));
    }
}

Status answer_attribute(Port& arrival, u16 id, bool is_set, bool sums_planes, Span data) {
    if (id == class_port_info && !is_set)
        return answer_class_port_info(arrival, data);
    const Attribute* attribute = std::ranges::find(attributes, id, &Attribute::id);
    if (attribute == std::end(attributes))
        return Status::unsupported_attribute;
    const auto ports = selected_ports(arrival, get(data, port_select), sums_planes);
    if (ports.empty())
        return Status::invalid_value;
    Counters total;
    for (Port* port : ports) {
        if (is_set)
            clear_selected(port->counters, *attribute, data);
        total += port->counters;
    }
    write_counters(total, *attribute, data);
    return Status::ok;
}

} // namespace

void answer_gmp(Port& port, Span mad, bool sums_planes) {
    if (get(mad, mad::mgmt_class) != mad::class_perf_mgmt) {
        mad::respond(mad, Status::unsupported_attribute);
        return;
    }
    mad::reply(mad, [&](bool is_set) {
        return answer_attribute(port, get(mad, mad::attr_id), is_set, sums_planes,
                                edit(mad, payload));
    });
}

} // namespace sim
