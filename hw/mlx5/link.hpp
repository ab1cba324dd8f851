// SPDX-License-Identifier: GPL-2.0
// The port registers: what a link can do, and what it runs at now.
#pragma once

#include "firmware.hpp"

#include <planar/provider.hpp>

namespace planar::mlx5 {

// PTYS and PPCNT name a plane in four bits, where 0 is the whole port.
inline constexpr u8 max_planes = (IFC(ptys_reg, plane_ind)).max;

// Fixed, so worth keeping. Encoded as in PortStatus.
Result<u8> read_max_vls(const Firmware& firmware, u8 port);
// Fills in speed, width and both MTUs.
Result<> read_link(const Firmware& firmware, Path path, PortStatus& status);
// Fills in the speed and width that make the same rate. A bond's is that of a working member.
Result<> read_ethernet_rate(const Firmware& firmware, PortStatus& status);

} // namespace planar::mlx5
