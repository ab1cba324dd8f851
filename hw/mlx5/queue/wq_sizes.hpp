// SPDX-License-Identifier: GPL-2.0
// Sizes of a QP's work queues that the adapter can take. Having one proves that they were checked.
#pragma once

#include "../api/attrs.h"
#include "../fw/firmware.hpp"
#include "../fw/wqe.hpp"
#include "qp_traits.hpp"

namespace planar::mlx5 {

struct WqSizes {
    // For the kernel we choose the sizes. A process has already laid out its buffer.
    static Result<WqSizes> for_kernel(const Firmware& fw, const QpTraits& traits,
                                      const pmlx_qp_cap& wanted);
    static Result<WqSizes> for_user(const Firmware& fw, const pmlx_qp_cap& wanted,
                                    const mlx5_ib_create_qp& ucmd);
    // Each of these limits can be had, though not all at once.
    static pmlx_qp_cap max_cap(const Firmware& fw);

    // The RQ comes first in a QP's buffer.
    size_t rq_bytes() const { return size_t{cap.max_recv_wr} * rq_stride; }
    size_t sq_bytes() const { return size_t{sq_wqebbs} * MLX5_SEND_WQE_BB; }

    pmlx_qp_cap cap; // It is at least what was wanted.
    u32 sq_wqebbs;
    u32 rq_stride;
};

} // namespace planar::mlx5
