// SPDX-License-Identifier: GPL-2.0
// A port's counters, for the core's performance agent. Every call may sleep.
#pragma once

#include "../fw/command.hpp"

#include <planar/provider.hpp>

#include <optional>

namespace planar::mlx5 {

Result<TrafficCounts> query_traffic(const Firmware& fw, Path path);
// Only the manager of vports may name another.
Result<TrafficCounts> query_vport_traffic(const Firmware& fw, u32 port_num,
                                          std::optional<u16> other_vport = {});
Result<ErrorCounts> query_errors(const Firmware& fw, Path path);

} // namespace planar::mlx5
