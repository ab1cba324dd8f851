// SPDX-License-Identifier: GPL-2.0
#include "receive_queue.hpp"

#include "segments.hpp"

namespace planar::mlx5 {
namespace {

constexpr u32 receive_counter = 0;

} // namespace

Result<> ReceiveQueue::allocate() {
    ids_ = TRY(Array<u64>::create(shape_.sizes.receives));
    return {};
}

Result<> ReceiveQueue::append(const pmlx_work& work) {
    TRY(check_segments(work, shape_.sizes.receive_segments));
    const u32 posted = posted_.load();
    if (posted - retired_.load() >= ids_.size())
        return Error::no_memory;
    const size_t slot = posted & (ids_.size() - 1);
    write_receive(work, {&memory_.at<DataSegment>(slot * shape_.receive_stride),
                         shape_.sizes.receive_segments});
    ids_[slot] = work.id;
    posted_.store(posted + 1);
    return {};
}

Result<> ReceiveQueue::post(const void*& chain) {
    auto producer = producer_.lock();
    if (!producer->accepts_work || shared_)
        return Error::invalid;
    const Result<> outcome = append_each(chain, pmlx_unpack_receive,
                                         [&](const pmlx_work& work) { return append(work); });
    planar_dma_write_barrier(); // the entries, before the count that offers them
    memory_.set_counter(receive_counter, posted_.load() & 0xffff);
    return outcome;
}

// A ring's receives complete one by one, in order.
Result<Completable::Retired> ReceiveQueue::retire(u16 counter) {
    if (shared_)
        return Retired{TRY(shared_->retire(counter)), PMLX_WC_RECV};
    const u32 oldest = retired_.load();
    if (oldest == posted_.load())
        return Error::invalid;
    const u64 id = ids_[oldest & (ids_.size() - 1)];
    retired_.store(oldest + 1);
    return Retired{id, PMLX_WC_RECV};
}

void ReceiveQueue::reset(bool accept_work) {
    auto producer = producer_.lock();
    producer->accepts_work = accept_work;
    posted_.store(0);
    retired_.store(0);
    memory_.set_counter(receive_counter, 0);
}

} // namespace planar::mlx5
