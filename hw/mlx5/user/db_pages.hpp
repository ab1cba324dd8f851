// SPDX-License-Identifier: GPL-2.0
// The pages that hold a process's doorbell records. Many queues share each, so it is pinned once.
//
// Every call may sleep. A page is pinned under pages_, so that comes before the process's
// mmap_lock. A ucontext outlives its queues, and so every reference to its pages.
#pragma once

#include "../fw/dma.hpp"
#include "udata.hpp"

#include <planar/list.hpp>
#include <planar/lock.hpp>

namespace planar::mlx5 {

class DbPages : Pinned {
public:
    class Page : Pinned {
    public:
        Page(DbPages& owner, u64 user_addr, Umem umem);
        static void put(Page* page);

        u64 dma(u64 db_addr) const { return dma_ + db_addr - user_addr_; }
        // A quarantine outlasts the other holders, so only the first call gets a reference.
        Umem share_for_quarantine();

        ListLink<Page> link;

    private:
        friend class DbPages;

        DbPages& owner_;
        u64 user_addr_;
        Umem umem_;
        u64 dma_;
        // pages_ guards these two, so that a page is never found once its count is zero.
        Refcount refcount_;
        bool is_in_quarantine_ = false;
    };
    using Ref = Unique<Page, Page::put>;

    Result<Ref> get(const pmlx_udata& udata, u64 db_addr, u32 page_shift);

private:
    Locked<OwningList<Page>> pages_{"planar_mlx5_db_pages"};
};

} // namespace planar::mlx5
