// SPDX-License-Identifier: GPL-2.0
// A table that is read from firmware whole, and again only after `invalidate`.
//
// `invalidate` serves any context. `at` may sleep, and holds the lock while the provider reads.
#pragma once

#include <planar/lock.hpp>
#include <planar/refusal.hpp>

namespace planar {

template <typename Entry> class CachedTable {
public:
    explicit CachedTable(const char* name) : name_{name}, cache_{name} {}

    void invalidate() { generation_.increment(); }

    // `read` fills a span of `size` entries.
    template <typename Read> Result<Entry> at(u32 index, u32 size, Read read) {
        if (index >= size)
            return REFUSE(Error::invalid, "%s: index %u of %u", name_, index, size);
        auto cache = cache_.lock();
        if (cache->entries.size() != size)
            cache->entries = TRY(Array<Entry>::create(size));
        // The generation is loaded before the read, so that a change during it is not missed.
        const u32 generation = generation_.load();
        if (!cache->is_valid || cache->generation != generation) {
            cache->is_valid = false;
            TRY(read(cache->entries.span()));
            cache->is_valid = true;
            cache->generation = generation;
        }
        return cache->entries[index];
    }

private:
    struct Cache {
        Array<Entry> entries;
        u32 generation;
        bool is_valid;
    };

    const char* name_;
    Locked<Cache> cache_;
    Published<u32> generation_;
};

} // namespace planar
