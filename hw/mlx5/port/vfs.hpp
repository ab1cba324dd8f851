// SPDX-License-Identifier: GPL-2.0
// What an InfiniBand physical function sets for its VFs, and tells of them: `ip link set DEV vf`.
//
// Every call may sleep. RTNL lets only one run at a time.
#pragma once

#include "../api/eswitch.h"
#include "counters.hpp"

namespace planar::mlx5 {

// A link state is one of IFLA_VF_LINK_STATE_*, and a GUID's type one of IFLA_VF_IB_*_GUID.
Result<u32> query_vf_link_state(const Firmware& fw, u32 port_num, u32 vf);
Result<> set_vf_link_state(const Firmware& fw, u32 port_num, u32 vf, u32 link_state);
Result<pmlx_vf_settings> vf_settings(const Firmware& fw, u32 vf);
Result<> set_vf_guid(const Firmware& fw, u32 port_num, u32 vf, u32 type, u64 guid);
Result<TrafficCounts> query_vf_traffic(const Firmware& fw, u32 port_num, u32 vf);

} // namespace planar::mlx5
