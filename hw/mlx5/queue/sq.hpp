// SPDX-License-Identifier: GPL-2.0
// A kernel QP's send queue. Only `init` may sleep.
//
// producer_ guards posting, and the CQ's lock guards completing. The CQ's is never taken under
// producer_: head_ and tail_ are all that crosses between the two sides.
#pragma once

#include "cq.hpp"
#include "wq_sizes.hpp"

namespace planar::mlx5 {

class Sq final : public WorkQueue {
public:
    // It is told, under the CQ's lock, when the last outstanding WR completes.
    struct DrainListener {
        virtual void sq_drained() = 0;

    protected:
        ~DrainListener() = default;
    };

    Sq(const Firmware& fw, const QueueMemory& memory, const WqSizes& sizes, pmlx_bfreg& bfreg,
       const QpTraits& traits, bool sq_sig_all);
    Result<> init();

    Result<> post_send(const ib_send_wr* wr, const ib_send_wr*& bad_wr);
    // The WR needs no ib_ud_wr around it.
    Result<> post_datagram(const ib_send_wr& wr, const mlx5_av& av);
    // It sends nothing, and completes as a send.
    Result<> post_nop(u64 wr_id);
    Result<> post_umr(u64 wr_id, u32 key, const UmrWqe& wqe);
    // For RESET, the hardware must have stopped, and the CQ must be clean.
    void set_qp_state(u32 qp_state);

    bool complete(u16 wqe_counter, ib_wc& wc) override;
    bool flush_oldest(ib_wc& wc) override;
    u32 outstanding() const { return head_.load() - tail_.load(); }
    bool has_outstanding() const override { return outstanding() != 0; }
    bool is_receive() const override { return false; }

    DrainListener* drain_listener = nullptr;

private:
    struct Producer {
        u32 qp_state;
        u16 cur_post; // This is the next free WQEBB.
        u32 bf_offset;
        bool follows_reg_mr;
        const mlx5_wqe_ctrl_seg* last_ctrl; // It is set until the doorbell has been rung.
    };
    // There is one for each WQEBB, and a WQE uses that of its first.
    struct Slot {
        u64 wr_id;
        u32 head; // as it was after this WQE
        u16 next_wqebb;
        u8 wc_opcode;
        bool is_never_flushed;
    };

    template <typename Write>
    Result<> post_wqe(Producer& producer, u64 wr_id, u32 send_flags, bool is_umr, Write write);
    Result<> post_wr(Producer& producer, const ib_send_wr& wr, const mlx5_av* av);
    u8 fence_for(Producer& producer, u32 wc_opcode, u32 send_flags) const;
    void ring_doorbell(Producer& producer) const;
    Slot& slot_of(u16 wqebb) const { return slots_[wqebb & (slots_.size() - 1)]; }

    const QueueMemory& memory_;
    const WqSizes& sizes_;
    pmlx_bfreg& bfreg_;
    const QpTraits& traits_;
    bool sq_sig_all_;
    u32 bf_buf_size_;
    u8 umr_fence_;
    Array<Slot> slots_;
    SpinLocked<Producer> producer_{"planar_mlx5_sq"};
    Published<u32> head_, tail_; // They count the WRs that were posted, and those that completed.
    Published<u16> tail_wqebb_;
};

} // namespace planar::mlx5
