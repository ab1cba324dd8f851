/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>

namespace sim {

// Time stands still unless it is advanced, so tests need no clock.
class Timers {
public:
    using Duration = std::chrono::nanoseconds;

    Duration now() const { return now_; }
    void after(Duration delay, std::function<void()> action) {
        pending_.emplace(now_ + delay, std::move(action));
    }
    std::optional<Duration> next() const {
        return pending_.empty() ? std::nullopt : std::optional{pending_.begin()->first};
    }
    void advance_to(Duration time) {
        now_ = time;
        while (!pending_.empty() && pending_.begin()->first <= now_)
            pending_.extract(pending_.begin()).mapped()();
    }

private:
    Duration now_{};
    std::multimap<Duration, std::function<void()>> pending_;
};

} // namespace sim
