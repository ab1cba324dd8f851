// SPDX-License-Identifier: GPL-2.0
#include "queue_events.hpp"

#include "verbs.h"

namespace planar::mlx5 {
namespace {

constexpr u32 key_of(QueueEvents::Kind kind, u32 number) {
    return u32{std::to_underlying(kind)} << 24 | number;
}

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

void QueueEvents::subscribe(Subscription& subscription, Kind kind, u32 number, void* owner) {
    if (!owner)
        return;
    subscription.events = this;
    subscription.number = key_of(kind, number);
    subscription.owner = owner;
    subscribers_.lock()->table.insert(subscription);
}

void QueueEvents::Subscribers::stop_waiting(const Subscription& subscription) {
    Subscription* before = nullptr;
    Subscription** link = &first_waiting;
    for (; *link != &subscription; link = &before->next_waiting)
        before = *link;
    *link = subscription.next_waiting;
    if (!*link)
        last_waiting = before;
}

// No lock is held over a handler, which may wait for someone who is making another queue.
QueueEvents::Subscription::~Subscription() {
    if (!events)
        return;
    {
        auto subscribers = events->subscribers_.lock();
        subscribers->table.erase(*this);
        if (!pending.is_empty())
            subscribers->stop_waiting(*this);
    }
    while (events->subscribers_.lock()->busy == this)
        planar_sleep_ms(1);
}

bool QueueEvents::note(u8 type, u8 kind, u32 number) {
    for (const auto& known : known_events) {
        if (known.type != type || (!known.of_shared_queue && Kind{kind} > Kind::sq))
            continue;
        auto subscribers = subscribers_.lock();
        Subscription* target =
            subscribers->table.find(key_of(known.of_shared_queue ? Kind::srq : Kind{kind}, number));
        if (!target)
            return false;
        if (target->pending.is_empty()) {
            Subscription* last = std::exchange(subscribers->last_waiting, target);
            (last ? last->next_waiting : subscribers->first_waiting) = target;
            target->next_waiting = nullptr;
        }
        target->pending.add(known.event);
        return true;
    }
    return false;
}

void QueueEvents::deliver() {
    pmlx_event event{};
    const auto take_next = [&] {
        auto subscribers = subscribers_.lock();
        Subscription* target = subscribers->first_waiting;
        if (target) {
            event = static_cast<pmlx_event>(target->pending.take().value_or(0));
            if (target->pending.is_empty())
                subscribers->stop_waiting(*target);
        }
        return subscribers->busy = target;
    };
    while (const Subscription* target = take_next()) {
        const bool is_shared = target->number >= key_of(Kind::srq, 0);
        (is_shared ? pmlx_report_srq_event : pmlx_report_qp_event)(target->owner, event);
    }
}

} // namespace planar::mlx5
