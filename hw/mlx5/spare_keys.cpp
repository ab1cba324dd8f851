// SPDX-License-Identifier: GPL-2.0
#include "spare_keys.hpp"

#include "mkey.hpp"

namespace planar::mlx5 {

void SpareKeys::keep(Mkey* key) {
    auto shelf = shelf_.lock();
    for (Key& place : shelf->keys) {
        if (!place) {
            place = Key{key};
            return;
        }
    }
    shelf->keys[shelf->evictions++ % capacity] = Key{key};
}

Mkey* SpareKeys::take(const pmlx_pinned& memory, u32 access) {
    auto shelf = shelf_.lock();
    for (Key& place : shelf->keys)
        if (place && static_cast<Mkey&>(*place).fits(memory, access))
            return static_cast<Mkey*>(place.release());
    return nullptr;
}

} // namespace planar::mlx5
