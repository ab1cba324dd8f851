/* SPDX-License-Identifier: GPL-2.0 */
// The two clocks from which a queue can take the timestamps of its CQEs.
#pragma once

#include "fw/vhca.h"

namespace sim {

enum class Clock : u8 { free_running, real_time };

// Returns nothing if `capability`, which is one of the three *_ts_format, lacks that `ts_format`.
inline std::optional<Clock> clock_for(u64 ts_format, u64 capability) {
    if (ts_format == MLX5_TIMESTAMP_FORMAT_FREE_RUNNING)
        return capability == MLX5_TIMESTAMP_FORMAT_CAP_REAL_TIME
                   ? std::nullopt
                   : std::optional{Clock::free_running};
    // To an adapter with only the free-running clock, even the default format is unknown.
    if (capability == MLX5_TIMESTAMP_FORMAT_CAP_FREE_RUNNING ||
        ts_format > MLX5_TIMESTAMP_FORMAT_REAL_TIME)
        return std::nullopt;
    return Clock::real_time;
}

// The real-time clock gives seconds and nanoseconds. Nothing sets it, so it too starts at zero.
inline u64 timestamp(const Vhca& vhca, Clock clock) {
    constexpr u64 second = 1'000'000'000;
    const u64 now = vhca.clock();
    return clock == Clock::real_time ? now / second << 32 | now % second : now;
}

} // namespace sim
