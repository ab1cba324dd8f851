// SPDX-License-Identifier: GPL-2.0
// The PortInfo attribute, through which a subnet manager addresses and activates a port.
#include "fabric/sma.h"

namespace sim {
namespace {

using mad::Status;
using namespace port_info;

constexpr std::array end_port_fields{m_key,
                                     gid_prefix,
                                     lid,
                                     sm_lid,
                                     m_key_lease,
                                     m_key_protection,
                                     lmc,
                                     sm_sl,
                                     init_type_reply,
                                     multicast_pkey_trap_suppression,
                                     subnet_timeout,
                                     m_key_violations,
                                     p_key_violations,
                                     q_key_violations};
constexpr std::array link_fields{vl_high_limit, vl_stall_and_hoq_life, enforce_inbound,
                                 enforce_outbound, error_thresholds};
constexpr std::array fields_kept_on_zero{neighbor_mtu, operational_vls, link_down_default};

constexpr u8 all_supported_widths = 0xff;

// A port supports its own speed and every slower one.
u8 up_to(u8 bit) { return bit ? 2 * bit - 1 : 0; }

void read_port_info(const Port& port, const Port& arrival, Span data) {
    const Speed& speed = *port.rate().speed;
    copy(data, port.settings->info);
    set(data, local_port, arrival.number);
    set(data, state, static_cast<u8>(port.state()));
    set(data, physical_state, static_cast<u8>(port.physical_state()));
    set(data, width_active, port.rate().width->port_info);
    set(data, speed_active, speed.base);
    set(data, speed_ext_active, speed.extended);
    set(data, speed_ext2_active, speed.extended2);
    set(data, width_supported, port.widths_supported());
    set(data, width_enabled, port.widths_enabled());
    for (const Field field : {speed_supported, speed_enabled})
        set(data, field, up_to(speed.base));
    for (const Field field : {speed_ext_supported, speed_ext_enabled})
        set(data, field, up_to(speed.extended));
    for (const Field field : {speed_ext2_supported, speed_ext2_enabled})
        set(data, field, speed.extended2);
}

bool is_valid(const Port& port, View data) {
    const u64 wanted = get(data, state);
    const u64 physical = get(data, physical_state);
    const u64 lanes = get(data, width_enabled);
    const PortState now = port.state();
    const bool can_move = wanted <= static_cast<u8>(PortState::down) ||
                          (wanted == static_cast<u8>(PortState::armed) && now == PortState::init) ||
                          (wanted == static_cast<u8>(PortState::active) && now >= PortState::armed);
    const bool has_lanes = lanes == all_supported_widths || !(lanes & ~port.widths_supported());
    return can_move && has_lanes && physical <= static_cast<u8>(PhysicalState::disabled) &&
           get(data, lid) < first_multicast_lid && get(data, sm_lid) < first_multicast_lid &&
           get(data, neighbor_mtu) <= (*port.settings)[mtu_cap];
}

void write_port_info(Port& port, View data) {
    const Span info = port.settings->info;
    if (&port == &port.end_port())
        for (const Field field : end_port_fields)
            set(info, field, get(data, field));
    for (const Field field : link_fields)
        set(info, field, get(data, field));
    for (const Field field : fields_kept_on_zero)
        if (get(data, field) != 0)
            set(info, field, get(data, field));
    if (const u8 lanes = get(data, width_enabled); lanes != 0)
        port.widths_disabled = ~lanes;
    if (get(data, state) >= static_cast<u8>(PortState::armed))
        port.settings->state = static_cast<PortState>(get(data, state));
}

void raise_events(Host& host, const PortSettings& before, const PortSettings& now, View data) {
    if (before[lid] != now[lid] || before[lmc] != now[lmc])
        host.notify(PortEvent::lid);
    if (before[gid_prefix] != now[gid_prefix])
        host.notify(PortEvent::guid);
    if (get(data, client_reregister))
        host.notify(PortEvent::client_reregister);
    if (before.state != now.state && now.state == PortState::active)
        host.notify(PortEvent::active);
}

// The change waits, because the reply may have to leave through the link that is about to drop.
void schedule_link_change(Fabric& fabric, Port& port, View data) {
    const u64 physical = get(data, physical_state);
    const bool to_down = get(data, state) == static_cast<u8>(PortState::down);
    if (port.number == 0)
        return;
    if (physical == static_cast<u8>(PhysicalState::disabled))
        fabric.after_delivery([&] { fabric.set_disabled(port, true); });
    else if (physical != 0 || (to_down && !port.disabled))
        fabric.after_delivery([&] { fabric.retrain(port); });
}

} // namespace

Status answer_port_info(const SmpRequest& request) {
    Port* port = addressed_port(request, request.attr_mod);
    if (!port)
        return Status::invalid_value;
    const bool refused = request.is_set && !is_valid(*port, request.data);
    if (request.is_set && !refused) {
        const PortSettings before = *port->settings;
        write_port_info(*port, request.data);
        if (port->host)
            raise_events(*port->host, before, *port->settings, request.data);
        schedule_link_change(request.fabric, *port, request.data);
    }
    read_port_info(*port, request.arrival, request.data);
    if (request.hides_m_key)
        set(request.data, m_key, 0);
    return refused ? Status::invalid_value : Status::ok;
}

} // namespace sim
