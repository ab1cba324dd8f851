// SPDX-License-Identifier: GPL-2.0
// Where a kernel QP's receives wait: in a ring of its own, or in a shared queue.
//
// The queue's own lock guards its producer side and its CQ's lock guards `retire`; `retired_`
// is all that crosses between them. Posting works in any context.
#pragma once

#include "queue_shape.hpp"
#include "srq.hpp"

namespace planar::mlx5 {

class ReceiveQueue final : public Completable {
public:
    ReceiveQueue(const QueueMemory& memory, const QueueShape& shape, Srq* shared)
        : memory_{memory}, shape_{shape}, shared_{shared} {}

    Result<> allocate();
    Result<> post(const void*& chain);
    Result<Retired> retire(u16 counter) override;
    bool is_shared() const { return shared_; }
    // What waits in a shared queue belongs to no QP.
    Result<Retired> flush_oldest() override { return shared_ ? Error::invalid : retire(0); }
    bool has_outstanding() const override { return posted_.load() != retired_.load(); }
    bool is_receive() const override { return true; }
    // The hardware has stopped, and the CQ is purged.
    void reset(bool accept_work);

private:
    struct Producer {
        bool accepts_work;
    };

    Result<> append(const pmlx_work& work);

    const QueueMemory& memory_;
    const QueueShape& shape_;
    Srq* shared_;
    Array<u64> ids_;
    SpinLocked<Producer> producer_{"planar_mlx5_rq"};
    Published<u32> posted_;
    Published<u32> retired_;
};

} // namespace planar::mlx5
