// SPDX-License-Identifier: GPL-2.0
// The kernel's XArray, as an index of objects that it does not own.
//
// `store` and `erase` need process context. The others serve any context and take no lock, so a
// caller that erases an object must itself wait for those who may have found it.
#pragma once

#include <planar/memory.hpp>

namespace planar {

template <typename T> class Xarray : Pinned {
public:
    Xarray() { planar_xa_init(&xarray_); }
    ~Xarray() { planar_xa_destroy(&xarray_); }

    // Firmware gives a number out again as soon as its object is destroyed, which may be before
    // that object is erased here. So a newer object replaces an older, and `erase` spares it.
    Result<> store(u32 index, T& item) {
        return from_errno(planar_xa_store(&xarray_, index, &item));
    }
    void erase(u32 index, T& item) { planar_xa_erase(&xarray_, index, &item); }

    T* load(u32 index) { return static_cast<T*>(planar_xa_load(&xarray_, index)); }

    // In the order of their indices.
    template <typename Visit> void for_each(Visit visit) {
        for (unsigned long index = 0; void* item = planar_xa_find(&xarray_, &index); ++index)
            visit(*static_cast<T*>(item));
    }

private:
    planar_xarray xarray_;
};

} // namespace planar
