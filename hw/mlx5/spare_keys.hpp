// SPDX-License-Identifier: GPL-2.0
// The keys of regions that a process has freed. Refilling one takes no firmware command.
#pragma once

#include "verbs.h"

#include <planar/lock.hpp>
#include <planar/memory.hpp>

namespace planar::mlx5 {

class Mkey;

class SpareKeys : Pinned {
public:
    static constexpr u32 capacity = 16;
    static constexpr u64 max_pages = 1 << 18; // firmware holds 8 bytes for each

    // When there is no room, another key is destroyed.
    void keep(Mkey* key);
    // The caller owns the result, which is null if none fits.
    Mkey* take(const pmlx_pinned& memory, u32 access);

private:
    // Mkey's header needs Context's, which needs this one.
    using Key = Unique<pmlx_key, pmlx_key_destroy>;
    struct Shelf {
        Key keys[capacity];
        u32 evictions;
    };

    Locked<Shelf> shelf_{"planar_mlx5_spare_keys"};
};

} // namespace planar::mlx5
