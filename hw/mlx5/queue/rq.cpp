// SPDX-License-Identifier: GPL-2.0
#include "rq.hpp"

#include "sge.hpp"

namespace planar::mlx5 {

Result<> Rq::init() {
    wr_ids_ = TRY(Array<u64>::create(sizes_.cap.max_recv_wr));
    return {};
}

inline Result<> Rq::post_wqe(const Producer& producer, const ib_recv_wr& wr) {
    if (srq_)
        return REFUSE(Error::invalid, "QP %#x takes its receives from an SRQ", qpn);
    if (!producer.takes_wrs)
        return REFUSE(Error::invalid, "QP %#x takes no receives in RESET", qpn);
    TRY(check_sg_list(sg_list_of(wr), sizes_.cap.max_recv_sge));
    const u32 head = head_.load();
    if (head - tail_.load() >= wr_ids_.size())
        return REFUSE(Error::no_memory, "QP %#x has all its %zu receives outstanding", qpn,
                      wr_ids_.size());
    const size_t index = head & (wr_ids_.size() - 1);
    set_recv_wqe(
        sg_list_of(wr),
        {&memory_.at<mlx5_wqe_data_seg>(index * sizes_.rq_stride), sizes_.cap.max_recv_sge}, fw_);
    wr_ids_[index] = wr.wr_id;
    head_.store(head + 1);
    return {};
}

[[gnu::flatten]] Result<> Rq::post_recv(const ib_recv_wr* wr, const ib_recv_wr*& bad_wr) {
    auto producer = producer_.lock();
    const Result<> posted =
        post_chain(wr, bad_wr, [&](const ib_recv_wr& each) { return post_wqe(*producer, each); });
    // The adapter must see the WQEs before the doorbell record that offers them.
    dma_wmb();
    memory_.set_db(MLX5_RCV_DBR, static_cast<u16>(head_.load()));
    return posted;
}

// A ring's receives complete one by one and in order, so only an SRQ needs the counter.
bool Rq::complete(u16 wqe_counter, ib_wc& wc) {
    wc.opcode = IB_WC_RECV;
    if (srq_)
        return srq_->complete(wqe_counter, wc);
    const u32 tail = tail_.load();
    if (tail == head_.load())
        return false;
    wc.wr_id = wr_ids_[tail & (wr_ids_.size() - 1)];
    tail_.store(tail + 1);
    return true;
}

void Rq::reset(bool takes_wrs) {
    auto producer = producer_.lock();
    producer->takes_wrs = takes_wrs;
    head_.store(0);
    tail_.store(0);
    memory_.set_db(MLX5_RCV_DBR, 0);
}

} // namespace planar::mlx5
