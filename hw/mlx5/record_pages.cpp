// SPDX-License-Identifier: GPL-2.0
#include "record_pages.hpp"

#include "verb_constants.h"

namespace planar::mlx5 {

// After a fork, two processes share the context, and one address names two pages.
Result<RecordPages::Held> RecordPages::hold(const pmlx_user& user, u64 record, u32 page_shift) {
    const u64 size = u64{1} << page_shift, address = record & -size;
    auto list = list_.lock();
    Page* page = list->first;
    while (page && (page->user_address_ != address || !pmlx_pinned_is_callers(page->pinned_)))
        page = page->next_;
    if (!page) {
        auto made = TRY(make_box<Page>());
        TRY(adopt(made->owned_, pmlx_pin, user.device, pmlx_span{address, size, address},
                  PMLX_ACCESS_LOCAL_WRITE, size));
        made->home_ = this;
        made->pinned_ = made->owned_.get();
        made->user_address_ = address;
        made->dma_address_ = pmlx_pinned_next(made->owned_.get());
        made->next_ = list->first;
        page = list->first = made.release();
    }
    ++page->holders_;
    return Held{page};
}

void RecordPages::Page::release(Page* page) {
    auto list = page->home_->list_.lock();
    if (--page->holders_ != 0)
        return;
    Page** link = &list->first;
    while (*link != page)
        link = &(*link)->next_;
    *link = page->next_;
    destroy(page);
}

PinnedMemory RecordPages::Page::surrender() {
    auto list = home_->list_.lock();
    return std::move(owned_);
}

} // namespace planar::mlx5
