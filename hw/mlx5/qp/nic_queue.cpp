// SPDX-License-Identifier: GPL-2.0
#include "nic_queue.hpp"

namespace planar::mlx5 {

void NicQueueParams::set_wq(Writer<LAYOUT(wq)> wq) const {
    wq.set(IFC(wq, wq_type), MLX5_WQ_TYPE_CYCLIC);
    wq.set(IFC(wq, pd), pd.number());
    wq.set(IFC(wq, dbr_addr), dbr_addr);
    wq.set(IFC(wq, log_wq_sz), std::countr_zero(wqe_count));
    wq.set(IFC(wq, log_wq_stride), std::countr_zero(stride));
    wq.set(IFC(wq, log_wq_pg_sz), memory.log_page_size());
    wq.set(IFC(wq, page_offset), memory.page_offset());
    memory.set_pas(wq, IFC(wq, pas));
}

Result<> NicRq::create(const Firmware& fw, const NicQueueParams& params, Options options) {
    COMMAND(create_rq, CREATE_RQ) command{params.memory.pas_size()};
    const auto rqc = command.in().at(IFC(create_rq_in, ctx));
    rqc.set(IFC(rqc, vsd), !options.strips_vlans); // It disables the stripping.
    rqc.set(IFC(rqc, flush_in_error_en), true);
    rqc.set(IFC(rqc, user_index), params.user_index);
    rqc.set(IFC(rqc, cqn), params.cq.cqn());
    rqc.set(IFC(rqc, ts_format),
            TRY(Qp::user_ts_format(fw.cap(CAP_GEN(rq_ts_format)), params.cq.timestamps())));
    rqc.set(IFC(rqc, wq.end_padding_mode), options.pads_end ? MLX5_WQ_END_PAD_MODE_ALIGN : 0);
    rqc.set(IFC(rqc, wq.wq_signature), options.is_signed);
    params.set_wq(rqc.at(IFC(rqc, wq)));
    return Owned::create(fw, command, IFC(create_rq_out, rqn));
}

Result<> NicRq::modify(const Firmware& fw, u8 from, u8 to, Changes changes) const {
    COMMAND(modify_rq, MODIFY_RQ) command;
    command.in().set(IFC(modify_rq_in, rqn), number());
    command.in().set(IFC(modify_rq_in, rq_state), from);
    command.in().set(IFC(modify_rq_in, ctx.state), to);
    command.in().set(
        IFC(modify_rq_in, modify_bitmask),
        (changes.counter_set_id ? u64{MLX5_MODIFY_RQ_IN_MODIFY_BITMASK_RQ_COUNTER_SET_ID} : 0) |
            (changes.strips_vlans ? u64{MLX5_MODIFY_RQ_IN_MODIFY_BITMASK_VSD} : 0));
    command.in().set(IFC(modify_rq_in, ctx.counter_set_id), changes.counter_set_id.value_or(0));
    command.in().set(IFC(modify_rq_in, ctx.vsd), !changes.strips_vlans.value_or(true));
    return command.exec(fw);
}

// Despite their names, the bits of self_lb_block admit frames. An e-switch can send unicast back.
Result<> Tir::create(const QpResources& resources, Ucontext& ucontext, u32 flags,
                     COMMAND(create_tir, CREATE_TIR) & command) {
    const bool unicast = flags & MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_UC || resources.reps;
    const bool multicast = flags & MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_MC;
    if (flags & ucmd_flags)
        loopback_ = TRY(ucontext.join_loopback());
    command.in().set(IFC(create_tir_in, ctx.transport_domain), TRY(ucontext.transport_domain()));
    command.in().set(IFC(create_tir_in, ctx.self_lb_block),
                     (unicast ? MLX5_TIRC_SELF_LB_BLOCK_BLOCK_UNICAST : 0) |
                         (multicast ? MLX5_TIRC_SELF_LB_BLOCK_BLOCK_MULTICAST : 0));
    return Owned::create(resources.fw, command, IFC(create_tir_out, tirn));
}

} // namespace planar::mlx5
