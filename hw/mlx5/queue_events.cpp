// SPDX-License-Identifier: GPL-2.0
#include "queue_events.hpp"

#include "verbs.h"

namespace planar::mlx5 {
namespace {

constexpr u32 shared_queue_bit = 1U << 31;

constexpr struct {
    u8 type;
    pmlx_event event;
    bool of_shared_queue;
} known_events[] = {
    {0x02, PMLX_EVENT_COMM_EST, false},         {0x05, PMLX_EVENT_QP_FATAL, false},
    {0x10, PMLX_EVENT_QP_REQ_ERR, false},       {0x11, PMLX_EVENT_QP_ACCESS_ERR, false},
    {0x12, PMLX_EVENT_SRQ_ERR, true},           {0x13, PMLX_EVENT_QP_LAST_WQE_REACHED, false},
    {0x14, PMLX_EVENT_SRQ_LIMIT_REACHED, true},
};

} // namespace

bool QueueEvents::knows(u64 type) {
    for (const auto& known : known_events)
        if (known.type == type)
            return true;
    return false;
}

void QueueEvents::subscribe(Subscription& subscription, bool is_shared_queue, u32 number,
                            void* owner) {
    if (!owner)
        return;
    subscription.events = this;
    subscription.number = number | (is_shared_queue ? shared_queue_bit : 0);
    subscription.owner = owner;
    subscribers_.lock()->table.insert(subscription);
}

// No lock is held over a handler, which may wait for someone who is making another queue.
QueueEvents::Subscription::~Subscription() {
    if (!events)
        return;
    events->subscribers_.lock()->table.erase(*this);
    while (events->subscribers_.lock()->busy == this)
        planar_sleep_ms(1);
}

void QueueEvents::deliver(u8 type, u32 number) {
    for (const auto& known : known_events) {
        if (known.type != type)
            continue;
        const Subscription* target = [&] {
            auto subscribers = subscribers_.lock();
            return subscribers->busy = subscribers->table.find(
                       number | (known.of_shared_queue ? shared_queue_bit : 0));
        }();
        if (target)
            (known.of_shared_queue ? pmlx_report_srq_event : pmlx_report_qp_event)(target->owner,
                                                                                   known.event);
        subscribers_.lock()->busy = nullptr;
    }
}

} // namespace planar::mlx5
