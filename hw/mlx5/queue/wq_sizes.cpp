// SPDX-License-Identifier: GPL-2.0
#include "wq_sizes.hpp"

namespace planar::mlx5 {
namespace {

// The control segment counts a WQE's DS in six bits, and this is the most that fills whole WQEBBs.
constexpr u32 max_ds_in_ctrl = 60;
// A WQE counter has 16 bits, and must tell one lap from the next.
constexpr u32 max_wqes_in_counter = 1U << 15;
// So many SGEs make a WQE of 512 bytes, which is as far as libmlx5 goes for a read.
constexpr u32 max_send_sge = 30;

constexpr u32 datagram_header_ds = ds_of<mlx5_wqe_ctrl_seg, mlx5_av>;
constexpr u32 connected_header_ds = ds_of<mlx5_wqe_ctrl_seg, mlx5_wqe_raddr_seg>;
constexpr u32 umr_wqe_ds = ds_of<mlx5_wqe_ctrl_seg, UmrWqe>;
constexpr u32 inline_header_size = sizeof(u32);

u32 max_wqes(const Firmware& fw) {
    return at_most(fw.limit(CAP_GEN(log_max_qp_sz)), max_wqes_in_counter);
}

u32 max_wqe_ds(const Firmware& fw) {
    return at_most(fw.cap(CAP_GEN(max_wqe_sz_sq)) / MLX5_SEND_WQE_DS, max_ds_in_ctrl);
}

Result<> check_at_most(const char* name, u32 value, u32 max) {
    return value <= max ? Result<>{}
                        : REFUSE(Error::invalid, "%s %u is above %u", name, value, max);
}

Result<> check_wqe_count(const char* name, u32 count, u32 max) {
    if (count & (count - 1))
        return REFUSE(Error::invalid, "%s %u is not a power of two", name, count);
    return check_at_most(name, count, max);
}

} // namespace

pmlx_qp_cap WqSizes::max_cap(const Firmware& fw) {
    const u32 data_ds = at_least(max_wqe_ds(fw), datagram_header_ds) - datagram_header_ds;
    return {.max_send_wr = max_wqes(fw) / std::bit_ceil(ds_to_wqebbs(umr_wqe_ds)),
            .max_send_sge = at_most(data_ds, max_send_sge),
            .max_recv_wr = max_wqes(fw),
            .max_recv_sge = std::bit_floor(fw.cap(CAP_GEN(max_wqe_sz_rq)) / MLX5_SEND_WQE_DS)};
}

Result<WqSizes> WqSizes::for_kernel(const Firmware& fw, const QpTraits& traits,
                                    const pmlx_qp_cap& wanted) {
    const u32 max_ds = max_wqe_ds(fw);
    TRY(check_at_most("max_send_wr", wanted.max_send_wr, max_wqes(fw)));
    TRY(check_at_most("max_send_sge", wanted.max_send_sge, max_ds));
    TRY(check_at_most("max_inline_data", wanted.max_inline_data, max_ds * MLX5_SEND_WQE_DS));
    TRY(check_at_most("max_recv_wr", wanted.max_recv_wr, max_cap(fw).max_recv_wr));
    TRY(check_at_most("max_recv_sge", wanted.max_recv_sge, max_cap(fw).max_recv_sge));

    const u32 header_ds = traits.is_datagram ? datagram_header_ds
                          : traits.is_xrc    ? connected_header_ds + ds_of<mlx5_wqe_xrc_seg>
                                             : connected_header_ds;
    const u32 inline_ds =
        wanted.max_inline_data ? bytes_to_ds(inline_header_size + wanted.max_inline_data) : 0;
    const u32 atomic_ds = traits.can_post(IB_WR_ATOMIC_FETCH_AND_ADD)
                              ? ds_of<mlx5_wqe_atomic_seg, mlx5_wqe_data_seg>
                              : 0;
    const u32 wqe_ds =
        at_least(header_ds + at_least(at_least(wanted.max_send_sge, inline_ds), atomic_ds),
                 traits.posts_umr ? umr_wqe_ds : 0);
    const u32 wqe_wqebbs = ds_to_wqebbs(wqe_ds);
    const u32 sq_wqebbs = wanted.max_send_wr ? std::bit_ceil(wanted.max_send_wr * wqe_wqebbs) : 0;
    TRY(check_at_most("a send WQE's DS count", wqe_ds, max_ds));
    TRY(check_at_most("the send queue's WQEBB count", sq_wqebbs, max_wqes(fw)));
    const u32 data_ds = at_most(wqe_wqebbs * MLX5_SEND_WQEBB_NUM_DS, max_ds) - header_ds;

    const u32 recv_sge = wanted.max_recv_wr ? std::bit_ceil(wanted.max_recv_sge) : 0;
    const u32 rq_stride = recv_sge * MLX5_SEND_WQE_DS;
    // The RQ fills at least one WQEBB, so that the SQ after it starts on one.
    const u32 recv_wr =
        rq_stride ? at_least(std::bit_ceil(wanted.max_recv_wr), MLX5_SEND_WQE_BB / rq_stride) : 0;
    return WqSizes{
        .cap = {.max_send_wr = sq_wqebbs / wqe_wqebbs,
                .max_send_sge = data_ds,
                .max_recv_wr = recv_wr,
                .max_recv_sge = recv_sge,
                .max_inline_data = data_ds ? data_ds * MLX5_SEND_WQE_DS - inline_header_size : 0},
        .sq_wqebbs = sq_wqebbs,
        .rq_stride = rq_stride};
}

Result<WqSizes> WqSizes::for_user(const Firmware& fw, const pmlx_qp_cap& wanted,
                                  const mlx5_ib_create_qp& ucmd) {
    constexpr u32 max_rq_wqe_shift = 15; // Larger strides do not fit max_wqe_sz_rq's 16 bits.
    const u32 max = fw.limit(CAP_GEN(log_max_qp_sz));
    TRY(check_wqe_count("sq_wqe_count", ucmd.sq_wqe_count, max));
    TRY(check_wqe_count("rq_wqe_count", ucmd.rq_wqe_count, max));
    TRY(check_at_most("max_recv_wr", wanted.max_recv_wr, max));
    if ((wanted.max_recv_wr == 0) != (ucmd.rq_wqe_count == 0))
        return REFUSE(Error::invalid, "max_recv_wr %u does not go with rq_wqe_count %u",
                      wanted.max_recv_wr, ucmd.rq_wqe_count);
    WqSizes sizes{.cap = wanted, .sq_wqebbs = ucmd.sq_wqe_count};
    sizes.cap.max_recv_wr = ucmd.rq_wqe_count;
    sizes.cap.max_recv_sge = 0;
    if (ucmd.rq_wqe_count == 0)
        return sizes;
    TRY(check_at_most("rq_wqe_shift", ucmd.rq_wqe_shift, max_rq_wqe_shift));
    sizes.rq_stride = 1U << ucmd.rq_wqe_shift;
    sizes.cap.max_recv_sge = sizes.rq_stride / MLX5_SEND_WQE_DS;
    if (sizes.cap.max_recv_sge == 0 || sizes.rq_bytes() < MLX5_SEND_WQE_BB)
        return REFUSE(Error::invalid, "an RQ of %u WQEs of %u bytes is too small",
                      ucmd.rq_wqe_count, sizes.rq_stride);
    TRY(check_at_most("max_recv_sge", sizes.cap.max_recv_sge, max_cap(fw).max_recv_sge));
    // A signature takes the place of the first SGE.
    if (ucmd.flags & MLX5_QP_FLAG_SIGNATURE)
        --sizes.cap.max_recv_sge;
    return sizes;
}

} // namespace planar::mlx5
