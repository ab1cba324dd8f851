// SPDX-License-Identifier: GPL-2.0
#include "queue_memory.hpp"

#include "ucontext.hpp"

namespace planar::mlx5 {
namespace {

// A context's page_offset counts 64ths of a page, which only the smallest page makes fine enough.
constexpr u64 page_offset_unit = MLX5_ADAPTER_PAGE_SIZE / 64;
// Queues may have pages from 4 KiB to 2 GiB.
constexpr u64 pgsz_bitmap = 0xffff'f000;
constexpr u64 db_record_size = 2 * sizeof(u32);

} // namespace

Result<QueueMemory> QueueMemory::alloc_buf(const Firmware& fw, size_t size) {
    QueueMemory memory;
    TRY(adopt(memory.buf_, pmlx_frag_buf_alloc, fw.mdev(), size));
    return memory;
}

Result<QueueMemory> QueueMemory::alloc(const Firmware& fw, size_t size) {
    QueueMemory memory = TRY(alloc_buf(fw, size));
    TRY(adopt(memory.db_record_, pmlx_db_record_alloc, fw.mdev()));
    memory.dbr_addr_ = memory.db_record_->dma;
    return memory;
}

Result<QueueMemory> QueueMemory::pin_buf(const pmlx_udata& udata, u64 buf_addr, size_t size) {
    QueueMemory memory;
    if (size == 0)
        return memory;
    const u64 offset = buf_addr % MLX5_ADAPTER_PAGE_SIZE;
    if (offset % page_offset_unit != 0)
        return REFUSE(Error::invalid, "buf_addr %#llx is not a multiple of %llu", buf_addr,
                      page_offset_unit);
    TRY(adopt(memory.umem_, pmlx_umem_get, udata.device, pmlx_range{buf_addr, size, offset},
              IB_ACCESS_LOCAL_WRITE, offset ? MLX5_ADAPTER_PAGE_SIZE : pgsz_bitmap));
    memory.page_offset_ = offset / page_offset_unit;
    return memory;
}

Result<QueueMemory> QueueMemory::pin(const pmlx_udata& udata, u64 buf_addr, size_t size,
                                     u64 db_addr) {
    if (db_addr % db_record_size != 0)
        return REFUSE(Error::invalid, "db_addr %#llx is not a multiple of %llu", db_addr,
                      db_record_size);
    QueueMemory memory = TRY(pin_buf(udata, buf_addr, size));
    memory.db_page_ = TRY(Ucontext::of(udata).get_db_page(udata, db_addr));
    memory.dbr_addr_ = memory.db_page_->dma(db_addr);
    return memory;
}

u64 QueueMemory::npages() const { return buf_ ? buf_->npages : umem_ ? umem_->num_dma_blocks : 0; }

u32 QueueMemory::log_page_size() const {
    if (npages() == 0)
        return 0;
    return (buf_ ? buf_->page_shift : umem_->page_shift) - MLX5_ADAPTER_PAGE_SHIFT;
}

void QueueMemory::quarantine(const Firmware& fw) {
    fw.quarantine().add({std::move(buf_),
                         std::move(db_record_),
                         {std::move(umem_), db_page_ ? db_page_->share_for_quarantine() : Umem{}}});
}

Result<> QueueMemory::quarantine_if_timed_out(const Firmware& fw, Result<> result) {
    if (has_timed_out(result))
        quarantine(fw);
    return result;
}

} // namespace planar::mlx5
