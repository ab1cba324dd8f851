// SPDX-License-Identifier: GPL-2.0
#include "queue/uars.h"

namespace sim {

Uars::Page::Page(u32 number, u32 count) {
    while (uars.size() < count)
        uars.push_back({static_cast<u32>(number * count + uars.size())});
}

u64 Uars::page_size() const {
    return adapter_page_size << vhca_.capability(IFC(cmd_hca_cap, log_uar_page_sz));
}

u32 Uars::per_page() const {
    return vhca_.capability(IFC(cmd_hca_cap, uar_4k)) ? page_size() / adapter_page_size : 1;
}

// The lowest free page is taken, so the next one lies within the BAR as long as the count does.
u32 Uars::allocate() {
    if (first_page + pages_.size() >= limit::memic_start / page_size())
        throw Refusal{Status::limit_exceeded};
    return pages_.create(per_page()) * per_page();
}

// A program decides when its UAR goes, and mlx5_ib cannot know that its queues still name it.
void Uars::deallocate(u64 index) {
    require(index % per_page() == 0, rule::unknown_object, "UAR {:#x} starts no page", index);
    const auto& page = pages_.at(index / per_page());
    if (std::ranges::none_of(page->uars, &Uar::is_kernel) && page.use_count() > 1)
        throw Refusal{Status::resource_busy};
    pages_.destroy(index / per_page());
}

std::shared_ptr<Uar> Uars::at(u64 index) const {
    require(find(index), rule::unknown_object, "there is no uar {:#x}", index);
    const auto& page = pages_.at(index / per_page());
    return {page, &page->uars[index % per_page()]};
}

const Uar* Uars::find(u64 index) const {
    const Page* page = pages_.find(index / per_page());
    return page ? &page->uars[index % per_page()] : nullptr;
}

const Uar* Uars::find_in_bar(u64 offset) const {
    const u64 stride = page_size() / per_page();
    return offset % stride < adapter_page_size ? find(offset / stride) : nullptr;
}

} // namespace sim
