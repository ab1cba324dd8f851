// SPDX-License-Identifier: GPL-2.0
// Routes the asynchronous events of QPs and shared queues to their owners.
#pragma once

#include "number_table.hpp"

#include <planar/lock.hpp>

namespace planar::mlx5 {

class QueueEvents : Pinned {
public:
    // Once it is destroyed, its owner hears no more.
    struct Subscription : Pinned {
        ~Subscription();

        QueueEvents* events = nullptr;
        u32 number = 0; // with a high bit for a shared queue
        void* owner = nullptr;
        Subscription* next = nullptr;
    };

    static bool knows(u64 type);
    void subscribe(Subscription& subscription, bool is_shared_queue, u32 number, void* owner);
    // One at a time, and may sleep, as owners' handlers may.
    void deliver(u8 type, u32 number);

private:
    struct Subscribers {
        NumberTable<Subscription, 256> table;
        const Subscription* busy;
    };

    SpinLocked<Subscribers> subscribers_{"planar_mlx5_subscribers"};
};

} // namespace planar::mlx5
