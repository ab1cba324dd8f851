// SPDX-License-Identifier: GPL-2.0
// Lays out one WQE in a send queue, after its control segment. The send queue's lock is held.
#pragma once

#include "../user/queue_memory.hpp"
#include "wq_sizes.hpp"

namespace planar::mlx5 {

class WqeWriter {
public:
    // What the control segment and the completion will say. It starts as that of a NOP.
    struct Summary {
        u8 opcode = MLX5_OPCODE_NOP;
        u32 wc_opcode = IB_WC_SEND;
        u32 imm = 0;
    };

    WqeWriter(const QueueMemory& memory, const WqSizes& sizes, u16 wqebb)
        : memory_{memory}, sizes_{sizes}, first_ds_{wqebb * MLX5_SEND_WQEBB_NUM_DS} {}

    static Result<> check_destination(const pmlx_wr& datagram);
    Result<Summary> write(const QpTraits& traits, const pmlx_wr& wr);
    Summary write_umr(u32 key, const UmrWqe& wqe, u32 wc_opcode);

    mlx5_wqe_ctrl_seg& ctrl() const { return at<mlx5_wqe_ctrl_seg>(0); }
    u32 ds() const { return ds_; }

private:
    // A WQE may wrap round the queue's end, between any two WQEBBs.
    template <typename Segment> Segment& at(u32 ds) const {
        const size_t wrapped = (first_ds_ + ds) & (sizes_.sq_wqebbs * MLX5_SEND_WQEBB_NUM_DS - 1);
        return memory_.at<Segment>(sizes_.rq_bytes() + wrapped * MLX5_SEND_WQE_DS);
    }
    // So a segment must not cross into the next WQEBB.
    template <typename Segment> Segment& append(const Segment& segment) {
        return at<Segment>(std::exchange(ds_, ds_ + ds_of<Segment>)) = segment;
    }
    Result<> append_av(const pmlx_wr& wr);
    Result<> append_inline_data(const pmlx_wr& wr);

    const QueueMemory& memory_;
    const WqSizes& sizes_;
    u32 first_ds_;
    u32 ds_ = ds_of<mlx5_wqe_ctrl_seg>;
};

} // namespace planar::mlx5
