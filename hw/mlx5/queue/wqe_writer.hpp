// SPDX-License-Identifier: GPL-2.0
// Lays out one WQE in a send queue, after its control segment. The send queue's lock is held.
//
// What every send needs is inline, since a call costs as much as a segment does.
#pragma once

#include "../user/queue_memory.hpp"
#include "sge.hpp"
#include "wq_sizes.hpp"

namespace planar::mlx5 {

// Gives `av` the address handle and the destination of a datagram.
inline Result<> set_destination(mlx5_av& av, const ib_ud_wr& wr) {
    if (!wr.ah)
        return REFUSE(Error::invalid, "a datagram needs an address handle");
    if (wr.remote_qpn > IB_QPN_MASK)
        return REFUSE(Error::invalid, "remote_qpn %#x has more than 24 bits", wr.remote_qpn);
    av = *pmlx_unpack_ah(wr.ah).av;
    av.qkey = wr.remote_qkey;
    av.dqp_dct = wr.remote_qpn | MLX5_EXTENDED_UD_AV;
    return {};
}

class WqeWriter {
public:
    // What the control segment and the completion will say. It starts as that of a NOP.
    struct Summary {
        u8 opcode = MLX5_OPCODE_NOP;
        u8 wc_opcode = IB_WC_SEND;
        Be32 imm = 0;
    };

    WqeWriter(const QueueMemory& memory, const WqSizes& sizes, u16 wqebb)
        : memory_{memory}, sizes_{sizes}, first_ds_{wqebb * MLX5_SEND_WQEBB_NUM_DS},
          first_wqebb_{address_of(0)} {}

    // A datagram goes to `av`, or if that is null to where its ib_ud_wr says.
    Result<> write(const QpTraits& traits, const ib_send_wr& wr, const mlx5_av* av);
    void write_umr(u32 key, const UmrWqe& wqe, u8 wc_opcode);

    mlx5_wqe_ctrl_seg& ctrl() const { return at<mlx5_wqe_ctrl_seg>(0); }
    u32 ds() const { return ds_; }
    const Summary& summary() const { return summary_; }

private:
    static Summary summary_of(const ib_send_wr& wr);

    // A WQE may wrap round the queue's end, between any two WQEBBs.
    u8* address_of(u32 ds) const {
        const size_t wrapped = (first_ds_ + ds) & (sizes_.sq_wqebbs * MLX5_SEND_WQEBB_NUM_DS - 1);
        return &memory_.at<u8>(sizes_.rq_bytes() + wrapped * MLX5_SEND_WQE_DS);
    }
    // So a segment must not cross into the next WQEBB.
    template <typename Segment> Segment& at(u32 ds) const {
        return *reinterpret_cast<Segment*>(ds < MLX5_SEND_WQEBB_NUM_DS
                                               ? first_wqebb_ + size_t{ds} * MLX5_SEND_WQE_DS
                                               : address_of(ds));
    }
    template <typename Segment> Segment& next() {
        return at<Segment>(std::exchange(ds_, ds_ + ds_of<Segment>));
    }
    template <typename Segment> void append(const Segment& segment) { next<Segment>() = segment; }
    Result<> write_key_change(const ib_send_wr& wr);
    void append_atomic(const ib_atomic_wr& wr);
    Result<> append_inline_data(SgList list);

    const QueueMemory& memory_;
    const WqSizes& sizes_;
    u32 first_ds_;
    u8* first_wqebb_;
    u32 ds_ = ds_of<mlx5_wqe_ctrl_seg>;
    Summary summary_;
};

// `ex` has immediate data in network order, and an rkey in the host's.
inline WqeWriter::Summary WqeWriter::summary_of(const ib_send_wr& wr) {
    switch (wr.opcode) {
    case IB_WR_SEND:
        return {MLX5_OPCODE_SEND, IB_WC_SEND};
    case IB_WR_SEND_WITH_IMM:
        return {MLX5_OPCODE_SEND_IMM, IB_WC_SEND, std::bit_cast<Be32>(wr.ex)};
    case IB_WR_SEND_WITH_INV:
        return {MLX5_OPCODE_SEND_INVAL, IB_WC_SEND, wr.ex};
    case IB_WR_RDMA_WRITE:
        return {MLX5_OPCODE_RDMA_WRITE, IB_WC_RDMA_WRITE};
    case IB_WR_RDMA_WRITE_WITH_IMM:
        return {MLX5_OPCODE_RDMA_WRITE_IMM, IB_WC_RDMA_WRITE, std::bit_cast<Be32>(wr.ex)};
    case IB_WR_RDMA_READ:
        return {MLX5_OPCODE_RDMA_READ, IB_WC_RDMA_READ};
    case IB_WR_ATOMIC_CMP_AND_SWP:
        return {MLX5_OPCODE_ATOMIC_CS, IB_WC_COMP_SWAP};
    case IB_WR_ATOMIC_FETCH_AND_ADD:
        return {MLX5_OPCODE_ATOMIC_FA, IB_WC_FETCH_ADD};
    default: // No type of QP takes others than IB_WR_LOCAL_INV and IB_WR_REG_MR.
        return {MLX5_OPCODE_UMR};
    }
}

inline Result<> WqeWriter::write(const QpTraits& traits, const ib_send_wr& wr, const mlx5_av* av) {
    if (!traits.can_post(wr.opcode))
        return REFUSE(Error::invalid, "a QP of type %s takes no opcode %u", traits.name, wr.opcode);
    summary_ = summary_of(wr);
    if (summary_.opcode == MLX5_OPCODE_UMR)
        return write_key_change(wr);

    const u8 kind = summary_.wc_opcode;
    const bool is_atomic = kind == IB_WC_COMP_SWAP || kind == IB_WC_FETCH_ADD;
    TRY(check_sg_list(sg_list_of(wr), is_atomic ? 1 : sizes_.cap.max_send_sge));
    if (av)
        append(*av);
    else if (traits.is_datagram)
        TRY(set_destination(next<mlx5_av>(), outer_wr<ib_ud_wr>(wr)));
    else if (traits.is_xrc) // An ib_send_wr has no room for the number of an XRC SRQ.
        append(mlx5_wqe_xrc_seg{});
    if (is_atomic) {
        append_atomic(outer_wr<ib_atomic_wr>(wr));
    } else if (kind != IB_WC_SEND) {
        const auto& rdma = outer_wr<ib_rdma_wr>(wr);
        append(mlx5_wqe_raddr_seg{rdma.remote_addr, rdma.rkey});
    }
    if (wr.send_flags & IB_SEND_INLINE && (kind == IB_WC_SEND || kind == IB_WC_RDMA_WRITE))
        return append_inline_data(sg_list_of(wr));
    for_each_data_seg(sg_list_of(wr), [&](const mlx5_wqe_data_seg& segment) { append(segment); });
    return {};
}

} // namespace planar::mlx5
