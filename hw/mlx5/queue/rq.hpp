// SPDX-License-Identifier: GPL-2.0
// Where a kernel QP's receives wait: in a ring of its own, or in an SRQ. Only `init` may sleep.
//
// It is locked as an Sq is.
#pragma once

#include "srq.hpp"
#include "wq_sizes.hpp"

namespace planar::mlx5 {

class Rq final : public WorkQueue {
public:
    Rq(const Firmware& fw, const QueueMemory& memory, const WqSizes& sizes, Srq* srq)
        : fw_{fw}, memory_{memory}, sizes_{sizes}, srq_{srq} {}
    Result<> init();

    Result<> post_recv(const ib_recv_wr* wr, const ib_recv_wr*& bad_wr);
    bool has_srq() const { return srq_; }
    // The hardware must have stopped, and the CQ must be clean.
    void reset(bool takes_wrs);

    bool complete(u16 wqe_counter, ib_wc& wc) override;
    // What waits in an SRQ belongs to no QP.
    bool flush_oldest(ib_wc& wc) override { return !srq_ && complete(0, wc); }
    bool has_outstanding() const override { return head_.load() != tail_.load(); }
    bool is_receive() const override { return true; }

private:
    struct Producer {
        bool takes_wrs;
    };

    Result<> post_wqe(const Producer& producer, const ib_recv_wr& wr);

    const Firmware& fw_;
    const QueueMemory& memory_;
    const WqSizes& sizes_;
    Srq* srq_;
    Array<u64> wr_ids_;
    SpinLocked<Producer> producer_{"planar_mlx5_rq"};
    Published<u32> head_, tail_;
};

} // namespace planar::mlx5
