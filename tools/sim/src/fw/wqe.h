/* SPDX-License-Identifier: GPL-2.0 */
// Work queue entries. mlx5_ifc.h lacks them; the kernel has them as structs in qp.h.
#pragma once

#include "base/bytes.h"

namespace sim {

namespace wqe {
// A send queue counts in basic blocks (WQEBBs), and a WQE gives its size in units of DS.
inline constexpr std::size_t bb_size = 64, ds_size = 16;
// The control segment.
inline constexpr Field index{8, 16}, opcode{24, 8}, qpn{32, 24}, ds{58, 6}, fence{88, 3},
    cq_update{92, 1}, solicited{94, 1}, imm{96, 32};
// The XRC, remote address and atomic segments.
inline constexpr Field xrc_srqn{8, 24}, raddr{0, 64}, rkey{64, 32}, swap_add{0, 64},
    compare{64, 64};
// A data segment.
inline constexpr Field is_inline{0, 1}, byte_count{1, 31}, lkey{32, 32}, addr{64, 64};
// The segment that starts an SRQ's WQE.
inline constexpr Field next_wqe_index{16, 16};
// The values of `opcode`.
inline constexpr u8 nop = 0x00, send_inval = 0x01, rdma_write = 0x08, rdma_write_imm = 0x09,
                    send = 0x0a, send_imm = 0x0b, lso = 0x0e, rdma_read = 0x10, atomic_cs = 0x11,
                    atomic_fa = 0x12, atomic_masked_cs = 0x14, atomic_masked_fa = 0x15, umr = 0x25;
// The values of `fence`, which say what a WQE waits for: earlier UMRs, also earlier reads and
// atomics, or all that is earlier.
enum class Fence : u8 { none, initiator_small, fence, strong_ordering, small_and_fence };
// The keys of QUERY_SPECIAL_CONTEXTS. libmlx5 takes the first for a constant.
inline constexpr u32 terminate_scatter_list_lkey = 0x100, null_mkey = 0x200, dump_fill_mkey = 0x700;
} // namespace wqe

// The address vector in a WQE of UD or DC. Unless it is extended, it ends with the LID.
namespace av {
inline constexpr std::size_t size = 48, compact_size = 16;
inline constexpr Field qkey{0, 32}, dc_key{0, 64}, is_extended{64, 1}, dqp{72, 24}, sl{100, 4},
    mlid{105, 7}, rlid{112, 16}, tclass{208, 8}, hop_limit{216, 8}, grh{225, 1},
    src_addr_index{228, 8}, flow_label{236, 20}, rgid{256, 128};
// Only RoCE has these.
inline constexpr Field eth_prio{100, 3}, udp_sport{112, 16}, rmac{160, 48};
} // namespace av

} // namespace sim
