// SPDX-License-Identifier: GPL-2.0
// The memory that a queue shares with the adapter: its buffer of entries and its doorbell record.
//
// `at`, `db` and `set_db` serve any context. The rest may sleep. The queue does the locking.
#pragma once

#include "../fw/command.hpp"
#include "../fw/dma_blocks.hpp"
#include "db_pages.hpp"

namespace planar::mlx5 {

class QueueMemory {
public:
    static Result<QueueMemory> alloc(const Firmware& fw, size_t size);
    // These take a process's own memory. We tell the adapter where it is, and never look inside.
    static Result<QueueMemory> pin(const pmlx_udata& udata, u64 buf_addr, size_t size, u64 db_addr);
    static Result<QueueMemory> pin_buf(const pmlx_udata& udata, u64 buf_addr, size_t size);
    static Result<QueueMemory> alloc_buf(const Firmware& fw, size_t size);
    // Each keeps its doorbell record.
    void swap_buf(QueueMemory& other) {
        std::swap(buf_, other.buf_);
        std::swap(umem_, other.umem_);
    }

    // These three are for the kernel's queues. No entry crosses a page.
    template <typename Entry> Entry& at(size_t offset) const {
        const size_t in_page = offset & ((size_t{1} << buf_->page_shift) - 1);
        return *reinterpret_cast<Entry*>(
            static_cast<u8*>(buf_->frags[offset >> buf_->page_shift].buf) + in_page);
    }
    u32* db() const { return db_record_ ? db_record_->db : nullptr; }
    // It takes one store, since the adapter may be reading.
    void set_db(u32 counter, u32 value) const {
        __atomic_store_n(&db_record_->db[counter], std::bit_cast<u32>(Be32{value}),
                         __ATOMIC_RELAXED);
    }

    // A create command needs these.
    u64 dbr_addr() const { return dbr_addr_; }
    u32 log_page_size() const;
    u32 page_offset() const { return page_offset_; }
    size_t pas_size() const { return npages() * sizeof(u64); }
    template <typename In, typename Pas> void set_pas(Writer<In> in, Pas pas) const {
        if (umem_)
            in.set_pas(pas, npages(),
                       [blocks = DmaBlocks{*umem_}](u64) mutable { return blocks.next(); });
        else
            in.set_pas(pas, npages(), [&](u64 index) { return buf_->frags[index].dma; });
    }

    // Firmware has not destroyed the queue, and may still write here.
    void quarantine(const Firmware& fw);
    // It passes on the result of the command that was to hand this memory to firmware.
    Result<> quarantine_if_timed_out(const Firmware& fw, Result<> result);

private:
    u64 npages() const;

    FragBuf buf_;
    DbRecord db_record_;
    Umem umem_;
    DbPages::Ref db_page_;
    u64 dbr_addr_ = 0;
    u32 page_offset_ = 0;
};

} // namespace planar::mlx5
