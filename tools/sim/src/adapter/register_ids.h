/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/bytes.h"

namespace sim {

enum RegisterId : u16 {
    pcap_register = 0x5001,
    pmtu_register = 0x5003,
    ptys_register = 0x5004,
    paos_register = 0x5006,
    pfcc_register = 0x5007,
    ppcnt_register = 0x5008,
    pvlc_register = 0x500f,
    node_description_register = 0x6001,
    host_endianness_register = 0x7004,
};

} // namespace sim
