// SPDX-License-Identifier: GPL-2.0
#include "address.hpp"
#include "qp.hpp"
#include "verbs.h"

namespace planar::mlx5 {
namespace {

constexpr u8 mtu_256 = 1, mtu_4096 = 5, log_ack_request_frequency = 8, standard_atomics = 1;
constexpr u32 rights_attributes = PMLX_QP_ACCESS_FLAGS | PMLX_QP_MAX_DEST_RD_ATOMIC;

struct Transition {
    u32 from, to;
    u16 opcode;
    u32 optional; // attributes that firmware takes only if it is told to
};

constexpr u32 always = rights_attributes | PMLX_QP_QKEY;
constexpr Transition transitions[] = {
    {PLANAR_QPS_RESET, PLANAR_QPS_INIT, MLX5_CMD_OP_RST2INIT_QP, 0},
    {PLANAR_QPS_INIT, PLANAR_QPS_INIT, MLX5_CMD_OP_INIT2INIT_QP,
     always | PMLX_QP_PKEY_INDEX | PMLX_QP_PORT},
    {PLANAR_QPS_INIT, PLANAR_QPS_RTR, MLX5_CMD_OP_INIT2RTR_QP, always | PMLX_QP_PKEY_INDEX},
    {PLANAR_QPS_RTR, PLANAR_QPS_RTS, MLX5_CMD_OP_RTR2RTS_QP, always | PMLX_QP_MIN_RNR_TIMER},
    {PLANAR_QPS_RTS, PLANAR_QPS_RTS, MLX5_CMD_OP_RTS2RTS_QP, always | PMLX_QP_MIN_RNR_TIMER},
    {PLANAR_QPS_SQE, PLANAR_QPS_RTS, MLX5_CMD_OP_SQERR2RTS_QP, always | PMLX_QP_MIN_RNR_TIMER},
};

const Transition* find_transition(u32 from, u32 to) {
    for (const Transition& each : transitions)
        if (each.from == from && each.to == to)
            return &each;
    return nullptr;
}

u32 optional_parameters(u32 attributes, u32 qp_type) {
    constexpr u32 reads = 1U << 1, atomics = 1U << 2, writes = 1U << 3;
    const std::pair<u32, u32> parameters[] = {
        {rights_attributes, qp_type == PLANAR_QPT_UC ? writes : reads | atomics | writes},
        {PMLX_QP_PKEY_INDEX, 1U << 4},
        {PMLX_QP_QKEY, 1U << 5},
        {PMLX_QP_MIN_RNR_TIMER, 1U << 6},
        {PMLX_QP_PORT, 1U << 16}};
    u32 mask = 0;
    for (const auto& [attribute, bits] : parameters)
        mask |= attributes & attribute ? bits : 0;
    return mask;
}

u32 log_rounded_up(u8 count) { return count ? std::bit_width(count - 1U) : 0; }

} // namespace

Result<> Qp::modify(const pmlx_qp_change& change) {
    auto state = state_.lock();
    // Its user may know that a send has failed and left the QP in SQE.
    const u32 from = change.mask & PMLX_QP_CUR_STATE ? change.assumed_state : state->now;
    const State next{.now = change.mask & PMLX_QP_STATE ? change.state : from,
                     .access = change.mask & PMLX_QP_ACCESS_FLAGS ? change.access : state->access,
                     .reads_in = change.mask & PMLX_QP_MAX_DEST_RD_ATOMIC ? change.reads_in
                                                                          : state->reads_in};
    TRY(check(change, from, next.now));
    if (next.now == PLANAR_QPS_ERR)
        TRY(stop(MLX5_CMD_OP_2ERR_QP));
    else if (next.now != PLANAR_QPS_RESET)
        TRY(step(change, from, next));
    else if (state->now != PLANAR_QPS_RESET)
        TRY(stop(MLX5_CMD_OP_2RST_QP));
    if (change.mask & PMLX_QP_PORT)
        path_.port = change.port;
    adjust_queues(std::exchange(*state, next).now, next.now);
    return {};
}

Result<> Qp::check(const pmlx_qp_change& change, u32 from, u32 to) const {
    const Firmware& firmware = resources_.firmware;
    const u32 mask = change.mask;
    if (mask & ~PMLX_QP_ATTR_STANDARD_BITS || mask & PMLX_QP_ALT_PATH ||
        (mask & PMLX_QP_PATH_MIG_STATE && change.migration != PMLX_MIG_MIGRATED) ||
        (mask & PMLX_QP_ACCESS_FLAGS && change.access & PMLX_ACCESS_REMOTE_ATOMIC &&
         !firmware.capability(CAPABILITY(atomic))))
        return Error::unsupported;
    if (type_ != umr_qp_type && !planar_qp_change_is_legal(type_, from, to, mask))
        return Error::invalid;
    const u32 port = mask & PMLX_QP_PORT ? change.port : path_.port;
    const bool has_port = port >= 1 && port <= resources_.ports.size();
    const PortFacts facts = has_port ? resources_.ports[port - 1].facts : PortFacts{};
    const std::pair<u32, bool> conditions[] = {
        {PMLX_QP_PORT, has_port},
        {PMLX_QP_PKEY_INDEX, change.pkey_index < facts.pkeys},
        {PMLX_QP_AV, !change.path.has_grh || change.path.gid_index < facts.gids},
        {PMLX_QP_PATH_MTU, change.mtu >= mtu_256 && change.mtu <= mtu_4096},
        {PMLX_QP_MAX_QP_RD_ATOMIC,
         change.reads_out <= firmware.limit(CAPABILITY(log_max_ra_req_qp))},
        {PMLX_QP_MAX_DEST_RD_ATOMIC,
         change.reads_in <= firmware.limit(CAPABILITY(log_max_ra_res_qp))}};
    for (const auto& [attribute, holds] : conditions)
        if (mask & attribute && !holds)
            return Error::invalid;
    return {};
}

Result<> Qp::stop(u16 opcode) const {
    SharedLayout<LAYOUT(qp_2rst_in)> command{opcode};
    command.in().set(IFC(qp_2rst_in, qpn), object_.number());
    // Draining and destroying must go on if firmware died while the command waited.
    const Result<> outcome = command.run(resources_.firmware);
    return outcome || pmlx_is_down(resources_.firmware.function()) ? Result<>{} : outcome;
}

Result<> Qp::step(const pmlx_qp_change& change, u32 from, const State& next) const {
    const Transition* transition = find_transition(from, next.now);
    if (!transition)
        return Error::invalid;
    SharedLayout<LAYOUT(rst2init_qp_in)> command{transition->opcode};
    command.in().set(IFC(rst2init_qp_in, qpn), object_.number());
    command.in().set(IFC(rst2init_qp_in, opt_param_mask),
                     optional_parameters(change.mask & transition->optional, type_));
    const auto context = command.in().at(IFC(rst2init_qp_in, qpc));
    describe(context);
    TRY(describe_change(context, change, next));
    if (from == PLANAR_QPS_RESET) {
        const u32 port = change.mask & PMLX_QP_PORT ? change.port : path_.port;
        if (shape_.sizes.receives)
            context.set(IFC(qpc, dbr_addr), memory_.record_address());
        if (path_.plane == 0) // a plane's QP0 stays out of the parent's queue counters
            context.set(IFC(qpc, counter_set_id), resources_.ports[port - 1].counter.number());
        context.set(IFC(qpc, rlky), !is_users_);
        if (type_ != PLANAR_QPT_GSI && type_ != umr_qp_type)
            context.set(IFC(qpc, lag_tx_port_affinity), resources_.next_affinity());
    }
    if (next.now == PLANAR_QPS_RTR)
        context.set(IFC(qpc, primary_address_path.plane_index), path_.plane);
    return command.run(resources_.firmware);
}

Result<> Qp::describe_change(Writer<LAYOUT(qpc)> context, const pmlx_qp_change& change,
                             const State& next) const {
    const Firmware& firmware = resources_.firmware;
    const auto given = [&](u32 attribute, auto field, u64 value) {
        if (change.mask & attribute)
            context.set(field, value);
    };
    context.set(IFC(qpc, log_ack_req_freq), log_ack_request_frequency);
    if (is_datagram(type_) || type_ == umr_qp_type) { // a message is one packet
        const u8 mtu = type_ <= PLANAR_QPT_GSI ? mtu_256 : mtu_4096;
        context.set(IFC(qpc, mtu), mtu);
        context.set(IFC(qpc, log_msg_max), mtu + 7);
    }
    if (type_ <= PLANAR_QPT_GSI || change.mask & PMLX_QP_AV)
        context.set(IFC(qpc, primary_address_path.vhca_port_num), path_.port);
    given(PMLX_QP_PORT, IFC(qpc, primary_address_path.vhca_port_num), change.port);
    given(PMLX_QP_PKEY_INDEX, IFC(qpc, primary_address_path.pkey_index), change.pkey_index);
    given(PMLX_QP_TIMEOUT, IFC(qpc, primary_address_path.ack_timeout), change.timeout);
    given(PMLX_QP_PATH_MTU, IFC(qpc, mtu), change.mtu);
    given(PMLX_QP_PATH_MTU, IFC(qpc, log_msg_max), firmware.capability(CAPABILITY(log_max_msg)));
    given(PMLX_QP_QKEY, IFC(qpc, q_key), change.qkey);
    given(PMLX_QP_DEST_QPN, IFC(qpc, remote_qpn), change.remote_qp);
    // Programs often give these more bits than they have.
    given(PMLX_QP_SQ_PSN, IFC(qpc, next_send_psn), change.send_psn & number_mask);
    given(PMLX_QP_RQ_PSN, IFC(qpc, next_rcv_psn), change.receive_psn & number_mask);
    given(PMLX_QP_RETRY_CNT, IFC(qpc, retry_count), at_most<u8>(change.retries, 7));
    given(PMLX_QP_RNR_RETRY, IFC(qpc, rnr_retry), at_most<u8>(change.rnr_retries, 7));
    given(PMLX_QP_MIN_RNR_TIMER, IFC(qpc, min_rnr_nak), change.rnr_timer);
    given(PMLX_QP_MAX_QP_RD_ATOMIC, IFC(qpc, log_sra_max), log_rounded_up(change.reads_out));
    given(PMLX_QP_MAX_DEST_RD_ATOMIC, IFC(qpc, log_rra_max), log_rounded_up(change.reads_in));

    const u32 access = next.reads_in ? next.access : next.access & PMLX_ACCESS_REMOTE_WRITE;
    const bool atomics = access & PMLX_ACCESS_REMOTE_ATOMIC;
    given(rights_attributes, IFC(qpc, rwe), (access & PMLX_ACCESS_REMOTE_WRITE) != 0);
    given(rights_attributes, IFC(qpc, rre), (access & PMLX_ACCESS_REMOTE_READ) != 0);
    given(rights_attributes, IFC(qpc, rae), atomics);
    given(rights_attributes, IFC(qpc, atomic_mode), atomics ? standard_atomics : 0);
    if (change.mask & PMLX_QP_AV)
        TRY(encode_path(firmware, change.path, object_.number(), change.remote_qp,
                        context.at(IFC(qpc, primary_address_path))));
    return {};
}

Result<pmlx_qp_change> Qp::query() {
    // By the firmware's number for each.
    constexpr planar_qp_state states[] = {PLANAR_QPS_RESET, PLANAR_QPS_INIT, PLANAR_QPS_RTR,
                                          PLANAR_QPS_RTS,   PLANAR_QPS_SQE,  PLANAR_QPS_SQD,
                                          PLANAR_QPS_ERR,   PLANAR_QPS_SQD};
    auto state = state_.lock();
    COMMAND(query_qp, QUERY_QP) command;
    command.in().set(IFC(query_qp_in, qpn), object_.number());
    const auto context = TRY(command.run(resources_.firmware)).at(IFC(query_qp_out, qpc));
    const auto path = context.at(IFC(qpc, primary_address_path));
    const u8 code = context.get(IFC(qpc, state));
    const u32 now = code < std::size(states) ? states[code] : PLANAR_QPS_ERR;
    if ((now == PLANAR_QPS_SQE || now == PLANAR_QPS_ERR) && state->now != PLANAR_QPS_RESET)
        adjust_queues(std::exchange(state->now, now), now);
    return pmlx_qp_change{.state = now,
                          .port = path.get(IFC(ads, vhca_port_num)),
                          .pkey_index = path.get(IFC(ads, pkey_index)),
                          .qkey = context.get(IFC(qpc, q_key)),
                          .send_psn = context.get(IFC(qpc, next_send_psn)),
                          .receive_psn = context.get(IFC(qpc, next_rcv_psn)),
                          .remote_qp = context.get(IFC(qpc, remote_qpn)),
                          .access = context.get(IFC(qpc, rwe)) * u32{PMLX_ACCESS_REMOTE_WRITE} |
                                    context.get(IFC(qpc, rre)) * u32{PMLX_ACCESS_REMOTE_READ} |
                                    context.get(IFC(qpc, rae)) * u32{PMLX_ACCESS_REMOTE_ATOMIC},
                          .mtu = context.get(IFC(qpc, mtu)),
                          .reads_out = static_cast<u8>(1U << context.get(IFC(qpc, log_sra_max))),
                          .reads_in = static_cast<u8>(1U << context.get(IFC(qpc, log_rra_max))),
                          .timeout = path.get(IFC(ads, ack_timeout)),
                          .retries = context.get(IFC(qpc, retry_count)),
                          .rnr_retries = context.get(IFC(qpc, rnr_retry)),
                          .rnr_timer = context.get(IFC(qpc, min_rnr_nak)),
                          .path = decode_path(resources_.firmware, path)};
}

void Qp::purge_completions() const {
    send_cq_->purge(object_.number());
    receive_cq_->purge(object_.number());
}

// Receives may be posted from INIT on. In ERR they are too, to be flushed.
void Qp::adjust_queues(u32 from, u32 to) {
    if (!queues_)
        return;
    if (to == PLANAR_QPS_RESET && from != to)
        purge_completions();
    if (to == PLANAR_QPS_RESET || from == PLANAR_QPS_RESET)
        queues_->receives.reset(to != PLANAR_QPS_RESET);
    queues_->sends.follow(to);
    // Dead firmware sends no event, and ib_drain_qp would wait a minute for this one.
    if (to == PLANAR_QPS_ERR && from != to && queues_->receives.is_shared() &&
        pmlx_is_down(resources_.firmware.function()))
        pmlx_report_qp_event(queues_->receives.owner, PMLX_EVENT_QP_LAST_WQE_REACHED);
}

} // namespace planar::mlx5
