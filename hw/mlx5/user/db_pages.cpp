// SPDX-License-Identifier: GPL-2.0
#include "db_pages.hpp"

namespace planar::mlx5 {

DbPages::Page::Page(DbPages& owner, u64 user_addr, Umem umem)
    : owner_{owner}, user_addr_{user_addr}, umem_{std::move(umem)}, dma_{umem_->first_block} {}

// After a fork, two processes share the ucontext, and one address names two pages.
Result<DbPages::Ref> DbPages::get(const pmlx_udata& udata, u64 db_addr, u32 page_shift) {
    const u64 size = u64{1} << page_shift, user_addr = db_addr & -size;
    auto pages = pages_.lock();
    if (Page* page = pages->find([&](const Page& each) {
            return each.user_addr_ == user_addr && pmlx_umem_is_of_current_mm(each.umem_.get());
        })) {
        page->refcount_.inc();
        return Ref{page};
    }
    Umem umem;
    TRY(adopt(umem, pmlx_umem_get, udata.device, pmlx_range{user_addr, size, user_addr},
              IB_ACCESS_LOCAL_WRITE, size));
    auto page = TRY(make_box<Page>(*this, user_addr, std::move(umem)));
    return Ref{&pages->push_back(std::move(page))};
}

void DbPages::Page::put(Page* page) {
    auto pages = page->owner_.pages_.lock();
    if (page->refcount_.dec_and_test())
        pages->erase(*page);
}

Umem DbPages::Page::share_for_quarantine() {
    auto pages = owner_.pages_.lock();
    return std::exchange(is_in_quarantine_, true) ? Umem{} : Umem{pmlx_umem_share(umem_.get())};
}

} // namespace planar::mlx5
