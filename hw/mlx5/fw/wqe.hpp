// SPDX-License-Identifier: GPL-2.0
// The sizes and parts of WQEs. Their segments are the kernel's, from <mlx5_bindings.h>.
#pragma once

#include "ifc.hpp"

namespace planar::mlx5 {

// A WQE is measured in DS of 16 bytes, and a send queue in basic blocks (WQEBBs) of four DS.
constexpr u32 bytes_to_ds(u32 bytes) { return (bytes + MLX5_SEND_WQE_DS - 1) / MLX5_SEND_WQE_DS; }
constexpr u32 ds_to_wqebbs(u32 ds) {
    return (ds + MLX5_SEND_WQEBB_NUM_DS - 1) / MLX5_SEND_WQEBB_NUM_DS;
}
template <typename... Segments>
inline constexpr u32 ds_of = (sizeof(Segments) + ...) / MLX5_SEND_WQE_DS;

// The top bit of a byte_count marks inline data.
inline constexpr u32 max_byte_count = MLX5_INLINE_SEG - 1;

// An MTT entry is the address of one page. Lists of them are counted in octwords of 16 bytes.
inline constexpr u32 mtt_size = sizeof(u64), octword_size = 16;
inline constexpr u32 mtts_per_octword = octword_size / mtt_size;

// A UMR WQE after its control segment. The mask in `ctrl` says which parts of `mkc` to take.
struct UmrWqe {
    mlx5_wqe_umr_ctrl_seg ctrl;
    struct Mkc {
        u32 dwords[bytes_of<LAYOUT(mkc)> / sizeof(u32)];
    } mkc;
    // With MLX5_UMR_INLINE, the WQE has the MTTs themselves. Otherwise it points to them.
    struct InlineMtts {
        Be64 mtts[MLX5_SEND_WQE_BB / mtt_size];
    };
    union {
        mlx5_wqe_data_seg mtts;
        InlineMtts inline_mtts;
    };
};

} // namespace planar::mlx5
