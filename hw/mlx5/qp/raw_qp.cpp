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
    // A TIR blocks its own multicast anyway, unless the udata asks for it.
    TRY(check_create_flags(IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK |
                           (NicRq::can_strip_vlans(fw_) ? IB_QP_CREATE_CVLAN_STRIPPING : 0)));
    if (attr.srq)
        return REFUSE(Error::unsupported, "a raw QP cannot have an SRQ");
    const pmlx_udata& udata = *attr.udata;
    Ucontext& ucontext = Ucontext::of(udata);
    // libmlx5 asks every QP to scatter to its CQEs, which an RQ never does.
    const auto ucmd =
        TRY(read_create_ucmd(udata, MLX5_QP_FLAG_SCATTER_CQE | MLX5_QP_FLAG_ALLOW_SCATTER_CQE |
                                        MLX5_QP_FLAG_UAR_PAGE_INDEX | Tir::ucmd_flags));
    const u32 user_index = TRY(ucontext.user_index(ucmd.uidx));
    sizes_ = TRY(WqSizes::for_user(fw_, attr.cap, ucmd));
    // A CQE has the number of the SQ or the RQ, so only the user index can lead to the QP.
    if (user_index == default_uidx)
        return REFUSE(Error::invalid, "a raw QP needs CQE version 1");
    if (!has_sq() && !has_rq())
        return REFUSE(Error::invalid, "a raw QP needs an SQ or an RQ");
    TRY(check_has_cqs(attr));

    uar_ = TRY(get_uar(udata, ucmd));
    rq_memory_ = TRY(QueueMemory::pin(udata, ucmd.buf_addr, sizes_.rq_bytes(), ucmd.db_addr));
    sq_memory_ = TRY(QueueMemory::pin_buf(udata, ucmd.sq_buf_addr, sizes_.sq_bytes()));
    if (has_sq())
        TRY(create_tis_and_sq(attr, user_index, ucmd.bfreg_index));
    if (has_rq())
        TRY(create_rq_and_tir(attr, user_index, ucmd.flags));
    return {};
}

Result<> RawQp::create_tis_and_sq(const pmlx_qp_init_attr& attr, u32 user_index, u32 uar_page) {
    COMMAND(create_tis, CREATE_TIS) tis;
    tis.in().set(IFC(create_tis_in, ctx.transport_domain),
                 TRY(Ucontext::of(*attr.udata).transport_domain()));
    tis.in().set(IFC(create_tis_in, ctx.strict_lag_tx_port_affinity),
                 fw_.info().is_lacp_owner && !fw_.info().lag_ports);
    TRY(tis_.create(fw_, tis, IFC(create_tis_out, tisn)));

    const NicQueueParams params{*to_pd(attr.pd), *to_cq(attr.send_cq),  user_index,
                                sq_memory_,      rq_memory_.dbr_addr(), sizes_.sq_wqebbs,
                                MLX5_SEND_WQE_BB};
    COMMAND(create_sq, CREATE_SQ) command{sq_memory_.pas_size()};
    const auto sqc = command.in().at(IFC(create_sq_in, ctx));
    sqc.set(IFC(sqc, flush_in_error_en), true);
    sqc.set(IFC(sqc, user_index), user_index);
    sqc.set(IFC(sqc, cqn), params.cq.cqn());
    sqc.set(IFC(sqc, ts_format),
            TRY(user_ts_format(fw_.cap(CAP_GEN(sq_ts_format)), params.cq.timestamps())));
    sqc.set(IFC(sqc, tis_lst_sz), 1);
    sqc.set(IFC(sqc, tis_num_0), tis_.number());
    sqc.set(IFC(sqc, wq.uar_page), uar_page);
    params.set_wq(sqc.at(IFC(sqc, wq)));
    TRY(sq_.create(fw_, command, IFC(create_sq_out, sqn)));
    return resources_.events.subscribe(sq_subscription_, QueueType::sq, sq_.number(), attr.ibqp);
}

