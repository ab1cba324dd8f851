/* SPDX-License-Identifier: GPL-2.0 */
// The numbers that ACCESS_REG takes. The kernel has them in driver.h and device.h.
#pragma once

#include "base/bytes.h"

namespace sim {

enum RegisterId : u16 {
    reg_pcap = 0x5001,
    reg_pmtu = 0x5003,
    reg_ptys = 0x5004,
    reg_paos = 0x5006,
    reg_pfcc = 0x5007,
    reg_ppcnt = 0x5008,
    reg_pvlc = 0x500f,
    reg_pcam = 0x507f,
    reg_node_desc = 0x6001,
    reg_host_endianness = 0x7004,
};

// The values of PPCNT's `grp`.
enum PpcntGroup : u8 {
    ieee_802_3_group = 0x00,
    rfc_2863_group = 0x01,
    rfc_2819_group = 0x02,
    ethernet_extended_group = 0x05,
    per_priority_group = 0x10,
    physical_layer_group = 0x12,
    ib_port_counters_group = 0x20,
    ib_extended_port_counters_group = 0x21,
};

// The values of PTYS's `proto_mask`.
inline constexpr u8 ptys_ib = 1U << 0, ptys_en = 1U << 2;

} // namespace sim
