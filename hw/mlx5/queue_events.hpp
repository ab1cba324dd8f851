// SPDX-License-Identifier: GPL-2.0
// Routes the asynchronous events of queues to their owners.
//
// Firmware reuses a number at once. So an event finds its queue in the interrupt, and waits there
// for the worker, since owners' handlers may sleep.
#pragma once

#include "number_table.hpp"

#include <planar/lock.hpp>
#include <planar/pending.hpp>

namespace planar::mlx5 {

class QueueEvents : Pinned {
public:
    // Each has numbers of its own. The first three are as an event names them.
    enum class Kind : u8 { qp, rq, sq, srq = 0x80 };

    // Once it is destroyed, its owner hears no more.
    struct Subscription : Pinned {
        ~Subscription();

        QueueEvents* events = nullptr;
        u32 number = 0; // with the kind above its 24 bits
        void* owner = nullptr;
        Subscription* next = nullptr;
        PendingEvents pending;
        Subscription* next_waiting = nullptr;
    };

    static bool knows(u64 type);
    void subscribe(Subscription& subscription, Kind kind, u32 number, void* owner);
    // Any context. Returns whether there is now something to deliver.
    bool note(u8 type, u8 kind, u32 number);
    // From one worker.
    void deliver();

private:
    struct Subscribers {
        NumberTable<Subscription, 256> table;
        Subscription* first_waiting;
        Subscription* last_waiting;
        const Subscription* busy;

        void stop_waiting(const Subscription& subscription);
    };

    SpinLocked<Subscribers> subscribers_{"planar_mlx5_subscribers"};
};

} // namespace planar::mlx5
