// SPDX-License-Identifier: GPL-2.0
#include "events.hpp"

namespace planar::mlx5 {
namespace {

using QueueType = QueueEvents::QueueType;

constexpr u32 event_index(QueueType type, u32 number) {
    return u32{std::to_underlying(type)} << std::bit_width(MLX5_24BIT_MASK) | number;
}

struct QueueEvent {
    u8 eqe_type;
    u8 ib_event;
    bool is_of_srq;
};

constexpr QueueEvent queue_events[] = {
    {MLX5_EVENT_TYPE_COMM_EST, IB_EVENT_COMM_EST},
    {MLX5_EVENT_TYPE_WQ_CATAS_ERROR, IB_EVENT_QP_FATAL},
    {MLX5_EVENT_TYPE_WQ_INVAL_REQ_ERROR, IB_EVENT_QP_REQ_ERR},
    {MLX5_EVENT_TYPE_WQ_ACCESS_ERROR, IB_EVENT_QP_ACCESS_ERR},
    {MLX5_EVENT_TYPE_SRQ_LAST_WQE, IB_EVENT_QP_LAST_WQE_REACHED},
    {MLX5_EVENT_TYPE_SRQ_CATAS_ERROR, IB_EVENT_SRQ_ERR, true},
    {MLX5_EVENT_TYPE_SRQ_RQ_LIMIT, IB_EVENT_SRQ_LIMIT_REACHED, true},
};

const QueueEvent* find_queue_event(u64 eqe_type) {
    for (const QueueEvent& event : queue_events)
        if (event.eqe_type == eqe_type)
            return &event;
    return nullptr;
}

} // namespace

bool QueueEvents::is_queue_event(u64 eqe_type) { return find_queue_event(eqe_type); }

Result<> QueueEvents::store(Subscription& subscription, QueueType type, u32 number) {
    subscription.source_ = this;
    subscription.index_ = event_index(type, number);
    return subscriptions_.store(subscription.index_, subscription);
}

Result<> QueueEvents::subscribe(Subscription& subscription, QueueType type, u32 number,
                                ib_qp* ibqp) {
    subscription.ibqp_ = ibqp;
    return ibqp ? store(subscription, type, number) : Result<>{};
}

Result<> QueueEvents::subscribe(Subscription& subscription, u32 srqn, ib_srq* ibsrq) {
    subscription.ibsrq_ = ibsrq;
    return ibsrq ? store(subscription, QueueType::srq, srqn) : Result<>{};
}

QueueEvents::Subscription::~Subscription() {
    if (!source_)
        return;
    source_->subscriptions_.erase(index_, *this);
    if (auto pending = source_->pending_.lock(); !events_.is_empty())
        pending->subscriptions.erase(*this);
    while (source_->pending_.lock()->delivering == this)
        planar_sleep_ms(1);
}

bool QueueEvents::record(u8 eqe_type, u8 queue_type, u32 number) {
    const QueueEvent* event = find_queue_event(eqe_type);
    if (!event || (!event->is_of_srq && QueueType{queue_type} > QueueType::sq))
        return false;
    const QueueType type = event->is_of_srq ? QueueType::srq : QueueType{queue_type};
    auto pending = pending_.lock();
    Subscription* target = subscriptions_.load(event_index(type, number));
    if (!target)
        return false;
    if (target->events_.is_empty())
        pending->subscriptions.push_back(*target);
    target->events_.add(event->ib_event);
    return true;
}

void QueueEvents::deliver() {
    u8 event = 0;
    const auto take_next = [&] {
        auto pending = pending_.lock();
        Subscription* target = pending->subscriptions.first();
        if (target) {
            event = target->events_.take().value_or(0);
            if (target->events_.is_empty())
                pending->subscriptions.erase(*target);
        }
        return pending->delivering = target;
    };
    while (const Subscription* target = take_next()) {
        if (target->ibsrq_)
            pmlx_dispatch_srq_event(target->ibsrq_, event);
        else
            pmlx_dispatch_qp_event(target->ibqp_, event);
    }
}

} // namespace planar::mlx5
