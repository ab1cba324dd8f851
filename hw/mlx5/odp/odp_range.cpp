// SPDX-License-Identifier: GPL-2.0
#include "odp_range.hpp"

namespace planar::mlx5 {

Result<> revoke_or_destroy(Umr& umr, Mkey& mkey) {
    if (umr.revoke(mkey))
        return {};
    const NoReclaim for_the_command;
    return mkey.destroy();
}

OdpRange::~OdpRange() {
    if (umem_) {
        const Guard guard = lock();
        if (!stop())
            planar_warn(fw_.info().device, "firmware keeps an mkey, whose pages are not pinned");
        mkey_ = nullptr;
    }
    // An invalidation reads mkey_ until this returns.
    umem_ = {};
}

OdpRange::Guard OdpRange::lock() const {
    pmlx_odp_lock(umem_.get());
    return Guard{umem_.get()};
}

Result<OdpRange::Guard> OdpRange::map_and_lock(u64 first, u64 count, pmlx_odp_access access) const {
    TRY(from_errno(pmlx_odp_map_and_lock(umem_.get(), first, count, access)));
    return Guard{umem_.get()};
}

// munmap shows its hole before it invalidates. If ib_core finds a mapped page in that hole, it
// warns and forgets which page that was. So it is asked only for the runs of pages that are not
// mapped.
Result<OdpRange::Guard> OdpRange::map_present_and_lock(u64 first, u64 count) const {
    for (const u64 end = first + count;; first += count) {
        {
            Guard guard = lock();
            while (first < end && pmlx_odp_mtt(umem_.get(), first))
                ++first;
            if (first == end)
                return guard;
            for (count = 1; first + count < end && !pmlx_odp_mtt(umem_.get(), first + count);)
                ++count;
        }
        TRY(map_and_lock(first, count, PMLX_ODP_AS_PRESENT));
    }
}

Result<Box<Mkey>> OdpRange::create_mkey(const Mkey::Params& in_umr_pd, u32 access) const {
    if (!Umr::can_load(fw_, umem_->npages))
        return REFUSE(Error::invalid, "no UMR WQE can reach all of %llu pages", umem_->npages);
    return Mkey::create_free(
        in_umr_pd, {.num_dma_blocks = umem_->npages, .page_shift = fw_.info().page_shift}, access);
}

Result<> OdpRange::enable(Mkey& mkey, const Pd& pd, pmlx_range range, u32 access,
                          bool takes_present) {
    const u32 free_key = mkey.key();
    mkey.assign({}, range, access);
    const Guard guard =
        takes_present ? TRY(map_and_lock(0, umem_->npages, PMLX_ODP_AS_PRESENT)) : lock();
    mkey_ = &mkey;
    return umr_.enable(mkey, free_key, pd, align_xlt(umem_->npages * mtt_size), *this);
}

void OdpRange::fill(void* list, u64 offset, u32 size) {
    u64 index = offset / mtt_size;
    for (Be64& mtt : std::span{static_cast<Be64*>(list), size / mtt_size}) {
        const bool is_absent = index >= umem_->npages || index - leaving_first_ < leaving_count_;
        mtt = is_absent ? 0 : pmlx_odp_mtt(umem_.get(), index);
        ++index;
    }
}

// A WQE writes whole groups, so the neighbours are written again as they are.
Result<> OdpRange::update(u64 first, u64 count) {
    const u64 offset = first * mtt_size & -u64{xlt_alignment};
    return umr_.update(*mkey_, {offset, align_xlt((first + count) * mtt_size) - offset}, *this);
}

Result<> OdpRange::fault(u64 start, u64 length, pmlx_odp_access access) {
    const u32 page_shift = fw_.info().page_shift;
    const u64 own_end = umem_->start + (umem_->npages << page_shift);
    const u64 from = at_least(start, umem_->start), to = at_most(start + length, own_end);
    if (from >= to)
        return REFUSE(Error::bad_address, "%llu bytes at %#llx are outside their region", length,
                      start);
    const u64 first = (from - umem_->start) >> page_shift;
    const u64 count = ((to - 1 - umem_->start) >> page_shift) - first + 1;
    const Guard guard = TRY(access == PMLX_ODP_AS_PRESENT ? map_present_and_lock(first, count)
                                                          : map_and_lock(first, count, access));
    if (!mkey_)
        return REFUSE(Error::bad_address, "the region at %#llx has lost its mkey", umem_->start);
    return update(first, count);
}

// Only the span that has mapped pages is written, which is most often nothing.
void OdpRange::invalidate(u64 first, u64 count) {
    if (!mkey_)
        return;
    for (; count > 0 && !pmlx_odp_mtt(umem_.get(), first); --count)
        ++first;
    while (count > 0 && !pmlx_odp_mtt(umem_.get(), first + count - 1))
        --count;
    if (count == 0)
        return;

    leaving_first_ = first;
    leaving_count_ = count;
    const Result<> cleared = update(first, count);
    leaving_count_ = 0;
    if (!cleared && !pmlx_in_internal_error(fw_.mdev()))
        planar_warn(fw_.info().device, "mkey %#x could not drop its pages, so it is destroyed",
                    mkey_->key());
    if (!cleared)
        static_cast<void>(stop());
}

bool OdpRange::has_pages() {
    const Guard guard = lock();
    return pmlx_odp_has_pages(umem_.get());
}

Result<> OdpRange::stop() {
    if (mkey_)
        TRY(revoke_or_destroy(umr_, *mkey_));
    mkey_ = nullptr;
    return {};
}

Result<> OdpRange::revoke() {
    const Guard guard = lock();
    return stop();
}

} // namespace planar::mlx5

void pmlx_odp_invalidate(pmlx_odp_range* owner, u64 first, u64 count) {
    static_cast<planar::mlx5::OdpRange*>(owner)->invalidate(first, count);
}
