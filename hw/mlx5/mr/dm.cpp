// SPDX-License-Identifier: GPL-2.0
#include "dm.hpp"

namespace planar::mlx5 {

namespace {

// Firmware counts sizes and alignments from 64 bytes.
constexpr u32 log_unit = 6;

} // namespace

u64 Dm::max_size(const Firmware& fw) {
    if (!fw.cap(CAP_GEN(device_memory)) || !fw.cap(CAP_DEV_MEM(memic)))
        return 0;
    return at_most<u64>(fw.cap(CAP_DEV_MEM(max_memic_size)),
                        u64{PMLX_DM_PGOFFS} << fw.info().page_shift);
}

Result<Box<Dm>> Dm::create(const Firmware& fw, DmPool& pool, u32 type, u64 length,
                           u32 log_alignment) {
    if (type != MLX5_IB_UAPI_DM_TYPE_MEMIC || max_size(fw) == 0)
        return REFUSE(Error::unsupported, "there is no device memory of type %u", type);
    if (length == 0 || length > max_size(fw))
        return REFUSE(Error::invalid, "%llu bytes of device memory are not 1 to %llu", length,
                      max_size(fw));
    const u32 log_in_units = at_least(log_alignment, log_unit) - log_unit;
    if (log_in_units > fw.cap(CAP_DEV_MEM(log_max_memic_addr_alignment)))
        return REFUSE(Error::invalid, "device memory cannot have log_align_req %u", log_alignment);

    constexpr u64 unit = 1U << log_unit;
    auto dm = TRY(make_box<Dm>(fw, pool, (length + unit - 1) & -unit));
    TRY(dm->allocate(log_in_units));
    // Nothing says that firmware clears what the last owner left.
    TRY(from_errno(pmlx_clear_bar(fw.mdev(), dm->start_, dm->size_)));
    return dm;
}

// Firmware may know of pages in use that we do not, such as those that it once refused to free.
Result<> Dm::allocate(u32 log_alignment) {
    const u64 first = fw_.cap(CAP_DEV_MEM(memic_bar_start_addr));
    const u64 end = first + fw_.cap(CAP_DEV_MEM(memic_bar_size));
    auto blocks = pool_.blocks_.lock();
    for (u64 start = first; start + range_size() <= end; start += page_size()) {
        if (blocks->find([&](const Dm& other) {
                return other.start_ < start + range_size() && start < other.start_ + other.size_;
            }))
            continue;
        const Result<> allocated = allocate_at(start, log_alignment);
        if (!allocated && allocated.error() == Error::try_again)
            continue;
        TRY(allocated);
        blocks->push_back(*this);
        is_allocated_ = true;
        return {};
    }
    return REFUSE(Error::no_memory, "no %llu bytes of device memory are free", size_);
}

Result<> Dm::allocate_at(u64 range_start, u32 log_alignment) {
    COMMAND(alloc_memic, ALLOC_MEMIC) command;
    command.in().set(IFC(alloc_memic_in, range_start_addr), range_start);
    command.in().set(IFC(alloc_memic_in, range_size), range_size());
    command.in().set(IFC(alloc_memic_in, memic_size), size_);
    command.in().set(IFC(alloc_memic_in, log_memic_addr_alignment), log_alignment);
    start_ = TRY(command.run(fw_)).get(IFC(alloc_memic_out, memic_start_addr));
    // A process is about to map it, and the BAR also has the command queue's registers.
    if (start_ - range_start > range_size() - size_)
        return REFUSE(Error::io, "firmware gave device memory at %#llx, not from %#llx", start_,
                      range_start);
    return {};
}

Dm::~Dm() {
    if (!is_allocated_)
        return;
    COMMAND(dealloc_memic, DEALLOC_MEMIC) command;
    command.in().set(IFC(dealloc_memic_in, memic_start_addr), start_);
    command.in().set(IFC(dealloc_memic_in, memic_size), size_);
    auto blocks = pool_.blocks_.lock();
    static_cast<void>(command.exec_destroy(fw_, start_));
    blocks->erase(*this);
}

pmlx_dm_place Dm::place() const {
    return {.bar_page = static_cast<u32>(start_ / page_size()),
            .offset = static_cast<u32>(start_ % page_size()),
            .size = range_size()};
}

} // namespace planar::mlx5
