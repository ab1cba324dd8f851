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
    std::optional<QueueType> implied_type{};
};

constexpr QueueEvent queue_events[] = {
    {MLX5_EVENT_TYPE_COMM_EST, IB_EVENT_COMM_EST},
    {MLX5_EVENT_TYPE_WQ_CATAS_ERROR, IB_EVENT_QP_FATAL},
    {MLX5_EVENT_TYPE_WQ_INVAL_REQ_ERROR, IB_EVENT_QP_REQ_ERR},
    {MLX5_EVENT_TYPE_WQ_ACCESS_ERROR, IB_EVENT_QP_ACCESS_ERR},
    {MLX5_EVENT_TYPE_SRQ_LAST_WQE, IB_EVENT_QP_LAST_WQE_REACHED},
    {MLX5_EVENT_TYPE_SRQ_CATAS_ERROR, IB_EVENT_SRQ_ERR, QueueType::srq},
    {MLX5_EVENT_TYPE_SRQ_RQ_LIMIT, IB_EVENT_SRQ_LIMIT_REACHED, QueueType::srq},
    {MLX5_EVENT_TYPE_SQ_DRAINED, IB_EVENT_SQ_DRAINED},
    {MLX5_EVENT_TYPE_PATH_MIG, IB_EVENT_PATH_MIG},
    {MLX5_EVENT_TYPE_PATH_MIG_FAILED, IB_EVENT_PATH_MIG_ERR},
    {MLX5_EVENT_TYPE_DCT_DRAINED, IB_EVENT_SQ_DRAINED, QueueType::dct},
};

const QueueEvent* find_queue_event(u64 eqe_type) {
    for (const QueueEvent& event : queue_events)
        if (event.eqe_type == eqe_type)
            return &event;
    return nullptr;
}

void dispatch_if_fatal(ib_wq* ibwq, u32 event) {
    if (event == IB_EVENT_QP_FATAL)
        pmlx_dispatch_wq_event(ibwq, IB_EVENT_WQ_FATAL);
}

void complete(Completion* completion, u32) { completion->complete(); }

} // namespace

bool QueueEvents::is_queue_event(u64 eqe_type) { return find_queue_event(eqe_type); }

template <auto Dispatch, typename Target>
Result<> QueueEvents::store(Subscription& subscription, QueueType type, u32 number,
                            Target* target) {
    if (!target)
        return {};
    subscription.target_ = target;
    subscription.dispatch_ = [](void* to, u32 event) { Dispatch(static_cast<Target*>(to), event); };
    subscription.source_ = this;
    subscription.index_ = event_index(type, number);
    return subscriptions_.store(subscription.index_, subscription);
}

Result<> QueueEvents::subscribe(Subscription& subscription, QueueType type, u32 number,
                                ib_qp* ibqp) {
    return store<pmlx_dispatch_qp_event>(subscription, type, number, ibqp);
}

Result<> QueueEvents::subscribe(Subscription& subscription, u32 srqn, ib_srq* ibsrq) {
    return store<pmlx_dispatch_srq_event>(subscription, QueueType::srq, srqn, ibsrq);
}

Result<> QueueEvents::subscribe(Subscription& subscription, u32 rqn, ib_wq* ibwq) {
    return store<dispatch_if_fatal>(subscription, QueueType::rq, rqn, ibwq);
}

Result<> QueueEvents::subscribe(Subscription& subscription, u32 dctn, Completion* drained) {
    return store<complete>(subscription, QueueType::dct, dctn, drained);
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
    if (!event || (!event->implied_type && QueueType{queue_type} > QueueType::sq))
        return false;
    const QueueType type = event->implied_type.value_or(QueueType{queue_type});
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
    while (const Subscription* target = take_next())
        target->dispatch_(target->target_, event);
}

} // namespace planar::mlx5