Result<> RawQp::create_rq_and_tir(const pmlx_qp_init_attr& attr, u32 user_index, u32 ucmd_flags) {
    TRY(rq_.create(fw_,
                   {*to_pd(attr.pd), *to_cq(attr.recv_cq), user_index, rq_memory_,
                    rq_memory_.dbr_addr(), sizes_.cap.max_recv_wr, sizes_.rq_stride},
                   {.strips_vlans = (create_flags_ & IB_QP_CREATE_CVLAN_STRIPPING) != 0,
                    .pads_end = (create_flags_ & IB_QP_CREATE_PCI_WRITE_END_PADDING) != 0}));
    TRY(resources_.events.subscribe(rq_subscription_, QueueType::rq, rq_.number(), attr.ibqp));

    COMMAND(create_tir, CREATE_TIR) command;
    command.in().set(IFC(create_tir_in, ctx.inline_rqn), rq_.number());
    return tir_.create(resources_, Ucontext::of(*attr.udata), ucmd_flags, command);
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
    if (const u32 lacking = attr.mask & ~(IB_QP_ATTR_STANDARD_BITS | IB_QP_RATE_LIMIT))
        return REFUSE(Error::unsupported, "a raw QP cannot take the attributes %#x", lacking);
    const auto ucmd = TRY(read_modify_ucmd(attr));
    if (to == IB_QPS_SQD)
        return REFUSE(Error::unsupported, "a raw QP has no SQD state");
    TRY(check_transition(state->qp_state, to, attr.mask));
    std::optional<pmlx_rate> rate;
    if (attr.mask & IB_QP_RATE_LIMIT)
        TRY(check_rate(rate.emplace(attr.rate_limit, ucmd.max_burst_sz, ucmd.typical_pkt_sz)));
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
    if (const u8 next = to_wq_state(to, IB_QPS_RTS); has_sq() && (next != state->sq_state || rate))
        TRY(modify_sq(*state, next, rate));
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

Result<> RawQp::check_rate(const pmlx_rate& rate) const {
    if (!fw_.has_packet_pacing() || !has_sq())
        return REFUSE(Error::unsupported, "a rate limit needs an SQ, and packet_pacing");
    const u32 min = fw_.cap(CAP_QOS(packet_pacing_min_rate)),
              max = fw_.cap(CAP_QOS(packet_pacing_max_rate));
    if (rate.kbps && (rate.kbps < min || rate.kbps > max))
        return REFUSE(Error::invalid, "rate_limit %u is not %u to %u kbit/s", rate.kbps, min, max);
    if ((rate.max_burst_sz && !(rate.kbps && fw_.cap(CAP_QOS(packet_pacing_burst_bound)))) ||
        (rate.typical_pkt_sz && !(rate.kbps && fw_.cap(CAP_QOS(packet_pacing_typical_size)))))
        return REFUSE(Error::invalid, "a burst_info needs a rate, and firmware that can follow it");
    return {};
}

Result<> RawQp::modify_sq(State& state, u8 to, std::optional<pmlx_rate> rate) const {
    constexpr u64 changes_rate = 1; // in modify_bitmask
    RateLimit limit;
    if (rate && rate->kbps)
        TRY(adopt(limit, pmlx_rate_limit_add, fw_.mdev(), *rate));

    COMMAND(modify_sq, MODIFY_SQ) command;
    command.in().set(IFC(modify_sq_in, sqn), sq_.number());
    command.in().set(IFC(modify_sq_in, sq_state), state.sq_state);
    command.in().set(IFC(modify_sq_in, ctx.state), to);
    command.in().set(IFC(modify_sq_in, modify_bitmask), rate ? changes_rate : 0);
    command.in().set(IFC(modify_sq_in, ctx.packet_pacing_rate_limit_index),
                     limit ? limit->index : 0);
    TRY(command.exec(fw_));
    state.sq_state = to;
    if (rate || to != wq_ready)
        state.rate_limit = std::move(limit);
    return {};
}

Result<> RawQp::modify_rq(u8 from, u8 to, CounterBinding& counter) const {
    NicRq::Changes changes;
    if (to == wq_ready && fw_.cap(CAP_GEN(modify_rq_counter_set_id)))
        changes.counter_set_id = counter.wanted_id(resources_.ports[0].q_counter);
    TRY(rq_.modify(fw_, from, to, changes));
    if (changes.counter_set_id)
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
