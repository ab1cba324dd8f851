// SPDX-License-Identifier: GPL-2.0
// The BAR's doorbell pages. They are allocated in the guest's page size, which is log_uar_page_sz.
//
// With uar_4k, such a page is full of UARs, and an index counts in 4 KiB. Without it, a page has
// one UAR at its start, and an index counts pages.
#pragma once

#include "fw/object_table.h"
#include "fw/vhca.h"
#include "queue/simple_objects.h"

namespace sim {

class Uars {
public:
    // The pages below this one hold the initialisation segment and the MSI-X table.
    static constexpr u32 first_page = 4;

    explicit Uars(const Vhca& vhca) : vhca_{vhca} {}

    // Both name a page by the index of its first UAR.
    u32 allocate();
    void deallocate(u64 index);

    std::shared_ptr<Uar> at(u64 index) const;
    const Uar* find(u64 index) const;
    const Uar* find_in_bar(u64 offset) const;

    const char* kind() const { return pages_.kind(); }
    std::size_t size() const { return pages_.size(); }

private:
    struct Page {
        Page(u32 number, u32 count);
        std::vector<Uar> uars;
    };

    u64 page_size() const;
    u32 per_page() const;

    const Vhca& vhca_;
    ObjectTable<Page> pages_{"uar", first_page, limit::max_objects};
};

} // namespace sim
