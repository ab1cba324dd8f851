// SPDX-License-Identifier: GPL-2.0
#include "performance_agent.hpp"

namespace planar {
namespace {

enum class Status : u16 {
    ok = 0x00,
    unsupported_version = 0x04,
    unsupported = 0x0c,
    invalid_value = 0x1c
};

// The attributes have the names of ib_pma.h, which are the specification's.
struct Selection {
    u8 reserved;
    u8 port_select;
    Be16 counter_select;
};

struct ClassPortInfo {
    static constexpr u16 attribute = 0x0001;
    static constexpr u16 cap_ext_width = 1U << 9, cap_xmit_wait = 1U << 12;

    u8 base_version = 1;
    u8 class_version = 1;
    Be16 capability_mask = cap_ext_width | cap_xmit_wait;
    Be32 resp_time = 18; // 4.096 us times 2 to this power is about a second.
};

struct PortCounters {
    static constexpr u16 attribute = 0x0012;

    Selection selection;
    Be16 symbol_error_counter;
    u8 link_error_recovery_counter, link_downed_counter;
    Be16 port_rcv_errors, port_rcv_remphys_errors, port_rcv_switch_relay_errors, port_xmit_discards;
    u8 port_xmit_constraint_errors, port_rcv_constraint_errors;
    u8 reserved1;
    u8 link_overrun_errors; // LocalLinkIntegrityErrors is the upper half.
    Be16 reserved2;
    Be16 vl15_dropped;
    Be32 port_xmit_data, port_rcv_data, port_xmit_packets, port_rcv_packets, port_xmit_wait;
};
static_assert(sizeof(PortCounters) == 44);

struct PortCountersExtended {
    static constexpr u16 attribute = 0x001d;

    Selection selection;
    Be32 reserved;
    Be64 port_xmit_data, port_rcv_data, port_xmit_packets, port_rcv_packets;
    Be64 port_unicast_xmit_packets, port_unicast_rcv_packets;
    Be64 port_multicast_xmit_packets, port_multicast_rcv_packets;
};
static_assert(sizeof(PortCountersExtended) == 72);

// A counter of PortCounters stops at all ones.
template <typename T> constexpr T saturate(u64 count, T all_ones = static_cast<T>(~T{})) {
    return count < all_ones ? static_cast<T>(count) : all_ones;
}

// Data counters count four octets as one, whatever the link's width.
constexpr u64 dwords(const TrafficCounts::Direction& direction) { return direction.octets / 4; }

PortCounters port_counters(Selection selection, const TrafficCounts& traffic,
                           const ErrorCounts& errors) {
    return {
        .selection = selection,
        .symbol_error_counter = saturate<u16>(errors.symbol_errors),
        .link_error_recovery_counter = saturate<u8>(errors.link_recoveries),
        .link_downed_counter = saturate<u8>(errors.link_downs),
        .port_rcv_errors = saturate<u16>(errors.receive_errors),
        .port_rcv_remphys_errors = saturate<u16>(errors.remote_physical_errors),
        .port_rcv_switch_relay_errors = saturate<u16>(errors.switch_relay_errors),
        .port_xmit_discards = saturate<u16>(errors.send_discards),
        .port_xmit_constraint_errors = saturate<u8>(errors.send_constraint_errors),
        .port_rcv_constraint_errors = saturate<u8>(errors.receive_constraint_errors),
        .link_overrun_errors =
            static_cast<u8>(saturate<u8>(errors.link_integrity_errors, 0xf) << 4 |
                            saturate<u8>(errors.buffer_overruns, 0xf)),
        .vl15_dropped = saturate<u16>(errors.vl15_drops),
        .port_xmit_data = saturate<u32>(dwords(traffic.sent)),
        .port_rcv_data = saturate<u32>(dwords(traffic.received)),
        .port_xmit_packets = saturate<u32>(traffic.sent.packets),
        .port_rcv_packets = saturate<u32>(traffic.received.packets),
        .port_xmit_wait = saturate<u32>(errors.send_wait),
    };
}

PortCountersExtended port_counters_extended(Selection selection, const TrafficCounts& traffic) {
    return {
        .selection = selection,
        .port_xmit_data = dwords(traffic.sent),
        .port_rcv_data = dwords(traffic.received),
        .port_xmit_packets = traffic.sent.packets,
        .port_rcv_packets = traffic.received.packets,
        .port_unicast_xmit_packets = traffic.sent.unicast_packets,
        .port_unicast_rcv_packets = traffic.received.unicast_packets,
        .port_multicast_xmit_packets = traffic.sent.multicast_packets,
        .port_multicast_rcv_packets = traffic.received.multicast_packets,
    };
}

Result<Status> fill(Provider& provider, Path path, u32 port, const Mad& request, Mad& reply) {
    const u16 attribute = request.header.attribute;
    if (request.header.base_version != 1 || request.header.class_version != 1)
        return Status::unsupported_version;
    // A Set would clear counters, which sysfs and its readers count on never to go back.
    if (request.header.method != MadMethod::get)
        return Status::unsupported;
    if (attribute == ClassPortInfo::attribute) {
        reply.write(ClassPortInfo{});
        return Status::ok;
    }
    if (attribute != PortCounters::attribute && attribute != PortCountersExtended::attribute)
        return Status::unsupported;
    const auto selection = request.read<Selection>();
    if (selection.port_select != port && selection.port_select != 0)
        return Status::invalid_value;
    const TrafficCounts traffic = TRY(provider.traffic(path));
    if (attribute == PortCountersExtended::attribute)
        reply.write(port_counters_extended(selection, traffic));
    else
        reply.write(port_counters(selection, traffic, TRY(provider.errors(path))));
    return Status::ok;
}

} // namespace

Result<> answer_performance_request(Provider& provider, Path path, u32 port, const Mad& request,
                                    Mad& reply) {
    reply = {.header = request.header};
    reply.header.method = MadMethod::get_response;
    reply.header.status = static_cast<u16>(TRY(fill(provider, path, port, request, reply)));
    return {};
}

} // namespace planar
