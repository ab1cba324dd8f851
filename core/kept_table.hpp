// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <planar/lock.hpp>

namespace planar {

// A table that is read from firmware whole, and again only after `forget`.
template <typename Entry> class KeptTable {
public:
    explicit KeptTable(const char* lock_name) : kept_{lock_name} {}

    // Any context.
    void forget() { changes_.increment(); }

    // `read` fills a span of `size` entries.
    template <typename Read> Result<Entry> at(u32 index, u32 size, Read read) {
        if (index >= size)
            return Error::invalid;
        auto kept = kept_.lock();
        if (kept->entries.size() != size)
            kept->entries = TRY(Array<Entry>::create(size));
        // Counted before the read, so that a change during it is not missed.
        if (const u32 changes = changes_.load(); !kept->valid || kept->changes != changes) {
            kept->valid = false;
            TRY(read(kept->entries.span()));
            kept->valid = true;
            kept->changes = changes;
        }
        return kept->entries[index];
    }

private:
    struct Kept {
        Array<Entry> entries;
        u32 changes;
        bool valid;
    };

    Locked<Kept> kept_;
    Published<u32> changes_;
};

} // namespace planar
