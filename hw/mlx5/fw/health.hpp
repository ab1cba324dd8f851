// SPDX-License-Identifier: GPL-2.0
// Whether firmware has died, and which CQs must hear of it. All of this serves any context.
//
// Lock order: a CQ's lock, then watchers_.
//
// After a death, mlx5_core removes our binding and makes the function afresh. The removal waits for
// the kernel's consumers, and they wait for completions that hardware will never write. So each
// WR must complete in software, whenever it was posted:
//
// - A poll that finds is_dead() flushes whatever is outstanding. That leaves only the need to make
//   the consumer poll.
// - A CQ that was armed before the death is on our list, and `declare_dead` wakes it.
// - A CQ that is armed for the first time joins the list, and then tests is_dead(). Both sides hold
//   watchers_, so either `declare_dead` finds it on the list, or it finds the flag and wakes
//   itself.
// - A WR that is posted after the death wakes its CQ itself.
// - A CQ that was never armed has no handler to call. Its consumer polls by itself.
//
// A CQ leaves the list before it frees its pmlx_core_cq, and waking happens under watchers_, so we
// never wake one that is gone. Death is final for a binding, so the flag is never cleared.
#pragma once

#include "../api/mdev.h"

#include <planar/list.hpp>
#include <planar/lock.hpp>

namespace planar::mlx5 {

class Health : Pinned {
public:
    struct Watcher {
        pmlx_core_cq* cq = nullptr;
        ListLink<Watcher> link;
    };

    bool is_dead() const { return is_dead_.load(); }

    void watch(Watcher& watcher) { watchers_.lock()->push_back(watcher); }
    void unwatch(Watcher& watcher) { watchers_.lock()->erase(watcher); }

    // Returns false if that was already known.
    bool declare_dead() {
        auto watchers = watchers_.lock();
        if (is_dead())
            return false;
        is_dead_.store(true);
        watchers->for_each([](const Watcher& watcher) { pmlx_core_cq_wake(watcher.cq); });
        return true;
    }

private:
    Published<bool> is_dead_;
    SpinLocked<List<Watcher>> watchers_{"planar_mlx5_health"};
};

} // namespace planar::mlx5
