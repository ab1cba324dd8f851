// SPDX-License-Identifier: GPL-2.0
// A port's counters, for the core's performance agent. Both calls may sleep.
#pragma once

#include "../fw/command.hpp"

#include <planar/provider.hpp>

namespace planar::mlx5 {

Result<TrafficCounts> query_traffic(const Firmware& fw, Path path);
Result<ErrorCounts> query_errors(const Firmware& fw, Path path);

} // namespace planar::mlx5
