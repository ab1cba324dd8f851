// SPDX-License-Identifier: GPL-2.0
#include "raw_qp.hpp"

namespace planar::mlx5 {
namespace {

constexpr u8 reset = MLX5_SQC_STATE_RST, ready = MLX5_SQC_STATE_RDY, failed = MLX5_SQC_STATE_ERR;
constexpr u8 cyclic = 1;

// A queue is ready from the QP's state `first` on.
u8 queue_state(u32 qp_state, u32 first) {
    return qp_state == PLANAR_QPS_ERR ? failed : qp_state >= first ? ready : reset;
}

} // namespace

Result<Box<RawQp>> RawQp::create(const QpResources& resources, const pmlx_qp_request& request) {
    if (!request.user || request.flags || request.srq)
        return Error::unsupported;
    const pmlx_user& user = *request.user;
    Context& context = Context::of(user);
    const auto given = TRY(read_qp_request(user));
    const u32 user_index = TRY(context.user_index(given.uidx));
    auto qp = TRY(make_box<RawQp>(resources, request));
    const QueueShape& shape = qp->shape_ =
        TRY(QueueShape::parse(resources.firmware, request.sizes, given));
    // A completion has the queue's number, so only the index can lead to the QP.
    if (user_index == no_user_index || shape.bytes() == 0 || !request.send_cq ||
        !request.receive_cq)
        return Error::invalid;

    qp->page_ = TRY(context.hold_page(given.bfreg_index));
    qp->receive_memory_ =
        TRY(QueueMemory::pin(user, given.buf_addr, shape.send_offset(), given.db_addr));
    qp->send_memory_ =
        TRY(QueueMemory::pin_entries(user, given.sq_buf_addr, shape.bytes() - shape.send_offset()));
    const Common common{request, TRY(context.transport_domain()), user_index, given.bfreg_index};
    if (qp->sends())
        TRY(qp->start_sending(common));
    if (qp->receives())
        TRY(qp->start_receiving(common));
    TRY(write_qp_reply(user));
    return qp;
}

void RawQp::describe(Writer<LAYOUT(wq)> queue, const Common& common, const QueueMemory& memory,
                     u32 entries, u32 stride) const {
    queue.set(IFC(wq, wq_type), cyclic);
    queue.set(IFC(wq, pd), static_cast<Pd*>(common.request.pd)->number());
    queue.set(IFC(wq, dbr_addr), receive_memory_.record_address());
    queue.set(IFC(wq, log_wq_sz), std::countr_zero(entries));
    queue.set(IFC(wq, log_wq_stride), std::countr_zero(stride));
    queue.set(IFC(wq, log_wq_pg_sz), memory.log_page_size());
    queue.set(IFC(wq, page_offset), memory.page_offset());
    memory.list_pages(queue, IFC(wq, pas));
}

Result<> RawQp::start_sending(const Common& common) {
    const Firmware& firmware = resources_.firmware;
    COMMAND(create_tis, CREATE_TIS) tis;
    tis.in().set(IFC(create_tis_in, ctx.transport_domain), common.domain);
    tis.in().set(IFC(create_tis_in, ctx.strict_lag_tx_port_affinity),
                 firmware.facts().can_bond && !firmware.facts().bond_ports);
    TRY(tis_.create(firmware, tis, IFC(create_tis_out, tisn)));

    const Cq& cq = *static_cast<Cq*>(common.request.send_cq);
    COMMAND(create_sq, CREATE_SQ) command{send_memory_.page_list_size()};
    const auto context = command.in().at(IFC(create_sq_in, ctx));
    context.set(IFC(sqc, flush_in_error_en), true);
    context.set(IFC(sqc, user_index), common.user_index);
    context.set(IFC(sqc, cqn), cq.number());
    context.set(IFC(sqc, ts_format), timestamp_format(firmware.capability(CAPABILITY(sq_ts_format)),
                                                      cq.wants_timestamps()));
    context.set(IFC(sqc, tis_lst_sz), 1);
    context.set(IFC(sqc, tis_num_0), tis_.number());
    context.set(IFC(sqc, wq.uar_page), common.uar);
    describe(context.at(IFC(sqc, wq)), common, send_memory_, shape_.send_blocks, send_block_size);
    TRY(send_queue_.create(firmware, command, IFC(create_sq_out, sqn)));
    resources_.events.subscribe(subscriptions_[0], QueueEvents::Kind::sq, send_queue_.number(),
                                common.request.owner);
    return {};
}

Result<> RawQp::start_receiving(const Common& common) {
    const Firmware& firmware = resources_.firmware;
    const Cq& cq = *static_cast<Cq*>(common.request.receive_cq);
    COMMAND(create_rq, CREATE_RQ) command{receive_memory_.page_list_size()};
    const auto context = command.in().at(IFC(create_rq_in, ctx));
    context.set(IFC(rqc, vsd), true); // VLAN tags stay in the frame
    context.set(IFC(rqc, flush_in_error_en), true);
    context.set(IFC(rqc, user_index), common.user_index);
    context.set(IFC(rqc, cqn), cq.number());
    context.set(IFC(rqc, ts_format), timestamp_format(firmware.capability(CAPABILITY(rq_ts_format)),
                                                      cq.wants_timestamps()));
    describe(context.at(IFC(rqc, wq)), common, receive_memory_, shape_.sizes.receives,
             shape_.receive_stride);
    TRY(receive_queue_.create(firmware, command, IFC(create_rq_out, rqn)));
    resources_.events.subscribe(subscriptions_[1], QueueEvents::Kind::rq, receive_queue_.number(),
                                common.request.owner);

    COMMAND(create_tir, CREATE_TIR) tir;
    tir.in().set(IFC(create_tir_in, ctx.inline_rqn), receive_queue_.number());
    tir.in().set(IFC(create_tir_in, ctx.transport_domain), common.domain);
    TRY(tir_.create(firmware, tir, IFC(create_tir_out, tirn)));
    return {};
}

Result<> RawQp::try_destroy() {
    static_cast<void>(modify({.mask = PMLX_QP_STATE, .state = PLANAR_QPS_RESET}));
    return receives() ? tir_.try_destroy() : send_queue_.try_destroy();
}

RawQp::~RawQp() {
    if (tir_.exists() || (!receives() && send_queue_.exists()))
        static_cast<void>(modify({.mask = PMLX_QP_STATE, .state = PLANAR_QPS_RESET}));
    static_cast<void>(tir_.give_up());
    const bool receives_stopped = receive_queue_.give_up().has_value();
    if (!send_queue_.give_up() || !receives_stopped) {
        receive_memory_.quarantine(resources_.firmware);
        send_memory_.quarantine(resources_.firmware);
    }
}

pmlx_qp_facts RawQp::facts() const {
    return {.number = sends() ? send_queue_.number() : receive_queue_.number(),
            .sizes = shape_.sizes,
            .signal_all = signal_all_};
}

Result<u32> RawQp::tir() const { return receives() ? Result<u32>{tir_.number()} : Error::invalid; }

// Each queue's state is kept as it changes, so that a failure half way can be tried again.
Result<> RawQp::modify(const pmlx_qp_change& change) {
    auto state = state_.lock();
    const u32 to = change.mask & PMLX_QP_STATE ? change.state : state->now;
    if (change.mask & ~PMLX_QP_ATTR_STANDARD_BITS || to == PLANAR_QPS_SQD)
        return Error::unsupported;
    if (!planar_qp_change_is_legal(PLANAR_QPT_RAW_PACKET, state->now, to, change.mask))
        return Error::invalid;
    if (const u8 next = queue_state(to, PLANAR_QPS_INIT);
        receives() && next != state->receive_queue) {
        TRY(move_receive_queue(state->receive_queue, next));
        state->receive_queue = next;
    }
    if (sends() && state->send_queue == failed && to == PLANAR_QPS_RTS)
        return Error::unsupported; // only a reset revives it, and that loses its place in the ring
    if (sends() && state->now == PLANAR_QPS_RESET && to == PLANAR_QPS_INIT)
        TRY(choose_port());
    if (const u8 next = queue_state(to, PLANAR_QPS_RTS); sends() && next != state->send_queue) {
        TRY(move_send_queue(state->send_queue, next));
        state->send_queue = next;
    }
    state->now = to;
    return {};
}

Result<> RawQp::move_send_queue(u8 from, u8 to) const {
    COMMAND(modify_sq, MODIFY_SQ) command;
    command.in().set(IFC(modify_sq_in, sqn), send_queue_.number());
    command.in().set(IFC(modify_sq_in, sq_state), from);
    command.in().set(IFC(modify_sq_in, ctx.state), to);
    return command.Mailbox::run(resources_.firmware);
}

Result<> RawQp::move_receive_queue(u8 from, u8 to) const {
    COMMAND(modify_rq, MODIFY_RQ) command;
    command.in().set(IFC(modify_rq_in, rqn), receive_queue_.number());
    command.in().set(IFC(modify_rq_in, rq_state), from);
    command.in().set(IFC(modify_rq_in, ctx.state), to);
    if (to == ready && resources_.firmware.capability(CAPABILITY(modify_rq_counter_set_id))) {
        command.in().set(IFC(modify_rq_in, modify_bitmask),
                         MLX5_MODIFY_RQ_IN_MODIFY_BITMASK_RQ_COUNTER_SET_ID);
        command.in().set(IFC(modify_rq_in, ctx.counter_set_id),
                         resources_.ports[0].counter.number());
    }
    return command.Mailbox::run(resources_.firmware);
}

Result<> RawQp::choose_port() const {
    const u8 affinity = resources_.next_affinity();
    if (affinity == 0)
        return {};
    COMMAND(modify_tis, MODIFY_TIS) command;
    command.in().set(IFC(modify_tis_in, tisn), tis_.number());
    command.in().set(IFC(modify_tis_in, bitmask.lag_tx_port_affinity), true);
    command.in().set(IFC(modify_tis_in, ctx.lag_tx_port_affinity), affinity);
    return command.Mailbox::run(resources_.firmware);
}

// Either queue may have failed by itself.
Result<pmlx_qp_change> RawQp::query() {
    const Firmware& firmware = resources_.firmware;
    auto state = state_.lock();
    if (sends()) {
        COMMAND(query_sq, QUERY_SQ) command;
        command.in().set(IFC(query_sq_in, sqn), send_queue_.number());
        if (TRY(command.run(firmware)).get(IFC(query_sq_out, sq_context.state)) == failed) {
            state->send_queue = failed;
            state->now = state->now == PLANAR_QPS_ERR ? PLANAR_QPS_ERR : PLANAR_QPS_SQE;
        }
    }
    if (receives()) {
        COMMAND(query_rq, QUERY_RQ) command;
        command.in().set(IFC(query_rq_in, rqn), receive_queue_.number());
        if (TRY(command.run(firmware)).get(IFC(query_rq_out, rq_context.state)) == failed) {
            state->receive_queue = failed;
            state->now = PLANAR_QPS_ERR;
        }
    }
    return pmlx_qp_change{.state = state->now, .port = 1};
}

} // namespace planar::mlx5
