// SPDX-License-Identifier: GPL-2.0
#include "send_queue.hpp"

#include "request_writer.hpp"
#include "segments.hpp"

namespace planar::mlx5 {
namespace {

constexpr u32 send_counter = 1;

u8 fence_before_key_updates(const Firmware& firmware) {
    const u8 needed = firmware.capability(CAPABILITY(umr_fence));
    return needed == MLX5_CAP_UMR_FENCE_NONE    ? 0
           : needed == MLX5_CAP_UMR_FENCE_SMALL ? ControlSegment::small_fence
                                                : ControlSegment::strong_ordering;
}

} // namespace

SendQueue::SendQueue(const Firmware& firmware, const QueueMemory& memory, const QueueShape& shape,
                     pmlx_doorbell& doorbell, u32 type, bool signal_all)
    : firmware_{firmware}, memory_{memory}, shape_{shape}, doorbell_{doorbell}, type_{type},
      signal_all_{signal_all}, doorbell_stride_{firmware.limit(CAPABILITY(log_bf_reg_size)) / 2},
      key_update_fence_{fence_before_key_updates(firmware)} {}

Result<> SendQueue::allocate() {
    slots_ = TRY(Array<Slot>::create(shape_.send_blocks));
    return {};
}

template <typename Write>
Result<> SendQueue::append(Producer& producer, u64 id, u32 flags, bool changes_key, Write write) {
    if (producer.qp_state < PLANAR_QPS_RTS)
        return Error::invalid;
    const u32 posted = posted_.load();
    if (posted - retired_.load() >= shape_.sizes.sends)
        return Error::no_memory;
    const u16 block = producer.next_block;
    RequestWriter writer{memory_, shape_, block};
    const RequestWriter::Head head = TRY(write(writer));

    // What follows a change to a key must wait for it.
    const bool updates_key = head.opcode == ControlSegment::key_update;
    const bool waits = std::exchange(producer.follows_key_update, updates_key);
    const u8 fence = updates_key ? key_update_fence_
                     : flags & PMLX_SEND_FENCE
                         ? (waits ? ControlSegment::both_fences : ControlSegment::fence)
                         : (waits ? ControlSegment::small_fence : 0);
    const bool is_signaled = flags & PMLX_SEND_SIGNALED || signal_all_;
    producer.unrung =
        &(writer.control() = {.index_and_opcode = u32{block} << 8 | head.opcode,
                              .qp_and_segments = number << 8 | writer.segments(),
                              .flags = static_cast<u8>(
                                  fence | (is_signaled ? ControlSegment::signaled : 0) |
                                  (flags & PMLX_SEND_SOLICITED ? ControlSegment::solicited : 0)),
                              .immediate = head.immediate});
    producer.next_block += blocks_for(writer.segments());
    slots_[block & (slots_.size() - 1)] = {
        {id, head.result}, posted + 1, producer.next_block, changes_key && !is_signaled};
    posted_.store(posted + 1);
    return {};
}

void SendQueue::ring(Producer& producer) const {
    if (!producer.unrung)
        return;
    planar_dma_write_barrier();
    memory_.set_counter(send_counter, producer.next_block);
    pmlx_doorbell_ring(&doorbell_, producer.doorbell_offset,
                       std::exchange(producer.unrung, nullptr));
    producer.doorbell_offset ^= doorbell_stride_; // the register has two halves, used in turn
}

Result<> SendQueue::post(const void*& chain) {
    auto producer = producer_.lock();
    const auto unpack = [&](const void* request) {
        return pmlx_unpack_send(request, is_datagram(type_));
    };
    const Result<> outcome = append_each(chain, unpack, [&](const pmlx_work& work) {
        const bool changes_key =
            work.operation == PMLX_WR_REG_MR || work.operation == PMLX_WR_LOCAL_INV;
        return append(*producer, work.id, work.flags, changes_key, [&](RequestWriter& writer) {
            // It will only be flushed, and ib_drain_sq posts a write on a QP of any type.
            return producer->qp_state == PLANAR_QPS_ERR ? RequestWriter::Head{}
                                                        : writer.write(firmware_, type_, work);
        });
    });
    ring(*producer);
    return outcome;
}

Result<> SendQueue::post_update(u32 key, const KeyUpdate& update, bool signaled) {
    auto producer = producer_.lock();
    const Result<> outcome =
        append(*producer, key, signaled ? u32{PMLX_SEND_SIGNALED} : 0, true,
               [&](RequestWriter& writer) { return writer.write(key, update, PMLX_WC_REG_MR); });
    ring(*producer);
    return outcome;
}

// One completion also stands for the unsignaled sends before it.
Result<Completable::Retired> SendQueue::retire(u16 counter) {
    const u32 retired = retired_.load();
    const u32 outstanding = posted_.load() - retired;
    if (outstanding == 0) // and there may be no slots
        return Error::invalid;
    const Slot slot = slots_[counter & (slots_.size() - 1)];
    if (slot.sequence - retired - 1 >= outstanding)
        return Error::invalid;
    oldest_block_.store(slot.next_block);
    retired_.store(slot.sequence);
    return slot.outcome;
}

// An unsignaled change to a key gets no completion, since nobody can wait for one. ib_srp frees
// what its identifier points to before it drains the queue.
Result<Completable::Retired> SendQueue::flush_oldest() {
    for (;;) {
        const u16 block = oldest_block_.load();
        if (!has_outstanding())
            return Error::invalid;
        const bool is_silent = slots_[block & (slots_.size() - 1)].is_silent;
        const Retired oldest = TRY(retire(block));
        if (!is_silent)
            return oldest;
    }
}

// For RESET, the hardware has stopped and the CQ is purged.
void SendQueue::follow(u32 qp_state) {
    auto producer = producer_.lock();
    producer->qp_state = qp_state;
    if (qp_state != PLANAR_QPS_RESET)
        return;
    producer->next_block = 0;
    oldest_block_.store(0);
    retired_.store(posted_.load()); // the sequence goes on, so that old slots stay old
    memory_.set_counter(send_counter, 0);
}

} // namespace planar::mlx5
