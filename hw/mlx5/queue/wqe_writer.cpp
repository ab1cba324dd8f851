// SPDX-License-Identifier: GPL-2.0
#include "wqe_writer.hpp"

#include "../mr/mkey.hpp"

namespace planar::mlx5 {

Result<> WqeWriter::write_key_change(const ib_send_wr& wr) {
    if (wr.opcode == IB_WR_LOCAL_INV) {
        write_umr(wr.ex, Mkey::local_inv_wqe(), IB_WC_LOCAL_INV);
        return {};
    }
    const auto& reg = outer_wr<ib_reg_wr>(wr);
    const pmlx_mapped_mr mr = pmlx_unpack_mr(reg.mr);
    UmrWqe wqe;
    TRY(to_mkey(mr.mkey)->set_reg_mr_wqe(wqe, reg, mr));
    write_umr(reg.key, wqe, IB_WC_REG_MR);
    return {};
}

void WqeWriter::write_umr(u32 key, const UmrWqe& wqe, u8 wc_opcode) {
    append(wqe.ctrl);
    append(wqe.mkc);
    if (!(wqe.ctrl.flags & MLX5_UMR_INLINE))
        append(wqe.mtts);
    else if (wqe.ctrl.xlt_octowords != 0)
        append(wqe.inline_mtts);
    summary_ = {MLX5_OPCODE_UMR, wc_opcode, key};
}

void WqeWriter::append_atomic(const ib_atomic_wr& wr) {
    append(mlx5_wqe_raddr_seg{wr.remote_addr, wr.rkey});
    append(wr.wr.opcode == IB_WR_ATOMIC_CMP_AND_SWP ? mlx5_wqe_atomic_seg{wr.swap, wr.compare_add}
                                                    : mlx5_wqe_atomic_seg{wr.compare_add});
}

// Here an SGE's addr is a pointer. The data goes one DS at a time, since the queue may wrap.
Result<> WqeWriter::append_inline_data(SgList list) {
    u64 total = 0;
    for (const ib_sge& sge : list)
        total += sge.length;
    if (total > sizes_.cap.max_inline_data)
        return REFUSE(Error::no_memory, "%llu bytes are above max_inline_data %u", total,
                      sizes_.cap.max_inline_data);
    at<Be32>(ds_) = static_cast<u32>(total) | MLX5_INLINE_SEG;
    u32 offset = sizeof(Be32);
    for (const ib_sge& sge : list) {
        const auto* from = std::bit_cast<const u8*>(static_cast<size_t>(sge.addr));
        for (u32 left = sge.length, part = 0; left > 0;
             left -= part, from += part, offset += part) {
            const u32 in_ds = offset % MLX5_SEND_WQE_DS;
            part = at_most(left, MLX5_SEND_WQE_DS - in_ds);
            __builtin_memcpy(&at<u8>(ds_ + offset / MLX5_SEND_WQE_DS) + in_ds, from, part);
        }
    }
    ds_ += bytes_to_ds(offset);
    return {};
}

} // namespace planar::mlx5
