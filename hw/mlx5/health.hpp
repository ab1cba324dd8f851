// SPDX-License-Identifier: GPL-2.0
// Whether firmware has died, and who must hear of it. mlx5_core then makes the function afresh.
#pragma once

#include "mlx5_core.h"
#include "number_table.hpp"

#include <planar/lock.hpp>

namespace planar::mlx5 {

class Health : Pinned {
public:
    struct Watcher {
        u32 number = 0;
        pmlx_core_cq* cq = nullptr;
        Watcher* next = nullptr;
    };

    bool is_dead() const { return is_dead_.load(); }

    void watch(Watcher& watcher) { watchers_.lock()->insert(watcher); }
    void unwatch(Watcher& watcher) { watchers_.lock()->erase(watcher); }

    // Any context. Returns whether this is news.
    bool declare_dead() {
        auto watchers = watchers_.lock();
        if (is_dead())
            return false;
        is_dead_.store(true);
        watchers->each([](const Watcher& watcher) { pmlx_core_cq_wake(watcher.cq); });
        return true;
    }

private:
    Published<bool> is_dead_;
    SpinLocked<NumberTable<Watcher, 16>> watchers_{"planar_mlx5_health"};
};

} // namespace planar::mlx5
