// SPDX-License-Identifier: GPL-2.0
#include "performance_agent.hpp"

namespace planar {
namespace {

enum class Status : u16 { ok = 0x00, bad_version = 0x04, unsupported = 0x0c, invalid_value = 0x1c };

struct Selection {
    u8 reserved;
    u8 port;
    Be16 counters;
};

struct ClassPortInfo {
    static constexpr u16 attribute = 0x0001;
    static constexpr u16 extended_width = 1U << 9, has_send_wait = 1U << 12;

    u8 base_version = 1;
    u8 class_version = 1;
    Be16 capabilities = extended_width | has_send_wait;
    Be32 response_time = 18; // 4.096 us times 2 to this: about a second
};

struct PortCounters {
    static constexpr u16 attribute = 0x0012;

    Selection selection;
    Be16 symbol_errors;
    u8 link_recoveries, link_downs;
    Be16 receive_errors, remote_physical_errors, switch_relay_errors, send_discards;
    u8 send_constraint_errors, receive_constraint_errors;
    u8 reserved1;
    u8 link_integrity_and_overruns;
    Be16 reserved2;
    Be16 vl15_drops;
    Be32 sent_words, received_words, sent_packets, received_packets, send_wait;
};
static_assert(sizeof(PortCounters) == 44);

struct PortCountersExtended {
    static constexpr u16 attribute = 0x001d;

    Selection selection;
    Be32 reserved;
    Be64 sent_words, received_words, sent_packets, received_packets;
    Be64 sent_unicast, received_unicast, sent_multicast, received_multicast;
};
static_assert(sizeof(PortCountersExtended) == 72);

// A narrow counter stops at all ones.
template <typename T> constexpr T limit(u64 count, T all_ones = static_cast<T>(~T{})) {
    return count < all_ones ? static_cast<T>(count) : all_ones;
}

// Data counters count four octets as one, whatever the link's width.
constexpr u64 words(const TrafficCounts::Direction& direction) { return direction.octets / 4; }

PortCounters narrow(Selection selection, const TrafficCounts& traffic, const ErrorCounts& errors) {
    return {
        .selection = selection,
        .symbol_errors = limit<u16>(errors.symbol_errors),
        .link_recoveries = limit<u8>(errors.link_recoveries),
        .link_downs = limit<u8>(errors.link_downs),
        .receive_errors = limit<u16>(errors.receive_errors),
        .remote_physical_errors = limit<u16>(errors.remote_physical_errors),
        .switch_relay_errors = limit<u16>(errors.switch_relay_errors),
        .send_discards = limit<u16>(errors.send_discards),
        .send_constraint_errors = limit<u8>(errors.send_constraint_errors),
        .receive_constraint_errors = limit<u8>(errors.receive_constraint_errors),
        .link_integrity_and_overruns =
            static_cast<u8>(limit<u8>(errors.link_integrity_errors, 0xf) << 4 |
                            limit<u8>(errors.buffer_overruns, 0xf)),
        .vl15_drops = limit<u16>(errors.vl15_drops),
        .sent_words = limit<u32>(words(traffic.sent)),
        .received_words = limit<u32>(words(traffic.received)),
        .sent_packets = limit<u32>(traffic.sent.packets),
        .received_packets = limit<u32>(traffic.received.packets),
        .send_wait = limit<u32>(errors.send_wait),
    };
}

PortCountersExtended wide(Selection selection, const TrafficCounts& traffic) {
    return {
        .selection = selection,
        .sent_words = words(traffic.sent),
        .received_words = words(traffic.received),
        .sent_packets = traffic.sent.packets,
        .received_packets = traffic.received.packets,
        .sent_unicast = traffic.sent.unicast_packets,
        .received_unicast = traffic.received.unicast_packets,
        .sent_multicast = traffic.sent.multicast_packets,
        .received_multicast = traffic.received.multicast_packets,
    };
}

Result<Status> fill(Provider& provider, Path path, u32 port, const Mad& request, Mad& reply) {
    const u16 attribute = request.header.attribute;
    if (request.header.base_version != 1 || request.header.class_version != 1)
        return Status::bad_version;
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
    if (selection.port != port && selection.port != 0)
        return Status::invalid_value;
    const TrafficCounts traffic = TRY(provider.traffic(path));
    if (attribute == PortCountersExtended::attribute)
        reply.write(wide(selection, traffic));
    else
        reply.write(narrow(selection, traffic, TRY(provider.errors(path))));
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
