// SPDX-License-Identifier: GPL-2.0
// The files of a port's hw_counters/: its queue counters, and then those of the whole port. One
// that firmware does not measure has no file. Both calls may sleep.
#pragma once

#include "q_counter.hpp"

namespace planar::mlx5 {

Result<Array<const char*>> hw_counter_names(const Firmware& fw);
// The values come in the order of the names.
Result<> query_hw_counters(const Firmware& fw, const QCounter& q_counter, std::span<u64> values);

} // namespace planar::mlx5
