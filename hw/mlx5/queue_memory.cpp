// SPDX-License-Identifier: GPL-2.0
#include "queue_memory.hpp"

#include "context.hpp"

namespace planar::mlx5 {
namespace {

constexpr u32 smallest_page_shift = 12;
constexpr u64 smallest_page = 1U << smallest_page_shift, offset_unit = smallest_page / 64,
              record_size = 8;

} // namespace

Result<QueueMemory> QueueMemory::create(const Firmware& firmware, size_t size) {
    QueueMemory memory;
    TRY(adopt(memory.buffer_, pmlx_buffer_allocate, firmware.function(), size));
    TRY(adopt(memory.record_, pmlx_record_allocate, firmware.function()));
    memory.record_address_ = memory.record_->address;
    return memory;
}

Result<QueueMemory> QueueMemory::pin_entries(const pmlx_user& user, u64 entries, size_t size) {
    QueueMemory memory;
    if (size == 0)
        return memory;
    // An offset is told in 64ths of a page, which only the smallest page makes fine enough.
    const u64 offset = entries % smallest_page;
    if (offset % offset_unit != 0)
        return Error::invalid;
    TRY(adopt(memory.user_entries_, pmlx_pin, user.device, pmlx_span{entries, size, offset},
              PMLX_ACCESS_LOCAL_WRITE, offset ? smallest_page : page_sizes));
    memory.page_offset_ = offset / offset_unit;
    return memory;
}

Result<QueueMemory> QueueMemory::pin(const pmlx_user& user, u64 entries, size_t size, u64 record) {
    if (record % record_size != 0)
        return Error::invalid;
    QueueMemory memory = TRY(pin_entries(user, entries, size));
    memory.user_record_ = TRY(Context::of(user).hold_record(user, record));
    memory.record_address_ = memory.user_record_->dma_address(record);
    return memory;
}

u64 QueueMemory::page_count() const {
    return buffer_ ? buffer_->page_count : user_entries_ ? user_entries_->page_count : 0;
}

u32 QueueMemory::log_page_size() const {
    if (page_count() == 0)
        return 0;
    return (buffer_ ? buffer_->page_shift : user_entries_->page_shift) - smallest_page_shift;
}

void QueueMemory::quarantine(const Firmware& firmware) {
    firmware.quarantine().add(
        {std::move(buffer_),
         std::move(record_),
         {std::move(user_entries_), user_record_ ? user_record_->surrender() : PinnedMemory{}}});
}

Result<> QueueMemory::quarantine_if_late(const Firmware& firmware, Result<> outcome) {
    if (!outcome && outcome.error() == Error::timed_out)
        quarantine(firmware);
    return outcome;
}

} // namespace planar::mlx5
