// SPDX-License-Identifier: GPL-2.0
// The mkeys of regions that a process has freed. Reusing one takes no firmware command.
//
// Every call may sleep. An evicted mkey is destroyed under entries_, so that comes before the
// quarantine's lock.
//
// Why a cached mkey gives nobody access:
//
// - It enters only after its revoking WQE has completed, and only then are its pages unpinned. If
//   that WQE fails, the mkey is destroyed instead.
// - Revoking makes it free, so no peer can use it. It also moves it to the UMR PD, where no process
//   has a QP, so its former owner cannot make it valid again with a WQE of its own.
// - Reuse changes the variant, so the old rkey is wrong for the new region. A variant comes round
//   after 256 uses, but only within one process, because each ucontext has a cache of its own.
//
// Why `Mkey::cache` never dangles: ib_uverbs destroys a ucontext only after its regions. The cached
// mkeys go with the ucontext, and so before the UMR PD, which lasts until the unbind. Each was also
// made in that PD, so a process's own can be freed however firmware counts its mkeys.
#pragma once

#include "../mr/mkey.hpp"
#include "../user/ucontext.hpp"

namespace planar::mlx5 {

class MkeyCache : Pinned {
public:
    static constexpr u32 capacity = 16;
    // Firmware holds eight bytes for each MTT, so a larger mkey is not worth keeping.
    static constexpr u64 max_mtts = 1 << 18;

    // Returns null for a registration that came without a ucontext.
    static MkeyCache* of(const pmlx_udata& udata);

    // When there is no room, another mkey is destroyed.
    void put(Box<Mkey> mkey);
    // Returns null if none fits.
    Box<Mkey> take(const pmlx_umem& umem, u32 access);

private:
    struct Entries {
        Box<Mkey> mkeys[capacity];
        u32 evictions;
    };

    Locked<Entries> entries_{"planar_mlx5_mkey_cache"};
};

// Every ucontext is made as this, since user/ must not know of the rooms above it.
struct UcontextWithCache final : Ucontext {
    using Ucontext::Ucontext;

    MkeyCache mkey_cache;
};

inline UcontextWithCache* to_ucontext(pmlx_ucontext* ucontext) {
    return static_cast<UcontextWithCache*>(ucontext);
}

} // namespace planar::mlx5
