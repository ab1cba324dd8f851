// SPDX-License-Identifier: GPL-2.0
// A WR's scatter list and a chain of WRs, as every kind of queue takes them. Any context.
#pragma once

#include "../api/verbs.h"
#include "../fw/firmware.hpp"
#include "../fw/wqe.hpp"

namespace planar::mlx5 {

inline std::span<const ib_sge> sg_list_of(const pmlx_wr& wr) { return {wr.sg_list, wr.num_sge}; }

inline Result<> check_sg_list(const pmlx_wr& wr, u32 max_sge) {
    if (wr.num_sge > max_sge)
        return REFUSE(Error::invalid, "num_sge %u is above %u", wr.num_sge, max_sge);
    for (const ib_sge& sge : sg_list_of(wr))
        if (sge.length > max_byte_count)
            return REFUSE(Error::invalid, "an SGE's length %u is above %u", sge.length,
                          max_byte_count);
    return {};
}

// Returns how many it wrote. To the adapter a byte_count of 0 means 2 GiB, so an empty SGE is left
// out. `seg_at` gives the place of each data segment.
template <typename SegAt> u32 set_data_segs(const pmlx_wr& wr, SegAt seg_at) {
    u32 count = 0;
    for (const ib_sge& sge : sg_list_of(wr))
        if (sge.length != 0)
            seg_at(count++) = mlx5_wqe_data_seg{sge.length, sge.lkey, sge.addr};
    return count;
}

inline void set_recv_wqe(const pmlx_wr& wr, std::span<mlx5_wqe_data_seg> wqe, const Firmware& fw) {
    const u32 used = set_data_segs(wr, [&](u32 index) -> mlx5_wqe_data_seg& { return wqe[index]; });
    if (used < wqe.size())
        wqe[used] = {.lkey = fw.special_mkeys().terminate_scatter_list};
}

// Stops at the first WR that `post` refuses, and leaves `chain` there.
template <typename Unpack, typename Post>
Result<> post_chain(const void*& chain, Unpack unpack, Post post) {
    while (chain) {
        const pmlx_wr wr = unpack(chain);
        TRY(post(wr));
        chain = wr.next;
    }
    return {};
}

} // namespace planar::mlx5
