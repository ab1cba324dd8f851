/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/bytes.h"

#include <array>

namespace sim {

enum class Counter : u8 {
    symbol_error,
    link_error_recovery,
    link_downed,
    rcv_errors,
    rcv_remote_physical_errors,
    rcv_switch_relay_errors,
    xmit_discards,
    xmit_constraint_errors,
    rcv_constraint_errors,
    local_link_integrity_errors,
    excessive_buffer_overrun_errors,
    vl15_dropped,
    xmit_octets,
    rcv_octets,
    xmit_packets,
    rcv_packets,
    xmit_wait,
    // PortRcvErrorDetails.
    local_physical_errors,
    malformed_packet_errors,
    buffer_overrun_errors,
    dlid_mapping_errors,
    vl_mapping_errors,
    looping_errors,
    // PortXmitDiscardDetails.
    inactive_discards,
    neighbor_mtu_discards,
    sw_lifetime_limit_discards,
    sw_hoq_lifetime_limit_discards,
    // These are in a driver's hw_counters/.
    rx_icrc_encapsulated,
    rp_cnp_ignored,
    rp_cnp_handled,
    np_ecn_marked_roce_packets,
    np_cnp_sent,
    // Each is a share of the total above.
    multicast_xmit_octets,
    multicast_rcv_octets,
    multicast_xmit_packets,
    multicast_rcv_packets,
    count,
};

// What `simctl counter` can set, in the order of Counter.
inline constexpr std::string_view counter_names[] = {
    "symbol_error",
    "link_error_recovery",
    "link_downed",
    "port_rcv_errors",
    "port_rcv_remote_physical_errors",
    "port_rcv_switch_relay_errors",
    "port_xmit_discards",
    "port_xmit_constraint_errors",
    "port_rcv_constraint_errors",
    "local_link_integrity_errors",
    "excessive_buffer_overrun_errors",
    "VL15_dropped",
    "xmit_octets",
    "rcv_octets",
    "xmit_packets",
    "rcv_packets",
    "port_xmit_wait",
    "port_local_physical_errors",
    "port_malformed_packet_errors",
    "port_buffer_overrun_errors",
    "port_dlid_mapping_errors",
    "port_vl_mapping_errors",
    "port_looping_errors",
    "port_inactive_discards",
    "port_neighbor_mtu_discards",
    "port_sw_lifetime_limit_discards",
    "port_sw_hoq_lifetime_limit_discards",
    "rx_icrc_encapsulated",
    "rp_cnp_ignored",
    "rp_cnp_handled",
    "np_ecn_marked_roce_packets",
    "np_cnp_sent",
};
static_assert(std::size(counter_names) == std::to_underlying(Counter::multicast_xmit_octets));

// Where a register, a command or a MAD reports a counter.
struct CounterField {
    Counter counter;
    Field field;
};

class Counters {
public:
    u64& operator[](Counter counter) { return values_[static_cast<std::size_t>(counter)]; }
    u64 operator[](Counter counter) const { return values_[static_cast<std::size_t>(counter)]; }

    Counters& operator+=(const Counters& other) {
        for (std::size_t i = 0; i < values_.size(); ++i)
            values_[i] += std::min(other.values_[i], ~values_[i]);
        return *this;
    }

    void count_sent(u64 octets, bool is_multicast, u32 times = 1) {
        using enum Counter;
        add(xmit_octets, xmit_packets, octets, times);
        if (is_multicast)
            add(multicast_xmit_octets, multicast_xmit_packets, octets, times);
    }
    void count_received(u64 octets, bool is_multicast, u32 times = 1) {
        using enum Counter;
        add(rcv_octets, rcv_packets, octets, times);
        if (is_multicast)
            add(multicast_rcv_octets, multicast_rcv_packets, octets, times);
    }

    // A counter that its field cannot hold shows as all ones.
    void write(Span data, std::span<const CounterField> fields) const {
        for (const auto& [counter, field] : fields)
            set_saturated(data, field, (*this)[counter]);
    }

    // A total that was set or cleared may be below its multicast share.
    u64 unicast(Counter total, Counter multicast) const {
        return (*this)[total] - share(total, multicast);
    }
    u64 share(Counter total, Counter multicast) const {
        return std::min((*this)[total], (*this)[multicast]);
    }

private:
    void add(Counter data, Counter packets, u64 octets, u32 times) {
        (*this)[data] += octets * times;
        (*this)[packets] += times;
    }

    std::array<u64, static_cast<std::size_t>(Counter::count)> values_{};
};

} // namespace sim
