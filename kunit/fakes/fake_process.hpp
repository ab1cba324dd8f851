// SPDX-License-Identifier: GPL-2.0
// A fake process. It supplies what api/udata.h, api/umem.h, api/odp.h and api/driver_qp.h declare.
#pragma once

#include "fake_mdev.hpp"

struct ib_device : planar::Pinned {
    ib_device(mlx5_core_dev& hardware, planar::mlx5::Adapter& driver)
        : mdev{hardware}, adapter{driver} {}

    // The result lasts until the next request.
    template <typename Request> const pmlx_udata& asks(const Request& request) {
        static_assert(sizeof(request) <= sizeof(input));
        __builtin_memcpy(input, &request, sizeof(request));
        return udata = {this, nullptr, sizeof(request), sizeof(output)};
    }
    const pmlx_udata& asks() { return asks(u64{0}); }
    template <typename Resp> const Resp& response() const {
        return *reinterpret_cast<const Resp*>(output);
    }

    mlx5_core_dev& mdev;
    planar::mlx5::Adapter& adapter;
    pmlx_ucontext* ucontext = nullptr;
    pmlx_udata udata{};
    u8 input[192]{};
    alignas(u64) u8 output[128]{};
    u64 last_pgsz_bitmap = 0;

    // What api/odp.h needs. The process has every page below `brk`, at a DMA address like its own.
    u64 brk = ~u64{0};
    u64 present_pages = 0; // A bit for each page of a range that can be mapped without a fault.
    u32 odp_umems = 0;
    pmlx_odp_umem* last_odp_umem = nullptr;
    // As munmap would, in the latest range.
    void invalidate(u64 first, u64 count) const;

    int pinned() const {
        int count = 0;
        for (const auto& pin : mdev.umems)
            count += pin.refcount != 0;
        return count;
    }
};
