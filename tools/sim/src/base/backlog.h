/* SPDX-License-Identifier: GPL-2.0 */
// Work that a doorbell has asked for and that has not started. It starts in a seeded order.
#pragma once

#include "base/bytes.h"

#include <array>
#include <cstdlib>
#include <functional>

namespace sim {

class Backlog {
public:
    using Work = std::function<void()>;
    static constexpr u32 default_seed = 1;

    explicit Backlog(u32 seed = default_seed)
        : random_{0, static_cast<u16>(seed), static_cast<u16>(seed >> 16)} {}

    bool empty() const { return waiting_.empty(); }
    void add(Work work) { waiting_.push_back(std::move(work)); }
    Work take_any() {
        std::swap(waiting_[below(waiting_.size())], waiting_.back());
        Work taken = std::move(waiting_.back());
        waiting_.pop_back();
        return taken;
    }
    // For any other choice that hardware is free to make either way.
    bool toss() { return below(2) == 0; }

private:
    std::size_t below(std::size_t bound) { return ::nrand48(random_.data()) * bound >> 31; }

    std::array<u16, 3> random_;
    std::vector<Work> waiting_;
};

} // namespace sim
