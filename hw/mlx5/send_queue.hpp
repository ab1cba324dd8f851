// SPDX-License-Identifier: GPL-2.0
// A kernel QP's send queue. It is locked as a receive queue is, and posting works in any context.
#pragma once

#include "cq.hpp"
#include "queue_shape.hpp"

namespace planar::mlx5 {

class RequestWriter;

class SendQueue final : public Completable {
public:
    SendQueue(const Firmware& firmware, const QueueMemory& memory, const QueueShape& shape,
              pmlx_doorbell& doorbell, u32 type, bool signal_all);

    Result<> allocate();
    Result<> post(const void*& chain);
    Result<> post_update(u32 key, const KeyUpdate& update, bool signaled);
    Result<Retired> retire(u16 counter) override;
    Result<Retired> flush_oldest() override;
    bool has_outstanding() const override { return posted_.load() != retired_.load(); }
    bool is_receive() const override { return false; }
    void follow(u32 qp_state);

private:
    struct Producer {
        u32 qp_state;
        u16 next_block;
        u32 doorbell_offset;
        bool follows_key_update;
        const ControlSegment* unrung;
    };
    // By the request's first block.
    struct Slot {
        Retired outcome;
        u32 sequence; // of requests, from 1
        u16 next_block;
        bool is_silent; // even when dead firmware's queue is flushed
    };

    template <typename Write>
    Result<> append(Producer& producer, u64 id, u32 flags, bool changes_key, Write write);
    void ring(Producer& producer) const;

    const Firmware& firmware_;
    const QueueMemory& memory_;
    const QueueShape& shape_;
    pmlx_doorbell& doorbell_;
    u32 type_;
    bool signal_all_;
    u32 doorbell_stride_;
    u8 key_update_fence_;
    Array<Slot> slots_;
    SpinLocked<Producer> producer_{"planar_mlx5_sq"};
    Published<u32> posted_;
    Published<u32> retired_;
    Published<u16> oldest_block_;
};

} // namespace planar::mlx5
