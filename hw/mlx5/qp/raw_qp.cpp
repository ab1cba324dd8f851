// SPDX-License-Identifier: GPL-2.0
#include "raw_qp.hpp"

namespace planar::mlx5 {
namespace {

using QueueType = QueueEvents::QueueType;

// An SQ and an RQ number their states alike.
constexpr u8 wq_reset = MLX5_SQC_STATE_RST, wq_ready = MLX5_SQC_STATE_RDY,
             wq_error = MLX5_SQC_STATE_ERR;

u8 to_wq_state(u32 qp_state, u32 ready_from) {
    return qp_state == IB_QPS_ERR ? wq_error : qp_state >= ready_from ? wq_ready : wq_reset;
}

} // namespace

Result<> RawQp::init(const pmlx_qp_init_attr& attr) {
    TRY(check_create_flags(0));
    if (attr.srq)
        return REFUSE(Error::unsupported, "a raw QP cannot have an SRQ");
    const pmlx_udata& udata = *attr.udata;
    Ucontext& ucontext = Ucontext::of(udata);
    const auto ucmd = TRY(read_create_ucmd(udata));
    if (ucmd.flags & MLX5_QP_FLAG_SIGNATURE)
        return REFUSE(Error::unsupported, "a raw QP cannot have signed WQEs");
    const u32 user_index = TRY(ucontext.user_index(ucmd.uidx));
    sizes_ = TRY(WqSizes::for_user(fw_, attr.cap, ucmd));
    // A CQE has the number of the SQ or the RQ, so only the user index can lead to the QP.
    if (user_index == default_uidx)
        return REFUSE(Error::invalid, "a raw QP needs CQE version 1");
    if (!has_sq() && !has_rq())
        return REFUSE(Error::invalid, "a raw QP needs an SQ or an RQ");
    TRY(check_has_cqs(attr));

    uar_ = TRY(ucontext.get_uar(ucmd.bfreg_index));
    rq_memory_ = TRY(QueueMemory::pin(udata, ucmd.buf_addr, sizes_.rq_bytes(), ucmd.db_addr));
    sq_memory_ = TRY(QueueMemory::pin_buf(udata, ucmd.sq_buf_addr, sizes_.sq_bytes()));
    const QueueParams params{attr, TRY(ucontext.transport_domain()), user_index, ucmd.bfreg_index};
    if (has_sq())
        TRY(create_tis_and_sq(params));
    if (has_rq())
        TRY(create_rq_and_tir(params));
    return {};
}

void RawQp::set_wq(Writer<LAYOUT(wq)> wq, const QueueParams& params, const QueueMemory& memory,
                   u32 wqe_count, u32 stride) const {
    wq.set(IFC(wq, wq_type), MLX5_WQ_TYPE_CYCLIC);
    wq.set(IFC(wq, pd), to_pd(params.attr.pd)->number());
    wq.set(IFC(wq, dbr_addr), rq_memory_.dbr_addr());
    wq.set(IFC(wq, log_wq_sz), std::countr_zero(wqe_count));
    wq.set(IFC(wq, log_wq_stride), std::countr_zero(stride));
    wq.set(IFC(wq, log_wq_pg_sz), memory.log_page_size());
    wq.set(IFC(wq, page_offset), memory.page_offset());
    memory.set_pas(wq, IFC(wq, pas));
}

Result<> RawQp::create_tis_and_sq(const QueueParams& params) {
    COMMAND(create_tis, CREATE_TIS) tis;
    tis.in().set(IFC(create_tis_in, ctx.transport_domain), params.transport_domain);
    tis.in().set(IFC(create_tis_in, ctx.strict_lag_tx_port_affinity),
                 fw_.info().is_lacp_owner && !fw_.info().lag_ports);
    TRY(tis_.create(fw_, tis, IFC(create_tis_out, tisn)));

    const Cq& cq = *to_cq(params.attr.send_cq);
    COMMAND(create_sq, CREATE_SQ) command{sq_memory_.pas_size()};
    const auto sqc = command.in().at(IFC(create_sq_in, ctx));
    sqc.set(IFC(sqc, flush_in_error_en), true);
    sqc.set(IFC(sqc, user_index), params.user_index);
    sqc.set(IFC(sqc, cqn), cq.cqn());
    sqc.set(IFC(sqc, ts_format),
            TRY(user_ts_format(fw_.cap(CAP_GEN(sq_ts_format)), cq.timestamps())));
    sqc.set(IFC(sqc, tis_lst_sz), 1);
    sqc.set(IFC(sqc, tis_num_0), tis_.number());
    sqc.set(IFC(sqc, wq.uar_page), params.uar_page);
    set_wq(sqc.at(IFC(sqc, wq)), params, sq_memory_, sizes_.sq_wqebbs, MLX5_SEND_WQE_BB);
    TRY(sq_.create(fw_, command, IFC(create_sq_out, sqn)));
    return resources_.events.subscribe(sq_subscription_, QueueType::sq, sq_.number(),
                                       params.attr.ibqp);
}

Result<> RawQp::create_rq_and_tir(const QueueParams& params) {
    const Cq& cq = *to_cq(params.attr.recv_cq);
    COMMAND(create_rq, CREATE_RQ) command{rq_memory_.pas_size()};
    const auto rqc = command.in().at(IFC(create_rq_in, ctx));
    rqc.set(IFC(rqc, vsd), true); // VLAN stripping is disabled, so tags stay in the frame.
    rqc.set(IFC(rqc, flush_in_error_en), true);
    rqc.set(IFC(rqc, user_index), params.user_index);
    rqc.set(IFC(rqc, cqn), cq.cqn());
    rqc.set(IFC(rqc, ts_format),
            TRY(user_ts_format(fw_.cap(CAP_GEN(rq_ts_format)), cq.timestamps())));
    if (create_flags_ & IB_QP_CREATE_PCI_WRITE_END_PADDING)
        rqc.set(IFC(rqc, wq.end_padding_mode), MLX5_WQ_END_PAD_MODE_ALIGN);
    set_wq(rqc.at(IFC(rqc, wq)), params, rq_memory_, sizes_.cap.max_recv_wr, sizes_.rq_stride);
    TRY(rq_.create(fw_, command, IFC(create_rq_out, rqn)));
    TRY(resources_.events.subscribe(rq_subscription_, QueueType::rq, rq_.number(),
                                    params.attr.ibqp));

    COMMAND(create_tir, CREATE_TIR) tir;
    tir.in().set(IFC(create_tir_in, ctx.inline_rqn), rq_.number());
    tir.in().set(IFC(create_tir_in, ctx.transport_domain), params.transport_domain);
    // The bit admits unicast from the TIR's own transport domain, which an e-switch can send back.
    if (resources_.reps)
        tir.in().set(IFC(create_tir_in, ctx.self_lb_block), MLX5_TIRC_SELF_LB_BLOCK_BLOCK_UNICAST);
    return tir_.create(fw_, tir, IFC(create_tir_out, tirn));
}

Result<> RawQp::destroy() {
    static_cast<void>(modify({.mask = IB_QP_STATE, .qp_state = IB_QPS_RESET}));
    state_.lock()->send_to_vport_rule = {};
    return has_rq() ? tir_.destroy() : sq_.destroy();
}

// The queues share a doorbell record, so if firmware keeps either, all the memory stays.
RawQp::~RawQp() {
    if (has_rq() ? tir_.exists() : sq_.exists())
        static_cast<void>(modify({.mask = IB_QP_STATE, .qp_state = IB_QPS_RESET}));
    // The rule must not outlive the SQ, or it would take the frames of the next with that number.
    state_.lock()->send_to_vport_rule = {};
    static_cast<void>(tir_.destroy_finally());
    const bool is_rq_gone = rq_.destroy_finally();
    if (!sq_.destroy_finally() || !is_rq_gone) {
        rq_memory_.quarantine(fw_);
        sq_memory_.quarantine(fw_);
    }
}

pmlx_qp_info RawQp::info() const {
    return {.qp_num = has_sq() ? sq_.number() : rq_.number(),
            .cap = sizes_.cap,
            .create_flags = create_flags_,
            .sq_sig_all = sq_sig_all_};
}

Result<u32> RawQp::tirn() const {
    if (!has_rq())
        return REFUSE(Error::invalid, "raw QP %#x has no RQ for a flow", sq_.number());
    return tir_.number();
}

// Each queue's state is recorded as it changes, so that a failure half way can be tried again.
Result<> RawQp::modify(const pmlx_qp_attr& attr) {
    auto state = state_.lock();
    const u32 to = attr.mask & IB_QP_STATE ? attr.qp_state : state->qp_state;
    if (const u32 lacking = attr.mask & ~IB_QP_ATTR_STANDARD_BITS)
        return REFUSE(Error::unsupported, "a raw QP cannot take the attributes %#x", lacking);
    TRY(read_modify_ucmd(attr.udata));
    if (to == IB_QPS_SQD)
        return REFUSE(Error::unsupported, "a raw QP has no SQD state");
    TRY(check_transition(state->qp_state, to, attr.mask));
    if (attr.mask & IB_QP_PORT)
        TRY(move_to_port(*state, attr.port_num));
    if (const u8 next = to_wq_state(to, IB_QPS_INIT); has_rq() && next != state->rq_state) {
        TRY(modify_rq(state->rq_state, next, state->counter));
        state->rq_state = next;
    }
    // Only a reset revives a failed SQ, and the process would then lose its place in the ring.
    if (has_sq() && state->sq_state == wq_error && to == IB_QPS_RTS)
        return REFUSE(Error::unsupported, "raw QP %#x can leave SQE only for RESET", sq_.number());
    if (has_sq() && state->qp_state == IB_QPS_RESET && to == IB_QPS_INIT)
        TRY(set_tx_affinity());
    if (const u8 next = to_wq_state(to, IB_QPS_RTS); has_sq() && next != state->sq_state) {
        TRY(modify_sq(state->sq_state, next));
        state->sq_state = next;
    }
    state->qp_state = to;
    return {};
}

// In switchdev mode, a rule of the e-switch takes what the SQ sends to its port's vport.
Result<> RawQp::move_to_port(State& state, u32 port_num) const {
    if (resources_.reps && has_sq()) {
        decltype(state.send_to_vport_rule) rule;
        TRY(adopt(rule, pmlx_send_to_vport_rule_add, TRY(resources_.reps->loaded(port_num)),
                  sq_.number()));
        state.send_to_vport_rule = std::move(rule);
    }
    state.port_num = port_num;
    return {};
}

Result<> RawQp::modify_sq(u8 from, u8 to) const {
    COMMAND(modify_sq, MODIFY_SQ) command;
    command.in().set(IFC(modify_sq_in, sqn), sq_.number());
    command.in().set(IFC(modify_sq_in, sq_state), from);
    command.in().set(IFC(modify_sq_in, ctx.state), to);
    return command.exec(fw_);
}

Result<> RawQp::modify_rq(u8 from, u8 to, CounterBinding& counter) const {
    const bool takes_counter = to == wq_ready && fw_.cap(CAP_GEN(modify_rq_counter_set_id));
    COMMAND(modify_rq, MODIFY_RQ) command;
    command.in().set(IFC(modify_rq_in, rqn), rq_.number());
    command.in().set(IFC(modify_rq_in, rq_state), from);
    command.in().set(IFC(modify_rq_in, ctx.state), to);
    if (takes_counter) {
        command.in().set(IFC(modify_rq_in, modify_bitmask),
                         MLX5_MODIFY_RQ_IN_MODIFY_BITMASK_RQ_COUNTER_SET_ID);
        command.in().set(IFC(modify_rq_in, ctx.counter_set_id),
                         counter.wanted_id(resources_.ports[0].q_counter));
    }
    TRY(command.exec(fw_));
    if (takes_counter)
        counter.settle();
    return {};
}

// Only the RQ counts anything. Unless that is ready, the change waits until it is.
Result<> RawQp::move_to_wanted_counter(State& state) const {
    return state.counter.is_pending() && state.rq_state == wq_ready
               ? modify_rq(wq_ready, wq_ready, state.counter)
               : Result<>{};
}

Result<> RawQp::bind_counter(QpCounter& counter) {
    if (!fw_.cap(CAP_GEN(modify_rq_counter_set_id)))
        return refuse("counter of its own");
    auto state = state_.lock();
    return state->counter.bind(counter, [&] { return move_to_wanted_counter(*state); });
}

void RawQp::unbind_counter() {
    auto state = state_.lock();
    state->counter.wanted = {};
    static_cast<void>(move_to_wanted_counter(*state));
}

Result<> RawQp::set_tx_affinity() const {
    const u8 affinity = resources_.next_tx_affinity();
    if (affinity == 0)
        return {};
    COMMAND(modify_tis, MODIFY_TIS) command;
    command.in().set(IFC(modify_tis_in, tisn), tis_.number());
    command.in().set(IFC(modify_tis_in, bitmask.lag_tx_port_affinity), true);
    command.in().set(IFC(modify_tis_in, ctx.lag_tx_port_affinity), affinity);
    return command.exec(fw_);
}

// Either queue may have failed by itself.
Result<pmlx_qp_attr> RawQp::query() {
    auto state = state_.lock();
    if (has_sq()) {
        COMMAND(query_sq, QUERY_SQ) command;
        command.in().set(IFC(query_sq_in, sqn), sq_.number());
        if (TRY(command.run(fw_)).get(IFC(query_sq_out, sq_context.state)) == wq_error) {
            state->sq_state = wq_error;
            state->qp_state = state->qp_state == IB_QPS_ERR ? IB_QPS_ERR : IB_QPS_SQE;
        }
    }
    if (has_rq()) {
        COMMAND(query_rq, QUERY_RQ) command;
        command.in().set(IFC(query_rq_in, rqn), rq_.number());
        if (TRY(command.run(fw_)).get(IFC(query_rq_out, rq_context.state)) == wq_error) {
            state->rq_state = wq_error;
            state->qp_state = IB_QPS_ERR;
        }
    }
    return pmlx_qp_attr{.qp_state = state->qp_state,
                        .path_mig_state = IB_MIG_MIGRATED,
                        .port_num = state->port_num};
}

} // namespace planar::mlx5
