// SPDX-License-Identifier: GPL-2.0
#include "fabric/pma.h"

namespace sim {
namespace {

using mad::Status;
using enum Counter;

constexpr Field payload{512, 1536};
constexpr Field port_select{8, 8}, counter_select{16, 16}, counter_select2{144, 8};
constexpr u16 class_port_info = 0x01, port_counters = 0x12, port_counters_extended = 0x1d;
constexpr u8 all_ports = 0xff;

// Both tables are in the order of their CounterSelect bits.
constexpr std::array<CounterField, 17> port_counters_fields{{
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
    {xmit_wait, {320, 32}},
}};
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

Status answer_class_port_info(const Port& port, Span data) {
    constexpr Field base_version{0, 8}, class_version{8, 8}, capabilities{16, 16},
        response_time{59, 5};
    constexpr u16 all_port_select = 1U << 8, extended_width = 1U << 9, has_xmit_wait = 1U << 12;
    constexpr u8 resp_time_value = 18;
    std::ranges::fill(data, 0);
    set(data, base_version, 1);
    set(data, class_version, 1);
    set(data, capabilities,
        extended_width | has_xmit_wait | (port.node->switching ? all_port_select : 0));
    set(data, response_time, resp_time_value);
    return Status::ok;
}

// On a multi-plane adapter, port 1 selects all the planes, and their counters are summed.
std::vector<Port*> selected_ports(Port& arrival, u8 number) {
    Node& node = *arrival.node;
    const Port* named = number == 0 && !node.switching ? &arrival : node.port(number);
    std::vector<Port*> ports;
    for (Port& port : node.ports) {
        const bool in_all = number == all_ports && node.switching && port.number != 0;
        const bool in_named =
            named && (named->number == 1 ? port.settings == named->settings : &port == named);
        if (in_all || in_named)
            ports.push_back(&port);
    }
    return ports;
}

Status answer_counters(Port& arrival, bool is_set, bool extended, Span data) {
    const std::span<const CounterField> fields =
        extended ? std::span<const CounterField>{extended_fields} : port_counters_fields;
    const auto ports = selected_ports(arrival, get(data, port_select));
    if (ports.empty())
        return Status::invalid_value;
    const u64 selection =
        get(data, counter_select) | (extended ? 0 : get(data, counter_select2) << 16);
    Counters total;
    for (Port* port : ports) {
        for (std::size_t bit = 0; is_set && bit < fields.size(); ++bit)
            if (selection >> bit & 1)
                port->counters[fields[bit].counter] = 0;
        total += port->counters;
    }
    std::ranges::fill(data.subspan(4), 0);
    // The data counters are in units of four octets.
    for (const auto& [counter, field] : fields)
        set_saturated(data, field,
                      total[counter] / (counter == xmit_octets || counter == rcv_octets ? 4 : 1));
    if (extended) {
        set(data, unicast_xmit, total.unicast(xmit_packets, multicast_xmit_packets));
        set(data, unicast_rcv, total.unicast(rcv_packets, multicast_rcv_packets));
    }
    return Status::ok;
}

} // namespace

void answer_perf_mad(Port& port, Span mad) {
    mad::reply(mad, [&](bool is_set) {
        const u64 attribute = get(mad, mad::attr_id);
        if (attribute == class_port_info && !is_set)
            return answer_class_port_info(port, edit(mad, payload));
        if (attribute == port_counters || attribute == port_counters_extended)
            return answer_counters(port, is_set, attribute == port_counters_extended,
                                   edit(mad, payload));
        return Status::unsupported_attribute;
    });
}

} // namespace sim
