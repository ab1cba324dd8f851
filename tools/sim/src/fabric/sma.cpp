// SPDX-License-Identifier: GPL-2.0
#include "fabric/sma.h"

#include "fabric/mirrors.h"
#include "fabric/traps.h"

namespace sim {
namespace {

using mad::Status;

namespace node_info {
constexpr Field base_version{0, 8}, class_version{8, 8}, type{16, 8}, ports{24, 8},
    system_guid{32, 64}, guid{96, 64}, port_guid{160, 64}, partition_cap{224, 16}, device{240, 16},
    local_port{288, 8}, vendor{296, 24};
} // namespace node_info

std::size_t pkey_capacity(const Node& node) {
    return node.switching ? PortSettings::switch_pkeys : PortSettings::adapter_pkeys;
}

Status answer_node_description(const SmpRequest& request) {
    if (request.is_set)
        return Status::unsupported_attribute;
    copy(request.data, bytes_of(request.node().spec.description));
    return Status::ok;
}

Status answer_node_info(const SmpRequest& request) {
    if (request.is_set)
        return Status::unsupported_attribute;
    const NodeSpec& spec = request.node().spec;
    const Span data = request.data;
    set(data, node_info::base_version, 1);
    set(data, node_info::class_version, 1);
    set(data, node_info::type,
        spec.is_switch   ? node_type::ib_switch
        : spec.is_router ? node_type::router
                         : node_type::ca);
    set(data, node_info::ports, spec.ports);
    set(data, node_info::system_guid, spec.system_guid);
    set(data, node_info::guid, spec.guid);
    set(data, node_info::port_guid, request.arrival.end_port().settings->guid[0]);
    set(data, node_info::partition_cap, pkey_capacity(request.node()));
    set(data, node_info::device, spec.device);
    set(data, node_info::local_port, request.arrival.number);
    set(data, node_info::vendor, spec.vendor);
    return Status::ok;
}

Status answer_guid_info(const SmpRequest& request) {
    if (request.attr_mod != 0)
        return Status::invalid_value;
    Port& port = request.arrival.end_port();
    auto& guids = port.settings->guid;
    const auto before = guids;
    for (std::size_t i = 0; i < (*port.settings)[port_info::guid_cap]; ++i) {
        const Field entry{64 * i, 64};
        if (request.is_set && i > 0)
            guids[i] = get(request.data, entry);
        set(request.data, entry, guids[i]);
    }
    if (port.host && guids != before)
        port.host->notify(PortEvent::guid);
    return Status::ok;
}

Status answer_pkey_table(const SmpRequest& request) {
    constexpr std::size_t per_block = 32;
    Port* port =
        request.node().switching ? request.node().port(request.attr_mod >> 16) : &request.arrival;
    const std::size_t first = (request.attr_mod & 0xffff) * per_block;
    if (!port || first >= pkey_capacity(request.node()))
        return Status::invalid_value;
    PortSettings& settings = *port->settings;
    bool changed = false;
    for (std::size_t i = 0; i < per_block; ++i) {
        const Field entry{16 * i, 16};
        if (request.is_set && get(request.data, entry) != settings.pkey(first + i)) {
            settings.pkeys.resize(std::max(settings.pkeys.size(), first + i + 1));
            settings.pkeys[first + i] = get(request.data, entry);
            changed = true;
        }
        set(request.data, entry, settings.pkey(first + i));
    }
    if (port->host && changed)
        port->host->notify(PortEvent::pkey);
    return Status::ok;
}

Status answer_qos_table(const SmpRequest& request, u16 attribute) {
    const bool is_switch = request.node().switching != nullptr;
    const u32 beyond_port = request.attr_mod >> 8;
    const bool valid =
        attribute == smp::sl_to_vl_table
            ? !is_switch || request.node().port(beyond_port)
            : beyond_port % 256 == 0 && beyond_port >> 8 >= 1 && beyond_port >> 8 <= 4;
    const Port* port = is_switch ? request.node().port(request.attr_mod & 0xff) : &request.arrival;
    if (!port || !valid)
        return Status::invalid_value;
    auto& tables = request.node().qos_tables;
    const bool has_input_port = is_switch || attribute != smp::sl_to_vl_table;
    const std::array<u32, 3> key{attribute, port->number, has_input_port ? beyond_port : 0};
    if (request.is_set)
        copy(tables[key], request.data);
    else if (tables.contains(key))
        copy(request.data, tables[key]);
    return Status::ok;
}

// PortInfo shows FDR10 as QDR, and only this attribute tells them apart.
Status answer_mellanox_port_info(const SmpRequest& request) {
    constexpr Field supported{56, 8}, enabled{88, 8}, active{120, 8};
    const Port* port = addressed_port(request, request.attr_mod);
    if (!port)
        return Status::invalid_value;
    std::ranges::fill(request.data, 0);
    for (const Field field : {supported, enabled, active})
        set(request.data, field, port->rate().speed->name == "FDR10");
    return Status::ok;
}

// All zeros say that the port has no choice of FEC modes.
Status answer_port_info_extended(const SmpRequest& request) {
    if (request.is_set)
        return Status::unsupported_attribute;
    return addressed_port(request, request.attr_mod) ? Status::ok : Status::invalid_value;
}

Status dispatch(const SmpRequest& request, u16 attribute) {
    const bool is_switch = request.node().switching != nullptr;
    switch (attribute) {
    case smp::node_description:
        return answer_node_description(request);
    case smp::node_info:
        return answer_node_info(request);
    case smp::guid_info:
        return answer_guid_info(request);
    case smp::port_info:
        return answer_port_info(request);
    case smp::port_info_extended:
        return answer_port_info_extended(request);
    case smp::pkey_table:
        return answer_pkey_table(request);
    case smp::sl_to_vl_table:
    case smp::vl_arbitration_table:
        return answer_qos_table(request, attribute);
    case smp::mellanox_extended_port_info:
        return answer_mellanox_port_info(request);
    case smp::switch_info:
        return is_switch ? answer_switch_info(request) : Status::unsupported_attribute;
    case smp::linear_forwarding_table:
        return is_switch ? answer_lft(request) : Status::unsupported_attribute;
    case smp::multicast_forwarding_table:
        return is_switch ? answer_mft(request) : Status::unsupported_attribute;
    default:
        return Status::unsupported_attribute;
    }
}

enum class Access : u8 { full, without_m_key, denied };

// A manager that stays silent for the lease after a violation loses its protection against Gets.
Access check_m_key(Fabric& fabric, Port& port, View smp, u16 slid) {
    using namespace port_info;
    constexpr u64 hidden = 1, unreadable = 2; // the levels of protection
    PortSettings& settings = *port.settings;
    const Timers::Duration now = fabric.timers().now();
    if (settings.m_key_lease_end && *settings.m_key_lease_end <= now) {
        set(settings.info, m_key_protection, 0);
        settings.m_key_lease_end.reset();
    }
    if (settings[m_key] == 0 || settings[m_key] == get(smp, smp::m_key)) {
        settings.m_key_lease_end.reset();
        return Access::full;
    }
    if (get(smp, mad::method) == mad::get_method && settings[m_key_protection] < unreadable)
        return settings[m_key_protection] == hidden ? Access::without_m_key : Access::full;
    settings.count_violation(m_key_violations);
    if (settings[m_key_lease] != 0 && !settings.m_key_lease_end)
        settings.m_key_lease_end = now + std::chrono::seconds{settings[m_key_lease]};
    trap_bad_m_key(fabric, port, smp, slid);
    return Access::denied;
}

} // namespace

Port* addressed_port(const SmpRequest& request, u8 number) {
    return number == 0 && !request.node().switching ? &request.arrival
                                                    : request.node().port(number);
}

bool answer_smp(Fabric& fabric, Port& port, Span smp, MKey m_key, u16 slid) {
    const Access access =
        m_key == MKey::check ? check_m_key(fabric, port.end_port(), smp, slid) : Access::full;
    if (access == Access::denied)
        return false;
    mad::reply(smp, [&](bool is_set) {
        const SmpRequest request{fabric,
                                 port,
                                 is_set,
                                 static_cast<u32>(get(smp, mad::attr_mod)),
                                 edit(smp, smp::data),
                                 access == Access::without_m_key};
        if (!is_set)
            std::ranges::fill(request.data, 0);
        const Status status = dispatch(request, get(smp, mad::attr_id));
        if (is_set)
            update_mirrors(*port.node);
        return status;
    });
    return true;
}

} // namespace sim
