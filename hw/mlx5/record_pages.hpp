// SPDX-License-Identifier: GPL-2.0
// The pages that hold a process's doorbell records. Many queues share each, so it is pinned once.
#pragma once

#include "user_request.hpp"

#include <planar/lock.hpp>

namespace planar::mlx5 {

// Every call may sleep. A context outlives its queues, and so the holders of its pages.
class RecordPages : Pinned {
public:
    class Page : Pinned {
    public:
        static void release(Page* page);
        u64 dma_address(u64 record) const { return dma_address_ + record - user_address_; }
        // For a quarantine, which outlasts the other holders. Only the first call gets it.
        PinnedMemory surrender();

    private:
        friend class RecordPages;

        RecordPages* home_ = nullptr;
        u64 user_address_ = 0, dma_address_ = 0;
        const pmlx_pinned* pinned_ = nullptr;
        // The list's lock guards these.
        PinnedMemory owned_;
        u32 holders_ = 0;
        Page* next_ = nullptr;
    };
    using Held = Unique<Page, Page::release>;

    Result<Held> hold(const pmlx_user& user, u64 record, u32 page_shift);

private:
    struct List {
        Page* first;
    };

    Locked<List> list_{"planar_mlx5_record_pages"};
};

} // namespace planar::mlx5
