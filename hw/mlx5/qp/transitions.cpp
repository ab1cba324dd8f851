// SPDX-License-Identifier: GPL-2.0
// modify_qp and query_qp, for a QP that has a QP context.
#include "av.hpp"
#include "transport_qp.hpp"

namespace planar::mlx5 {
namespace {

// An acknowledgement is asked for every 256 packets, as under mlx5_ib.
constexpr u8 log_ack_req_freq = 8;
// Either of these makes firmware take all three remote rights anew.
constexpr u32 access_attrs = IB_QP_ACCESS_FLAGS | IB_QP_MAX_DEST_RD_ATOMIC;

struct Transition {
    u32 from, to;
    u16 opcode;
    u32 optional_attrs; // Firmware takes these only if opt_param_mask names them.
};

constexpr u32 always_optional = access_attrs | IB_QP_QKEY;
constexpr u32 sending_attrs = always_optional | IB_QP_MIN_RNR_TIMER;
constexpr u32 migration_attrs = IB_QP_ALT_PATH | IB_QP_PATH_MIG_STATE;
// No public command leads to SQD, so a QP is there only if firmware has stopped it.
constexpr Transition transitions[] = {
    {IB_QPS_RESET, IB_QPS_INIT, MLX5_CMD_OP_RST2INIT_QP, 0},
    {IB_QPS_INIT, IB_QPS_INIT, MLX5_CMD_OP_INIT2INIT_QP,
     always_optional | IB_QP_PKEY_INDEX | IB_QP_PORT},
    {IB_QPS_INIT, IB_QPS_RTR, MLX5_CMD_OP_INIT2RTR_QP,
     always_optional | IB_QP_PKEY_INDEX | IB_QP_ALT_PATH},
    {IB_QPS_RTR, IB_QPS_RTS, MLX5_CMD_OP_RTR2RTS_QP, sending_attrs | migration_attrs},
    {IB_QPS_RTS, IB_QPS_RTS, MLX5_CMD_OP_RTS2RTS_QP, sending_attrs | migration_attrs},
    {IB_QPS_SQE, IB_QPS_RTS, MLX5_CMD_OP_SQERR2RTS_QP, sending_attrs},
    {IB_QPS_SQD, IB_QPS_RTS, MLX5_CMD_OP_SQD_RTS_QP, sending_attrs},
};

Result<Transition> find_transition(u32 from, u32 to) {
    for (const Transition& each : transitions)
        if (each.from == from && each.to == to)
            return each;
    return REFUSE(Error::invalid, "the driver takes no QP from state %u to %u", from, to);
}

u32 to_opt_param_mask(u32 attr_mask, const QpTraits& traits) {
    const std::pair<u32, u32> optpars[] = {{access_attrs, traits.access_optpar},
                                           {IB_QP_PKEY_INDEX, MLX5_QP_OPTPAR_PKEY_INDEX},
                                           {IB_QP_QKEY, MLX5_QP_OPTPAR_Q_KEY},
                                           {IB_QP_MIN_RNR_TIMER, MLX5_QP_OPTPAR_RNR_TIMEOUT},
                                           {IB_QP_PORT, MLX5_QP_OPTPAR_PRI_PORT},
                                           {IB_QP_ALT_PATH, MLX5_QP_OPTPAR_ALT_ADDR_PATH},
                                           {IB_QP_PATH_MIG_STATE, MLX5_QP_OPTPAR_PM_STATE}};
    u32 mask = 0;
    for (const auto& [attrs, optpar] : optpars)
        mask |= attr_mask & attrs ? optpar : 0;
    return traits.is_dc ? 0 : mask;
}

u32 to_ib_qp_state(u8 state) {
    constexpr std::pair<u8, u8> states[] = {
        {MLX5_QP_STATE_RST, IB_QPS_RESET}, {MLX5_QP_STATE_INIT, IB_QPS_INIT},
        {MLX5_QP_STATE_RTR, IB_QPS_RTR},   {MLX5_QP_STATE_RTS, IB_QPS_RTS},
        {MLX5_QP_STATE_SQER, IB_QPS_SQE},  {MLX5_QP_STATE_SQD, IB_QPS_SQD},
        {MLX5_QP_STATE_ERR, IB_QPS_ERR},   {MLX5_QP_STATE_SQ_DRAINING, IB_QPS_SQD}};
    for (const auto& [known, ib_state] : states)
        if (known == state)
            return ib_state;
    return IB_QPS_ERR;
}

// These are in the order of ib_core's numbers.
constexpr std::pair<u32, u8> pm_states[] = {{IB_MIG_MIGRATED, MLX5_QPC_PM_STATE_MIGRATED},
                                            {IB_MIG_REARM, MLX5_QPC_PM_STATE_REARM},
                                            {IB_MIG_ARMED, MLX5_QPC_PM_STATE_ARMED}};

u32 to_path_mig_state(u8 pm_state) {
    for (const auto& [ib_state, known] : pm_states)
        if (known == pm_state)
            return ib_state;
    return IB_MIG_MIGRATED;
}

u32 order_base_2(u8 count) { return count ? std::bit_width(count - 1U) : 0; }

u32 log_mtu_bytes(u8 ib_mtu) { return ib_mtu - IB_MTU_256 + std::countr_zero(256U); }

} // namespace

Result<> TransportQp::modify(const pmlx_qp_attr& attr) {
    const u32 mask = attr.mask;
    auto state = state_.lock();
    // The caller may know that a send has failed and left the QP in SQE.
    const u32 from = mask & IB_QP_CUR_STATE ? attr.cur_qp_state : state->qp_state;
    const Attributes next{.qp_state = mask & IB_QP_STATE ? attr.qp_state : from,
                          .qp_access_flags = mask & IB_QP_ACCESS_FLAGS ? attr.qp_access_flags
                                                                       : state->qp_access_flags,
                          .max_dest_rd_atomic = mask & IB_QP_MAX_DEST_RD_ATOMIC
                                                    ? attr.max_dest_rd_atomic
                                                    : state->max_dest_rd_atomic};
    const u32 wanted_ece = TRY(read_modify_ucmd(attr)).ece_options;
    mlx5_ib_modify_qp_resp resp{.response_length = sizeof(resp)};
    TRY(check_supported(attr, from));
    TRY(check_transition(from, next.qp_state, mask));
    TRY(check_values(attr, path_.port));
    if (next.qp_state == IB_QPS_ERR)
        TRY(to_reset_or_error(MLX5_CMD_OP_2ERR_QP));
    else if (next.qp_state != IB_QPS_RESET)
        resp.ece_options = TRY(advance(attr, from, next, wanted_ece, state->counter));
    else if (state->qp_state != IB_QPS_RESET)
        TRY(to_reset_or_error(MLX5_CMD_OP_2RST_QP));
    if (mask & IB_QP_PORT)
        path_.port = attr.port_num;
    update_kernel_queues(std::exchange<Attributes>(*state, next).qp_state, next.qp_state);
    // The transition itself has succeeded. If this fails, the next one tries again.
    static_cast<void>(move_to_wanted_counter(*state));
    return attr.udata && attr.udata->outlen >= sizeof(resp) ? write_resp(*attr.udata, resp)
                                                            : Result<>{};
}

// Firmware takes a counter on the way to INIT, or in RTS. In any other state the change waits.
Result<> TransportQp::move_to_wanted_counter(State& state) const {
    if (!state.counter.is_pending() || state.qp_state != IB_QPS_RTS ||
        !fw_.cap(CAP_GEN(rts2rts_qp_counters_set_id)))
        return {};
    COMMAND(rts2rts_qp, RTS2RTS_QP) command;
    command.in().set(IFC(rts2rts_qp_in, qpn), qpn());
    command.in().set(IFC(rts2rts_qp_in, opt_param_mask), MLX5_QP_OPTPAR_COUNTER_SET_ID);
    command.in().set(IFC(rts2rts_qp_in, qpc.counter_set_id),
                     state.counter.wanted_id(resources_.ports[path_.port - 1].q_counter));
    TRY(command.exec(fw_));
    state.counter.settle();
    return {};
}

Result<> TransportQp::bind_counter(QpCounter& counter) {
    auto state = state_.lock();
    if (state->qp_state != IB_QPS_RESET && !fw_.cap(CAP_GEN(rts2rts_qp_counters_set_id)))
        return REFUSE(Error::unsupported, "QP %#x has left RESET, so firmware keeps its counter",
                      qpn());
    return state->counter.bind(counter, [&] { return move_to_wanted_counter(*state); });
}

void TransportQp::unbind_counter() {
    auto state = state_.lock();
    state->counter.wanted = {};
    static_cast<void>(move_to_wanted_counter(*state));
}

Result<> TransportQp::check_supported(const pmlx_qp_attr& attr, u32 from) const {
    const u32 mask = attr.mask;
    if (const u32 lacking = mask & ~IB_QP_ATTR_STANDARD_BITS)
        return REFUSE(Error::unsupported, "QP %#x cannot take the attributes %#x", qpn(), lacking);
    const bool migrates = mask & IB_QP_ALT_PATH ||
                          (mask & IB_QP_PATH_MIG_STATE && attr.path_mig_state != IB_MIG_MIGRATED);
    if (migrates && !fw_.cap(CAP_GEN(apm)))
        return REFUSE(Error::unsupported, "path migration needs the capability apm");
    if (migrates && from == IB_QPS_SQD)
        return REFUSE(Error::unsupported, "firmware takes no alternate path on the way from SQD");
    return {};
}

Result<> TransportQp::to_reset_or_error(u16 opcode) const {
    CommandWithOpcode<LAYOUT(qp_2rst_in), LAYOUT(qp_2rst_out)> command{opcode};
    command.in().set(IFC(qp_2rst_in, qpn), qpn());
    return fw_.ok_if_dead(command.exec(fw_));
}

// Returns the ECE options that firmware has agreed to.
Result<u32> TransportQp::advance(const pmlx_qp_attr& attr, u32 from, const Attributes& next,
                                 u32 ece, CounterBinding& counter) const {
    const Transition transition = TRY(find_transition(from, next.qp_state));
    const bool has_ece = fw_.cap(CAP_GEN(ece_support)) && from <= IB_QPS_RTS;
    CommandWithOpcode<LAYOUT(rst2init_qp_in), LAYOUT(rst2init_qp_out)> command{transition.opcode};
    const auto qpc = command.in().at(IFC(rst2init_qp_in, qpc));
    command.in().set(IFC(rst2init_qp_in, qpn), qpn());
    command.in().set(IFC(rst2init_qp_in, ece), has_ece ? ece : 0);
    command.in().set(IFC(rst2init_qp_in, opt_param_mask),
                     to_opt_param_mask(attr.mask & transition.optional_attrs, traits_) |
                         set_tx_affinity(qpc, attr, from));
    set_common_fields(qpc);
    TRY(set_attributes(qpc, attr, next));
    if (from == IB_QPS_RESET) {
        const u32 port_num = attr.mask & IB_QP_PORT ? attr.port_num : path_.port;
        if (sizes_.cap.max_recv_wr)
            qpc.set(IFC(qpc, dbr_addr), memory_.dbr_addr());
        // A plane's QP0 stays out of the parent's queue counters.
        if (path_.plane == 0)
            qpc.set(IFC(qpc, counter_set_id),
                    counter.wanted_id(resources_.ports[port_num - 1].q_counter));
        qpc.set(IFC(qpc, rlky), !is_user_);
    }
    if (next.qp_state == IB_QPS_RTR)
        qpc.set(IFC(qpc, primary_address_path.plane_index), path_.plane);
    TRY(command.exec(fw_));
    if (from == IB_QPS_RESET)
        counter.settle();
    return has_ece ? command.out().get(IFC(rst2init_qp_out, ece)) : 0;
}

// A QP gets a port on the way to INIT. Its path may then lead it to the port that the bond itself
// would choose, if firmware lets that change. Returns what opt_param_mask needs for that.
u32 TransportQp::set_tx_affinity(Qpc qpc, const pmlx_qp_attr& attr, u32 from) const {
    if (!traits_.has_lag_affinity || (from != IB_QPS_RESET && !attr.xmit_port))
        return 0;
    const u8 affinity = resources_.next_tx_affinity(attr.xmit_port);
    qpc.set(IFC(qpc, lag_tx_port_affinity), affinity);
    // mlx5_ib asks for that change only of a connected QP.
    const bool can_change =
        !traits_.is_datagram && !traits_.is_dc && fw_.cap(CAP_GEN(init2_lag_tx_port_affinity));
    return affinity && from == IB_QPS_INIT && can_change ? MLX5_QP_OPTPAR_LAG_TX_AFF : 0;
}

Result<> TransportQp::set_attributes(Qpc qpc, const pmlx_qp_attr& attr,
                                     const Attributes& next) const {
    constexpr u8 max_retries = IFC(qpc, retry_count).max;
    const auto set_if = [&](u32 attr_bits, auto field, u64 value) {
        if (attr.mask & attr_bits)
            qpc.set(field, value);
    };
    qpc.set(IFC(qpc, log_ack_req_freq), log_ack_req_freq);
    if (traits_.fixed_mtu) {
        qpc.set(IFC(qpc, mtu), traits_.fixed_mtu);
        qpc.set(IFC(qpc, log_msg_max), log_mtu_bytes(traits_.fixed_mtu));
    }
    if (traits_.is_special || attr.mask & IB_QP_AV)
        qpc.set(IFC(qpc, primary_address_path.vhca_port_num), path_.port);
    set_if(IB_QP_PORT, IFC(qpc, primary_address_path.vhca_port_num), attr.port_num);
    set_if(IB_QP_PKEY_INDEX, IFC(qpc, primary_address_path.pkey_index), attr.pkey_index);
    set_if(IB_QP_TIMEOUT, IFC(qpc, primary_address_path.ack_timeout), attr.timeout);
    set_if(IB_QP_PATH_MTU, IFC(qpc, mtu), attr.path_mtu);
    set_if(IB_QP_PATH_MTU, IFC(qpc, log_msg_max), fw_.cap(CAP_GEN(log_max_msg)));
    set_if(IB_QP_QKEY, IFC(qpc, q_key), attr.qkey);
    set_if(IB_QP_DEST_QPN, IFC(qpc, remote_qpn), attr.dest_qp_num);
    // Programs often give these four more bits than they have.
    set_if(IB_QP_SQ_PSN, IFC(qpc, next_send_psn), attr.sq_psn & MLX5_24BIT_MASK);
    set_if(IB_QP_RQ_PSN, IFC(qpc, next_rcv_psn), attr.rq_psn & MLX5_24BIT_MASK);
    set_if(IB_QP_RETRY_CNT, IFC(qpc, retry_count), at_most(attr.retry_cnt, max_retries));
    set_if(IB_QP_RNR_RETRY, IFC(qpc, rnr_retry), at_most(attr.rnr_retry, max_retries));
    set_if(IB_QP_MIN_RNR_TIMER, IFC(qpc, min_rnr_nak), attr.min_rnr_timer);
    set_if(IB_QP_MAX_QP_RD_ATOMIC, IFC(qpc, log_sra_max), order_base_2(attr.max_rd_atomic));
    set_if(IB_QP_MAX_DEST_RD_ATOMIC, IFC(qpc, log_rra_max), order_base_2(attr.max_dest_rd_atomic));

    // The context cannot say a depth of 0, so then reads and atomics are not allowed at all.
    const u32 access =
        next.qp_access_flags & (next.max_dest_rd_atomic ? ~0U : IB_ACCESS_REMOTE_WRITE);
    const bool allows_atomics = access & IB_ACCESS_REMOTE_ATOMIC;
    set_if(access_attrs, IFC(qpc, rwe), (access & IB_ACCESS_REMOTE_WRITE) != 0);
    set_if(access_attrs, IFC(qpc, rre), (access & IB_ACCESS_REMOTE_READ) != 0);
    set_if(access_attrs, IFC(qpc, rae), allows_atomics);
    set_if(access_attrs, IFC(qpc, atomic_mode), allows_atomics ? atomic_mode() : 0);
    if (attr.mask & IB_QP_AV)
        TRY(set_ads(fw_, attr.ah_attr, qpn(), attr.dest_qp_num,
                    qpc.at(IFC(qpc, primary_address_path))));
    if (attr.mask & IB_QP_PATH_MIG_STATE)
        qpc.set(IFC(qpc, pm_state), pm_states[attr.path_mig_state].second);
    if (!(attr.mask & IB_QP_ALT_PATH))
        return {};
    const auto alternate = qpc.at(IFC(qpc, secondary_address_path));
    alternate.set(IFC(ads, vhca_port_num), attr.alt_port_num);
    alternate.set(IFC(ads, pkey_index), attr.alt_pkey_index);
    alternate.set(IFC(ads, ack_timeout), attr.alt_timeout);
    return set_ads(fw_, attr.alt_ah_attr, qpn(), attr.dest_qp_num, alternate);
}

Result<pmlx_qp_attr> TransportQp::query() {
    auto state = state_.lock();
    COMMAND(query_qp, QUERY_QP) command;
    command.in().set(IFC(query_qp_in, qpn), qpn());
    const auto qpc = TRY(command.run(fw_)).at(IFC(query_qp_out, qpc));
    const auto ads = qpc.at(IFC(qpc, primary_address_path));
    const auto alternate = qpc.at(IFC(qpc, secondary_address_path));
    const u32 now = to_ib_qp_state(qpc.get(IFC(qpc, state)));
    if (now > IB_QPS_RTS && state->qp_state != IB_QPS_RESET)
        update_kernel_queues(std::exchange(state->qp_state, now), now);
    return pmlx_qp_attr{.qp_state = now,
                        .path_mig_state = to_path_mig_state(qpc.get(IFC(qpc, pm_state))),
                        .port_num = ads.get(IFC(ads, vhca_port_num)),
                        .pkey_index = ads.get(IFC(ads, pkey_index)),
                        .qkey = qpc.get(IFC(qpc, q_key)),
                        .sq_psn = qpc.get(IFC(qpc, next_send_psn)),
                        .rq_psn = qpc.get(IFC(qpc, next_rcv_psn)),
                        .dest_qp_num = qpc.get(IFC(qpc, remote_qpn)),
                        .qp_access_flags = (qpc.get(IFC(qpc, rwe)) ? IB_ACCESS_REMOTE_WRITE : 0) |
                                           (qpc.get(IFC(qpc, rre)) ? IB_ACCESS_REMOTE_READ : 0) |
                                           (qpc.get(IFC(qpc, rae)) ? IB_ACCESS_REMOTE_ATOMIC : 0),
                        .path_mtu = qpc.get(IFC(qpc, mtu)),
                        .max_rd_atomic = static_cast<u8>(1U << qpc.get(IFC(qpc, log_sra_max))),
                        .max_dest_rd_atomic = static_cast<u8>(1U << qpc.get(IFC(qpc, log_rra_max))),
                        .timeout = ads.get(IFC(ads, ack_timeout)),
                        .retry_cnt = qpc.get(IFC(qpc, retry_count)),
                        .rnr_retry = qpc.get(IFC(qpc, rnr_retry)),
                        .min_rnr_timer = qpc.get(IFC(qpc, min_rnr_nak)),
                        .ah_attr = get_ads(fw_, ads),
                        .alt_ah_attr = get_ads(fw_, alternate),
                        .alt_port_num = alternate.get(IFC(ads, vhca_port_num)),
                        .alt_pkey_index = alternate.get(IFC(ads, pkey_index)),
                        .alt_timeout = alternate.get(IFC(ads, ack_timeout)),
                        .sq_draining = qpc.get(IFC(qpc, state)) == MLX5_QP_STATE_SQ_DRAINING};
}

void TransportQp::clean_cqs() const {
    send_cq_->clean(qpn());
    recv_cq_->clean(qpn());
}

// Receives may be posted from INIT on. That holds in ERR too, where they are flushed.
void TransportQp::update_kernel_queues(u32 from, u32 to) {
    if (!kernel_)
        return;
    auto& [sq, rq] = *kernel_;
    if (to == IB_QPS_RESET && from != to)
        clean_cqs();
    if (to == IB_QPS_RESET || from == IB_QPS_RESET)
        rq.reset(to != IB_QPS_RESET);
    sq.set_qp_state(to);
    // Dead firmware sends no event, and ib_drain_qp would wait a minute for this one.
    if (to == IB_QPS_ERR && from != to && rq.has_srq() && pmlx_in_internal_error(fw_.mdev()))
        pmlx_dispatch_qp_event(rq.ibqp, IB_EVENT_QP_LAST_WQE_REACHED);
}

} // namespace planar::mlx5
