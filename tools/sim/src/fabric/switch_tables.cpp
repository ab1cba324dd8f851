// SPDX-License-Identifier: GPL-2.0
// The attributes that only a switch has.
#include "fabric/sma.h"

namespace sim {

using mad::Status;

Status answer_switch_info(const SmpRequest& request) {
    using namespace switch_info;
    const Span info = request.node().switching->info;
    const bool refused =
        request.is_set && get(request.data, linear_fdb_top) >= get(info, linear_fdb_cap);
    if (request.is_set && !refused) {
        for (const Field field : {linear_fdb_top, default_ports, lifetime, multicast_fdb_top})
            set(info, field, get(request.data, field));
        if (get(request.data, port_state_change))
            set(info, port_state_change, 0);
    }
    copy(request.data, info);
    return refused ? Status::invalid_value : Status::ok;
}

Status answer_lft(const SmpRequest& request) {
    constexpr u8 no_route = SwitchState::no_route;
    SwitchState& tables = *request.node().switching;
    const std::size_t first = request.attr_mod * request.data.size();
    if (first >= get(tables.info, switch_info::linear_fdb_cap))
        return Status::invalid_value;
    if (request.is_set) {
        tables.lft.resize(std::max(tables.lft.size(), first + request.data.size()), no_route);
        copy(Span{tables.lft}.subspan(first), request.data);
    } else if (first < tables.lft.size()) {
        copy(request.data, View{tables.lft}.subspan(first));
    } else {
        std::ranges::fill(request.data, no_route);
    }
    return Status::ok;
}

// A block holds 32 LIDs, and for each a mask of the 16 ports at the modifier's position.
Status answer_mft(const SmpRequest& request) {
    constexpr std::size_t per_block = 32;
    const PortMask window{0xffff};
    SwitchState& tables = *request.node().switching;
    const std::size_t first = (request.attr_mod & 0x1ff) * per_block;
    const std::size_t shift = std::size_t{request.attr_mod >> 28} * 16;
    if (first >= get(tables.info, switch_info::multicast_fdb_cap) ||
        shift > request.node().spec.ports)
        return Status::invalid_value;
    for (std::size_t i = 0; i < per_block; ++i) {
        const Field entry{16 * i, 16};
        const u16 lid = first_multicast_lid + first + i;
        PortMask& ports = tables.mft[lid];
        if (request.is_set)
            ports = (ports & ~(window << shift)) | PortMask{get(request.data, entry)} << shift;
        set(request.data, entry, (ports >> shift & window).to_ulong());
        if (ports.none())
            tables.mft.erase(lid);
    }
    return Status::ok;
}

} // namespace sim
