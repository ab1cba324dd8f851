// SPDX-License-Identifier: GPL-2.0
// A fake process. It supplies what hw/mlx5/user.h declares.
#pragma once

#include "fake_function.hpp"

struct ib_device : planar::Pinned {
    ib_device(mlx5_core_dev& hardware, planar::mlx5::Adapter& driver)
        : function{hardware}, adapter{driver} {}

    // The result lasts until the next request.
    template <typename Request> const pmlx_user& asks(const Request& request) {
        static_assert(sizeof(request) <= sizeof(input));
        __builtin_memcpy(input, &request, sizeof(request));
        return user = {this, nullptr, sizeof(request), 128};
    }
    const pmlx_user& asks() { return asks(u64{0}); }

    mlx5_core_dev& function;
    planar::mlx5::Adapter& adapter;
    pmlx_context* context = nullptr;
    pmlx_user user{};
    u8 input[64]{};

    int pinned() const {
        int count = 0;
        for (const auto& pin : function.pins)
            count += pin.holders != 0;
        return count;
    }
};
