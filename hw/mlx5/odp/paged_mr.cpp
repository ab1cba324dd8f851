// SPDX-License-Identifier: GPL-2.0
#include "paged_mr.hpp"

namespace planar::mlx5 {

Result<> PagedMrTable::Entry::insert(PagedMrTable& table, u32 key, PagedMr& region) {
    table_ = &table;
    key_ = key;
    region_ = &region;
    return table.entries_.store(Mkey::index_of(key), *this);
}

void PagedMrTable::Entry::erase() {
    if (PagedMrTable* table = std::exchange(table_, nullptr)) {
        table->entries_.erase(Mkey::index_of(key_), *this);
        static_cast<void>(table->finding_.lock());
    }
}

PagedMrTable::Hold PagedMrTable::find(u32 key) {
    auto finding = finding_.lock();
    const Entry* entry = entries_.load(Mkey::index_of(key));
    if (!entry || entry->key_ != key)
        return {};
    entry->region_->holds_.inc();
    return Hold{entry->region_};
}

void PagedMrTable::release(PagedMr* region) {
    if (region->holds_.dec_and_test())
        region->unheld_.complete();
}

Result<> PagedMr::publish(const Mkey& mkey) {
    key_ = mkey.key();
    return entry_.insert(resources_.table, key_, *this);
}

void PagedMr::retire() {
    constexpr u32 a_while_ms = 60'000;
    entry_.erase();
    PagedMrTable::release(this);
    while (!unheld_.wait(a_while_ms))
        planar_warn(resources_.fw.info().device, "mkey %#x still waits for a page", key_);
}

bool PagedMr::contains(u64 iova, u64 length) const {
    return iova >= range_.iova && length <= range_.length &&
           iova - range_.iova <= range_.length - length;
}

Result<> PagedMr::fault(u64 iova, u64 length, pmlx_odp_access access) {
    const u64 skipped = iova < range_.iova ? range_.iova - iova : 0;
    const u64 offset = iova + skipped - range_.iova;
    if (skipped >= length || offset >= range_.length)
        return REFUSE(Error::bad_address, "mkey %#x has none of the %llu bytes at %#llx", key_,
                      length, iova);
    auto faults = faults_.lock();
    if (faults->is_revoked)
        return REFUSE(Error::bad_address, "mkey %#x is revoked", key_);
    // Another region's failure may have cost the UMR QP.
    TRY(resources_.umr.prepare(resources_.fw, resources_.device));
    return map(range_.iova + offset, at_most(length - skipped, range_.length - offset), access);
}

Result<> PagedMr::revoke() {
    auto faults = faults_.lock();
    faults->is_revoked = true;
    return revoke_mkeys();
}

Result<Box<Mkey>> ExplicitMr::create(const PagingResources& resources, const Mkey::Params& params,
                                     pmlx_range range, u32 access) {
    const u64 page_size = u64{1} << params.fw.info().page_shift;
    if (range.length == 0 || (range.start - range.iova) % page_size != 0)
        return REFUSE(Error::invalid, "%llu bytes at %#llx cannot be paged to iova %#llx",
                      range.length, range.start, range.iova);
    auto region = TRY(make_box<ExplicitMr>(resources, params.pd, range, access));
    OdpRange& pages = region->pages_;
    // MTTs are always of the base page, which also serves a huge one.
    TRY(pages.get_umem(pmlx_odp_umem_get, resources.device, range.start, range.length,
                       access & ~IB_ACCESS_HUGETLB));
    auto mkey = TRY(pages.create_mkey({params.fw, resources.umr_pd, params.variant}, access));
    ExplicitMr& own = *region;
    mkey->pager = Box<Pager>{region.release()};
    TRY(pages.enable(*mkey, params.pd, range, access, true));
    TRY(own.publish(*mkey));
    return mkey;
}

} // namespace planar::mlx5
