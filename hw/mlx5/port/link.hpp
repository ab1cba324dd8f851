// SPDX-License-Identifier: GPL-2.0
// The port registers: what a link can do, and what it runs at now. Every call may sleep.
#pragma once

#include "../fw/command.hpp"

#include <planar/provider.hpp>

namespace planar::mlx5 {

// PTYS and PPCNT name a plane in four bits, where 0 is the whole port.
inline constexpr u8 max_planes = IFC(ptys_reg, plane_ind).max;

// It never changes, so the caller may keep it. It is encoded as ib_port_attr's max_vl_num.
Result<u8> query_max_vl_num(const Firmware& fw, u32 port_num);

// It asks for both registers at once, and the caller can send a command of its own meanwhile.
class IbLinkQuery {
public:
    IbLinkQuery(const Firmware& fw, Path path);
    // Fills in the speed, the width and, if firmware tells them, both MTUs.
    Result<> finish(PortStatus& status);

private:
    const Firmware& fw_;
    Register<LAYOUT(ptys_reg)> ptys_{MLX5_REG_PTYS};
    Register<LAYOUT(pmtu_reg)> pmtu_{MLX5_REG_PMTU};
};

// Fills in a speed and a width that make the link's rate. A bond has that of a working member.
Result<> query_ethernet_link(const Firmware& fw, PortStatus& status);

} // namespace planar::mlx5
