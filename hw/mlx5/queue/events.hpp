// SPDX-License-Identifier: GPL-2.0
// Takes the asynchronous events of queues from the interrupt to their handlers, which may
// sleep and so run in a worker.
//
// `record` serves any context, and the rest may sleep. No lock is taken under pending_.
//
// A queue may be destroyed at any point of that, and firmware gives its number to the next queue at
// once. So an event finds its Subscription in the interrupt, and waits there, not under a number:
//
// 1. ~Subscription erases itself from the xarray, so no later interrupt can find it.
// 2. It takes pending_, under which an interrupt both finds and records. So any interrupt that did
//    find it has finished, and it can take itself off the list with whatever was recorded.
// 3. The worker marks it as `delivering` in the same hold of pending_ that takes an event from it.
//    ~Subscription waits until that mark is gone, so the ib_qp outlives its handler.
//
// No lock is held over a handler, which may wait for someone who is making another queue. ib_core
// forbids a handler to destroy its own queue, which would wait here for ever.
#pragma once

#include "../api/verbs.h"
#include "../fw/ifc.hpp"

#include <planar/coalesced_events.hpp>
#include <planar/list.hpp>
#include <planar/lock.hpp>
#include <planar/xarray.hpp>

namespace planar::mlx5 {

class QueueEvents : Pinned {
public:
    // Each type has numbers of its own. An EQE names the first three, and implies the others.
    enum class QueueType : u8 {
        qp = MLX5_EVENT_QUEUE_TYPE_QP,
        rq = MLX5_EVENT_QUEUE_TYPE_RQ,
        sq = MLX5_EVENT_QUEUE_TYPE_SQ,
        dct = MLX5_EVENT_QUEUE_TYPE_DCT,
        srq = 0x80,
    };

    class Subscription : Pinned {
    public:
        ~Subscription();

        ListLink<Subscription> link; // It is listed while it has events.

    private:
        friend class QueueEvents;

        QueueEvents* source_ = nullptr;
        u32 index_ = 0;
        void* target_ = nullptr;
        void (*dispatch_)(void* target, u32 event) = nullptr;
        CoalescedEvents events_;
    };

    static bool is_queue_event(u64 eqe_type);

    // A queue that only the driver knows has no ib_qp or ib_srq, and gets no events.
    Result<> subscribe(Subscription& subscription, QueueType type, u32 number, ib_qp* ibqp);
    Result<> subscribe(Subscription& subscription, u32 srqn, ib_srq* ibsrq);
    Result<> subscribe(Subscription& subscription, u32 rqn, ib_wq* ibwq);
    // A DCT's one event says that it is drained.
    Result<> subscribe(Subscription& subscription, u32 dctn, Completion* drained);

    // Returns whether there is now something to deliver.
    bool record(u8 eqe_type, u8 queue_type, u32 number);
    // Only one worker calls this.
    void deliver();

private:
    struct Pending {
        List<Subscription> subscriptions;
        const Subscription* delivering;
    };

    template <auto Dispatch, typename Target>
    Result<> store(Subscription& subscription, QueueType type, u32 number, Target* target);

    Xarray<Subscription> subscriptions_;
    SpinLocked<Pending> pending_{"planar_mlx5_queue_events"};
};

} // namespace planar::mlx5
