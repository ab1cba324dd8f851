// SPDX-License-Identifier: GPL-2.0
// The attributes that only a switch has.
#include "fabric/subnet_agent.h"

namespace sim {

using mad::Status;

Status answer_switch_info(const SmpRequest& request) {
    using namespace switch_info;
    const Span info = request.node().switching->info;
    const bool refused = request.is_set && get(request.data, linear_top) >= get(info, linear_cap);
    if (request.is_set && !refused) {
        for (const Field field : {linear_top, defaults, lifetime, multicast_top})
            set(info, field, get(request.data, field));
        if (get(request.data, port_state_change))
            set(info, port_state_change, 0);
    }
    copy(request.data, info);
    return refused ? Status::invalid_value : Status::ok;
}

Status answer_unicast_table(const SmpRequest& request) {
    constexpr u8 no_route = 0xff;
    SwitchState& tables = *request.node().switching;
    const std::size_t first = request.modifier * request.data.size();
    if (first >= get(tables.info, switch_info::linear_cap))
        return Status::invalid_value;
    if (request.is_set) {
        tables.unicast.resize(std::max(tables.unicast.size(), first + request.data.size()),
                              no_route);
        copy(Span{tables.unicast}.subspan(first), request.data);
    } else if (first < tables.unicast.size()) {
        copy(request.data, View{tables.unicast}.subspan(first));
    } else {
        std::ranges::fill(request.data, no_route);
    }
    return Status::ok;
}

// A block holds 32 LIDs, and for each a mask of the 16 ports at the modifier's position.
Status answer_multicast_table(const SmpRequest& request) {
    constexpr std::size_t per_block = 32;
    const PortMask window{0xffff};
    SwitchState& tables = *request.node().switching;
    const std::size_t first = (request.modifier & 0x1ff) * per_block;
    const std::size_t shift = std::size_t{request.modifier >> 28} * 16;
    if (first >= get(tables.info, switch_info::multicast_cap) || shift > request.node().spec.ports)
        return Status::invalid_value;
    for (std::size_t i = 0; i < per_block; ++i) {
        const Field entry{16 * i, 16};
        const u16 lid = first_multicast_lid + first + i;
        PortMask& ports = tables.multicast[lid];
        if (request.is_set)
            ports = (ports & ~(window << shift)) | PortMask{get(request.data, entry)} << shift;
        set(request.data, entry, (ports >> shift & window).to_ulong());
        if (ports.none())
            tables.multicast.erase(lid);
    }
    return Status::ok;
}

} // namespace sim
