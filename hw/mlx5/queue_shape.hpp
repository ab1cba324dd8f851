// SPDX-License-Identifier: GPL-2.0
// Sizes of a QP's queues that the adapter can take.
#pragma once

#include "abi.h"
#include "entries.hpp"
#include "firmware.hpp"

namespace planar::mlx5 {

inline constexpr u32 umr_qp_type = PLANAR_QPT_RESERVED1;

constexpr bool is_datagram(u32 type) { return type <= PLANAR_QPT_GSI || type == PLANAR_QPT_UD; }

struct QueueShape {
    // For the kernel we choose; a process has already laid out its buffer.
    static Result<QueueShape> parse(const Firmware& firmware, u32 type,
                                    const pmlx_queue_sizes& wanted);
    static Result<QueueShape> parse(const Firmware& firmware, const pmlx_queue_sizes& wanted,
                                    const pmlx_abi_qp& given);
    // Each of these can be had, though not all at once.
    static pmlx_queue_sizes largest(const Firmware& firmware);

    pmlx_queue_sizes sizes; // at least what was wanted
    u32 send_blocks;
    u32 receive_stride;

    // Receives come first in the QP's memory.
    size_t send_offset() const { return size_t{sizes.receives} * receive_stride; }
    size_t bytes() const { return send_offset() + size_t{send_blocks} * send_block_size; }
};

} // namespace planar::mlx5
