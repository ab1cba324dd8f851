// SPDX-License-Identifier: GPL-2.0
// What follows from a function's being in a bond, or over one.
#pragma once

#include "../api/ethernet.h"
#include "../fw/firmware.hpp"

namespace planar::mlx5 {

// Outside a bond, it visits the function itself. It stops at the first failure, and may sleep.
template <typename Visit> Result<> for_each_member(const Firmware& fw, Visit visit) {
    for (u32 index = 0; index < at_least(fw.info().lag_ports, 1); ++index)
        if (mlx5_core_dev* member = pmlx_get_lag_member(fw.mdev(), index).mdev)
            TRY(visit(member));
    return {};
}

// Returns over how many ports the driver spreads QPs, or 0 if it gives them no affinity.
inline u8 tx_affinity_ports(const Firmware& fw) {
    const pmlx_mdev_info& info = fw.info();
    // Such firmware hashes the packets of a QP that has no affinity, which spreads them better.
    if (info.lag_ports)
        return info.is_lag_hash && fw.cap(CAP_PORT_SELECTION(port_select_flow_table_bypass))
                   ? 0
                   : info.lag_ports;
    // A virtual function cannot see its parent's bond, so it chooses a port in case there is one.
    const u8 ports = fw.cap(CAP_GEN(num_lag_ports));
    return !info.is_lacp_owner && ports > 1 && fw.cap(CAP_GEN(lag_tx_port_affinity)) ? ports : 0;
}

} // namespace planar::mlx5
