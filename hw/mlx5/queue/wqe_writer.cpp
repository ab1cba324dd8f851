// SPDX-License-Identifier: GPL-2.0
#include "wqe_writer.hpp"

#include "../mr/mkey.hpp"
#include "sge.hpp"

namespace planar::mlx5 {
namespace {

struct Opcodes {
    u8 wr, wqe, wc;
};

constexpr Opcodes opcodes[] = {
    {IB_WR_SEND, MLX5_OPCODE_SEND, IB_WC_SEND},
    {IB_WR_SEND_WITH_IMM, MLX5_OPCODE_SEND_IMM, IB_WC_SEND},
    {IB_WR_RDMA_WRITE, MLX5_OPCODE_RDMA_WRITE, IB_WC_RDMA_WRITE},
    {IB_WR_RDMA_WRITE_WITH_IMM, MLX5_OPCODE_RDMA_WRITE_IMM, IB_WC_RDMA_WRITE},
    {IB_WR_SEND_WITH_INV, MLX5_OPCODE_SEND_INVAL, IB_WC_SEND},
    {IB_WR_RDMA_READ, MLX5_OPCODE_RDMA_READ, IB_WC_RDMA_READ},
    {IB_WR_ATOMIC_CMP_AND_SWP, MLX5_OPCODE_ATOMIC_CS, IB_WC_COMP_SWAP},
    {IB_WR_ATOMIC_FETCH_AND_ADD, MLX5_OPCODE_ATOMIC_FA, IB_WC_FETCH_ADD},
    {IB_WR_LOCAL_INV, MLX5_OPCODE_UMR, IB_WC_LOCAL_INV},
    {IB_WR_REG_MR, MLX5_OPCODE_UMR, IB_WC_REG_MR},
};

Result<Opcodes> opcodes_of(const QpTraits& traits, u32 wr_opcode) {
    if (traits.can_post(wr_opcode))
        for (const Opcodes& each : opcodes)
            if (each.wr == wr_opcode)
                return each;
    return REFUSE(Error::invalid, "a QP of type %s takes no opcode %u", traits.name, wr_opcode);
}

} // namespace

Result<WqeWriter::Summary> WqeWriter::write(const QpTraits& traits, const pmlx_wr& wr) {
    const Opcodes opcode = TRY(opcodes_of(traits, wr.opcode));
    if (opcode.wr == IB_WR_LOCAL_INV)
        return write_umr(wr.ex, Mkey::local_inv_wqe(), opcode.wc);
    if (opcode.wr == IB_WR_REG_MR)
        return write_umr(wr.reg.key, TRY(to_mkey(wr.reg.mkey)->reg_mr_wqe(wr.reg)), opcode.wc);

    const bool is_atomic = opcode.wc == IB_WC_COMP_SWAP || opcode.wc == IB_WC_FETCH_ADD;
    const bool sends_data = opcode.wc == IB_WC_SEND || opcode.wc == IB_WC_RDMA_WRITE;
    TRY(check_sg_list(wr, is_atomic ? 1 : sizes_.cap.max_send_sge));
    if (traits.is_datagram)
        TRY(append_av(wr));
    // An ib_send_wr has no room for the number of an XRC SRQ.
    if (traits.is_xrc)
        append(mlx5_wqe_xrc_seg{});
    if (opcode.wc != IB_WC_SEND)
        append(mlx5_wqe_raddr_seg{wr.remote_addr, wr.rkey});
    if (is_atomic)
        append(opcode.wc == IB_WC_COMP_SWAP ? mlx5_wqe_atomic_seg{wr.swap, wr.compare_add}
                                            : mlx5_wqe_atomic_seg{wr.compare_add});
    if (wr.send_flags & IB_SEND_INLINE && sends_data)
        TRY(append_inline_data(wr));
    else
        ds_ += set_data_segs(wr, [&](u32 index) -> mlx5_wqe_data_seg& {
            return at<mlx5_wqe_data_seg>(ds_ + index);
        });
    return Summary{opcode.wqe, opcode.wc, wr.ex};
}

WqeWriter::Summary WqeWriter::write_umr(u32 key, const UmrWqe& wqe, u32 wc_opcode) {
    append(wqe.ctrl);
    append(wqe.mkc);
    if (!(wqe.ctrl.flags & MLX5_UMR_INLINE))
        append(wqe.mtts);
    else if (wqe.ctrl.xlt_octowords != 0)
        append(wqe.inline_mtts);
    return {MLX5_OPCODE_UMR, wc_opcode, key};
}

Result<> WqeWriter::check_destination(const pmlx_wr& wr) {
    if (!wr.av)
        return REFUSE(Error::invalid, "a datagram needs an address handle");
    if (wr.remote_qpn > IB_QPN_MASK)
        return REFUSE(Error::invalid, "remote_qpn %#x has more than 24 bits", wr.remote_qpn);
    return {};
}

Result<> WqeWriter::append_av(const pmlx_wr& wr) {
    TRY(check_destination(wr));
    mlx5_av& av = append(*wr.av);
    av.qkey = wr.remote_qkey;
    av.dqp_dct = wr.remote_qpn | MLX5_EXTENDED_UD_AV;
    return {};
}

// Here an SGE's addr is a pointer. The data goes one DS at a time, since the queue may wrap.
Result<> WqeWriter::append_inline_data(const pmlx_wr& wr) {
    u64 total = 0;
    for (const ib_sge& sge : sg_list_of(wr))
        total += sge.length;
    if (total > sizes_.cap.max_inline_data)
        return REFUSE(Error::no_memory, "%llu bytes are above max_inline_data %u", total,
                      sizes_.cap.max_inline_data);
    at<Be32>(ds_) = static_cast<u32>(total) | MLX5_INLINE_SEG;
    u32 offset = sizeof(Be32);
    for (const ib_sge& sge : sg_list_of(wr)) {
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
