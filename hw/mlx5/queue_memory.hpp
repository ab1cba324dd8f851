// SPDX-License-Identifier: GPL-2.0
// The memory that a queue shares with the adapter: its entries and its doorbell record.
#pragma once

#include "firmware.hpp"
#include "record_pages.hpp"

namespace planar::mlx5 {

// Fills the open array that ends a command, with what `next` gives.
template <typename In, typename List, typename Next>
void write_addresses(Writer<In> command, List list, u64 count, Next next) {
    struct Address {
        u8 bits[64];
    };
    for (u64 index = 0; index < count; ++index)
        command.template as<Address>(list, index).set(Field<Address, Address, 0>{}, next(index));
}

class QueueMemory {
public:
    static Result<QueueMemory> create(const Firmware& firmware, size_t size);
    // A process's own. We only tell the adapter where it is, and never look inside.
    static Result<QueueMemory> pin(const pmlx_user& user, u64 entries, size_t size, u64 record);
    static Result<QueueMemory> pin_entries(const pmlx_user& user, u64 entries, size_t size);
    void swap_entries(QueueMemory& other) { std::swap(user_entries_, other.user_entries_); }

    // These three are for the kernel's queues. No entry crosses a page.
    template <typename Entry> Entry& at(size_t offset) const {
        const size_t within = offset & ((size_t{1} << buffer_->page_shift) - 1);
        return *reinterpret_cast<Entry*>(
            static_cast<u8*>(buffer_->pages[offset >> buffer_->page_shift].memory) + within);
    }
    u32* counters() const { return record_ ? record_->counters : nullptr; }
    // In one store, since the adapter may be reading.
    void set_counter(u32 which, u32 value) const {
        __atomic_store_n(&record_->counters[which], std::bit_cast<u32>(Be32{value}),
                         __ATOMIC_RELAXED);
    }

    // What a create command needs.
    u64 record_address() const { return record_address_; }
    u32 log_page_size() const;
    u32 page_offset() const { return page_offset_; }
    size_t page_list_size() const { return page_count() * sizeof(u64); }
    template <typename In, typename List> void list_pages(Writer<In> command, List list) const {
        write_addresses(command, list, page_count(), [&](u64 index) {
            return buffer_ ? buffer_->pages[index].address : pmlx_pinned_next(user_entries_.get());
        });
    }

    // Firmware refused to destroy the queue and may still write here.
    void quarantine(const Firmware& firmware);
    // The same, if the command that was to hand it over has timed out: it may yet be obeyed.
    Result<> quarantine_if_late(const Firmware& firmware, Result<> outcome);

private:
    u64 page_count() const;

    Buffer buffer_;
    Record record_;
    PinnedMemory user_entries_;
    RecordPages::Held user_record_;
    u64 record_address_ = 0;
    u32 page_offset_ = 0;
};

} // namespace planar::mlx5
