// SPDX-License-Identifier: GPL-2.0
// The sources of a port's counters.
#pragma once

#include "firmware.hpp"

#include <planar/provider.hpp>

namespace planar::mlx5 {

Result<TrafficCounts> read_traffic(const Firmware& firmware, Path path);
Result<ErrorCounts> read_errors(const Firmware& firmware, Path path);

} // namespace planar::mlx5
