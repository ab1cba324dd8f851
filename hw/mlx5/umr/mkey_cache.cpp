// SPDX-License-Identifier: GPL-2.0
#include "mkey_cache.hpp"

namespace planar::mlx5 {

MkeyCache* MkeyCache::of(const pmlx_udata& udata) {
    UcontextWithCache* ucontext = to_ucontext(pmlx_udata_to_ucontext(&udata));
    return ucontext ? &ucontext->mkey_cache : nullptr;
}

void MkeyCache::put(Box<Mkey> mkey) {
    auto entries = entries_.lock();
    for (Box<Mkey>& entry : entries->mkeys) {
        if (!entry) {
            entry = std::move(mkey);
            return;
        }
    }
    entries->mkeys[entries->evictions++ % capacity] = std::move(mkey);
}

Box<Mkey> MkeyCache::take(const pmlx_umem& umem, u32 access) {
    auto entries = entries_.lock();
    for (Box<Mkey>& entry : entries->mkeys)
        if (entry && entry->fits(umem, access))
            return std::move(entry);
    return {};
}

} // namespace planar::mlx5
