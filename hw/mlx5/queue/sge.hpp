// SPDX-License-Identifier: GPL-2.0
// A WR's scatter list and a chain of WRs, as every kind of queue takes them. Any context.
#pragma once

#include "../api/verbs.h"
#include "../fw/firmware.hpp"
#include "../fw/wqe.hpp"

namespace planar::mlx5 {

using SgList = std::span<const ib_sge>;

template <typename Wr> SgList sg_list_of(const Wr& wr) { return {wr.sg_list, wr.num_sge}; }

// The opcode and the type of QP say which structure a send is the first member of.
template <typename Outer> const Outer& outer_wr(const ib_send_wr& wr) {
    return reinterpret_cast<const Outer&>(wr);
}

inline Result<> check_sg_list(SgList list, u32 max_sge) {
    if (list.size() > max_sge)
        return REFUSE(Error::invalid, "num_sge %zu is above %u", list.size(), max_sge);
    for (const ib_sge& sge : list)
        if (sge.length > max_byte_count)
            return REFUSE(Error::invalid, "an SGE's length %u is above %u", sge.length,
                          max_byte_count);
    return {};
}

// To the adapter a byte_count of 0 means 2 GiB, so an empty SGE is left out.
template <typename Append> void for_each_data_seg(SgList list, Append append) {
    for (const ib_sge& sge : list)
        if (sge.length != 0)
            append(mlx5_wqe_data_seg{sge.length, sge.lkey, sge.addr});
}

inline void set_recv_wqe(SgList list, std::span<mlx5_wqe_data_seg> wqe, const Firmware& fw) {
    auto next = wqe.begin();
    for_each_data_seg(list, [&](const mlx5_wqe_data_seg& segment) { *next++ = segment; });
    if (next != wqe.end())
        *next = {.lkey = fw.special_mkeys().terminate_scatter_list};
}

// Stops at the first WR that `post` refuses, and only then sets `bad_wr`.
template <typename Wr, typename Post>
Result<> post_chain(const Wr* wr, const Wr*& bad_wr, Post post) {
    for (; wr; wr = wr->next) {
        if (const Result<> posted = post(*wr); !posted) [[unlikely]] {
            bad_wr = wr;
            return posted;
        }
    }
    return {};
}

// For a queue that can take no WR at all.
template <typename Wr> Result<> refuse_chain(const Wr* wr, const Wr*& bad_wr, Error error) {
    bad_wr = wr;
    return error;
}

} // namespace planar::mlx5
