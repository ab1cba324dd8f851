// SPDX-License-Identifier: GPL-2.0
// The fields that share a word in a CQE. Its layout is the kernel's, from <mlx5_bindings.h>.
#pragma once

#include "ifc.hpp"

namespace planar::mlx5 {

inline constexpr u32 cqe_opcode_shift = 4; // in op_own

inline u8 cqe_opcode(const mlx5_cqe64& cqe) { return cqe.op_own >> cqe_opcode_shift; }
inline bool cqe_is_receive(const mlx5_cqe64& cqe) {
    return cqe_opcode(cqe) != MLX5_CQE_REQ && cqe_opcode(cqe) != MLX5_CQE_REQ_ERR;
}
inline u32 cqe_qpn(const mlx5_cqe64& cqe) { return cqe.sop_drop_qpn & IB_QPN_MASK; }

inline u32 cqe_src_qp(const mlx5_cqe64& cqe) { return cqe.flags_rqpn & IB_QPN_MASK; }
inline u8 cqe_sl(const mlx5_cqe64& cqe) { return cqe.flags_rqpn >> 24 & 0xf; }
inline bool cqe_has_grh(const mlx5_cqe64& cqe) { return cqe.flags_rqpn >> 28 & 3; }
// On RoCE, this takes the place of the SL.
inline u8 cqe_roce_l3_type(const mlx5_cqe64& cqe) { return cqe.flags_rqpn >> 24 & 3; }
inline bool cqe_has_vlan(const mlx5_cqe64& cqe) { return cqe.l4_l3_hdr_type & 1; }

} // namespace planar::mlx5
