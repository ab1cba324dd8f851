// SPDX-License-Identifier: GPL-2.0
// Lays out one request in a send queue, after its control segment.
#pragma once

#include "queue_memory.hpp"
#include "queue_shape.hpp"

namespace planar::mlx5 {

class RequestWriter {
public:
    // What the control segment and the completion will say. As it starts, a no-op.
    struct Head {
        u8 opcode = 0;
        pmlx_result result = PMLX_WC_SEND;
        u32 immediate = 0;
    };

    RequestWriter(const QueueMemory& memory, const QueueShape& shape, u16 block)
        : memory_{memory}, shape_{shape}, first_{block * segments_per_block} {}

    Result<Head> write(const Firmware& firmware, u32 qp_type, const pmlx_work& work);
    Result<Head> write(u32 key, const KeyUpdate& update, pmlx_result result);

    ControlSegment& control() const { return at<ControlSegment>(0); }
    u32 segments() const { return used_; }

private:
    // A request may wrap round the queue's end, between any two blocks.
    template <typename Segment> Segment& at(u32 index) const {
        const size_t wrapped = (first_ + index) & (shape_.send_blocks * segments_per_block - 1);
        return memory_.at<Segment>(shape_.send_offset() + wrapped * segment_size);
    }
    // It must not cross into the next block.
    template <typename Segment> Segment& put(const Segment& segment) {
        return at<Segment>(std::exchange(used_, used_ + sizeof(Segment) / segment_size)) = segment;
    }
    Result<> put_destination(const pmlx_work& work);
    Result<> put_inline_data(const pmlx_work& work);

    const QueueMemory& memory_;
    const QueueShape& shape_;
    u32 first_;
    u32 used_ = 1;
};

} // namespace planar::mlx5
