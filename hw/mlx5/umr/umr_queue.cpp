// SPDX-License-Identifier: GPL-2.0
#include "umr_queue.hpp"

#include "../qp/transport_qp.hpp"

namespace planar::mlx5 {
namespace {

constexpr u32 polling_us = 20, timeout_ms = 30'000;

const TransportQp& transport_qp_of(const pmlx_driver_qp& qp) {
    static_assert(find_qp_traits(umr_qp_type)->kind == QpTraits::Kind::transport);
    return *static_cast<TransportQp*>(qp.qp);
}

} // namespace

Result<> UmrQueue::prepare(const Firmware& fw, ib_device* device) {
    if (ready_.load())
        return {};
    auto setup = setup_.lock();
    if (ready_.load())
        return {};
    // This also waits for each thread that still has a QP which failed.
    for (Lane& lane : lanes_) {
        if (lane.buffer.lock()->list)
            continue;
        Descs list;
        TRY(adopt(list, pmlx_descs_alloc, fw.mdev(), size_t{lane_list_size}));
        lane.buffer.lock()->list = std::move(list);
    }
    setup->qp = {};
    // The PD stays only with a QP, since that proves that `device` is the parent, which outlives
    // us.
    decltype(pd_) first_pd;
    if (!pd_)
        TRY(adopt(first_pd, pmlx_driver_pd_alloc, device));

    Setup made;
    TRY(adopt(made.qp, pmlx_driver_qp_create, pd_.get() ?: first_pd.get(), umr_qp_type, lane_count,
              static_cast<pmlx_umr_queue*>(this)));
    Qp& own = *to_qp(made.qp->qp);
    TRY(own.modify({.mask = IB_QP_STATE | IB_QP_PORT, .qp_state = IB_QPS_INIT, .port_num = 1}));
    TRY(own.modify({.mask = IB_QP_STATE, .qp_state = IB_QPS_RTR}));
    TRY(own.modify({.mask = IB_QP_STATE, .qp_state = IB_QPS_RTS}));
    if (first_pd)
        pd_ = std::move(first_pd);
    *setup = std::move(made);
    ready_.store(setup->qp.get());
    return {};
}

// Every region has gone, so no lane is in use.
void UmrQueue::destroy() {
    auto setup = setup_.lock();
    ready_.store(nullptr);
    setup->qp = {};
    pd_ = {};
}

u32 UmrQueue::choose_lane() {
    for (u32 index = 0; index < lane_count; ++index)
        if (!lanes_[index].is_taken.exchange(true))
            return index;
    return turn_.increment() % lane_count;
}

// After a failure the QP is stopped, with any WQE that still names a list or the caller's mkey.
// The next `prepare` makes a new one.
Result<> UmrQueue::run(u32 key, UmrWqe& wqe, const List* list) {
    const u32 index = choose_lane();
    auto buffer = lanes_[index].buffer.lock();
    const pmlx_driver_qp* qp = ready_.load();
    if (qp && list) {
        pmlx_descs* memory = list->memory ?: buffer->list.get();
        pmlx_descs_sync_for_cpu(memory);
        list->source.fill(memory->buf, list->offset, list->size);
        pmlx_descs_sync_for_device(memory);
        wqe.mtts = {list->size, pd_->local_dma_lkey, memory->dma};
    }
    const Result<> result = qp ? post_and_wait(*qp, index, key, wqe)
                               : REFUSE(Error::io, "there is no UMR QP to change mkey %#x", key);
    if (qp && !result) {
        ready_.store(nullptr);
        const NoReclaim for_the_command;
        static_cast<void>(run_with_retry([&] { return transport_qp_of(*qp).halt(); }));
    }
    lanes_[index].is_taken.store(false);
    return result;
}

Result<> UmrQueue::post_and_wait(const pmlx_driver_qp& qp, u32 index, u32 key, const UmrWqe& wqe) {
    Lane& lane = lanes_[index];
    Cq& cq = *to_cq(qp.cq);
    lane.is_pending.store(true);
    TRY(transport_qp_of(qp).sq().post_umr(index, key, wqe));
    for (u32 waited = 0; waited < polling_us && lane.is_pending.load(); ++waited) {
        planar_delay_us(1);
        reap(cq);
    }
    if (lane.is_pending.load())
        cq.arm(false);
    // A WQE that timed out earlier may have left a completion behind.
    do {
        if (!lane.completed.wait(timeout_ms))
            return REFUSE(Error::timed_out, "the UMR WQE for mkey %#x never completed", key);
    } while (lane.is_pending.load());
    if (lane.status != IB_WC_SUCCESS)
        return REFUSE(Error::io, "the UMR WQE for mkey %#x has status %u, vendor_err %#x", key,
                      lane.status, lane.vendor_err);
    return {};
}

void UmrQueue::reap(Cq& cq) {
    for (ib_wc wc; cq.poll({&wc, 1}) != 0;) {
        Lane& lane = lanes_[wc.wr_id];
        lane.status = wc.status;
        lane.vendor_err = wc.vendor_err;
        lane.is_pending.store(false);
        lane.completed.complete();
    }
}

// An event disarms the CQ for all who sleep. A WQE that is posted after this test arms it itself.
void UmrQueue::on_cq_event(Cq& cq) {
    reap(cq);
    for (const Lane& lane : lanes_)
        if (lane.is_pending.load())
            return cq.arm(false);
}

} // namespace planar::mlx5

void pmlx_umr_cq_event(pmlx_umr_queue* owner, pmlx_cq* cq) {
    static_cast<planar::mlx5::UmrQueue*>(owner)->on_cq_event(*planar::mlx5::to_cq(cq));
}
