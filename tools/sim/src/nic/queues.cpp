// SPDX-License-Identifier: GPL-2.0
#include "nic/objects.h"

namespace sim {
namespace {

// An SQ or an RQ uses mkeys under this QPN, so it cannot reach a window that is bound to a QP of
// its own number.
constexpr u32 no_qpn = 0;
constexpr Field context_in{IFC(create_sq_in, ctx).offset, IFC(create_sq_in, ctx).bits};
constexpr Field wq_and_pas{IFC(create_sq_in, ctx.wq).offset, 0};
static_assert(IFC(create_rq_in, ctx.wq).offset == wq_and_pas.offset &&
              IFC(rqc, cqn).offset == IFC(sqc, cqn).offset &&
              IFC(rqc, state).offset == IFC(sqc, state).offset &&
              IFC(modify_rq_in, rq_state).offset == IFC(modify_sq_in, sq_state).offset);

Clock checked_clock(const Vhca& vhca, View context, bool is_send) {
    const u64 ts_format = get(context, is_send ? IFC(sqc, ts_format) : IFC(rqc, ts_format));
    const auto clock =
        clock_for(ts_format, vhca.capability(is_send ? IFC(cmd_hca_cap, sq_ts_format)
                                                     : IFC(cmd_hca_cap, rq_ts_format)));
    if (!clock)
        reject(rule::bad_field, "the adapter lacks ts_format {}", ts_format);
    return *clock;
}

} // namespace

Tis::Tis(u32, NicObjects& objects, const Command& create)
    : transport_domain{objects.transport_domains.at(
          create.get(IFC(create_tis_in, ctx.transport_domain)))},
      strict_lag_tx_port_affinity(create.get(IFC(create_tis_in, ctx.strict_lag_tx_port_affinity))),
      lag_tx_port_affinity(
          objects.vhca.within(create.get(IFC(create_tis_in, ctx.lag_tx_port_affinity)),
                              IFC(cmd_hca_cap, num_lag_ports), "lag_tx_port_affinity")) {}

NicQueue::NicQueue(u32 number, NicObjects& objects, const Command& create, bool is_send)
    : number_{number}, objects_{objects}, vhca_{objects.vhca},
      context_{owned(create.input(context_in))},
      cq_{objects.queue.cqs.at(get(context_, IFC(sqc, cqn)))},
      work_queues_{number, vhca_, create.input_from(wq_and_pas), is_send},
      clock_{checked_clock(vhca_, context_, is_send)} {
    require(get(context_, IFC(sqc, state)) == MLX5_SQC_STATE_RST, rule::qp_transition,
            "a queue starts in RST");
    if (const u64 pd = get(context_, IFC(sqc, wq.pd)))
        pd_ = objects.mr.pds.at(pd);
}

MkeyUser NicQueue::mkey_user() const {
    require(pd_ != nullptr, rule::key_access, "queue {:#x} has no PD", number_);
    return {objects_.mr, *pd_, no_qpn};
}

void NicQueue::query(Command& command) const {
    copy(command.output(IFC(query_sq_out, sq_context)), context_);
    command.put(IFC(query_sq_out, sq_context.state), static_cast<u8>(state_));
}

void NicQueue::change_state(const Command& modify, bool is_chosen_by_program) {
    const auto from = static_cast<State>(modify.get(IFC(modify_sq_in, sq_state))),
               to = static_cast<State>(modify.get(IFC(modify_sq_in, ctx.state)));
    // A failed WQE changes the state without telling the driver, which then breaks no rule.
    const bool failed_unseen = state_ == State::err && from == State::rdy;
    const bool is_valid = (from == state_ || failed_unseen) &&
                          (to <= State::rdy || to == State::err) &&
                          (from != State::err || to != State::rdy);
    if ((failed_unseen && to == State::rdy) || (!is_valid && is_chosen_by_program))
        throw Refusal{Status::bad_qp_state};
    require(is_valid, rule::qp_transition,
            "queue {:#x} is in state {}, and cannot go from {} to {}", number_,
            static_cast<u8>(state_), static_cast<u8>(from), static_cast<u8>(to));
    if (to == State::rst)
        work_queues_.reset();
    state_ = to;
}

Cqe NicQueue::make_cqe(u8 opcode, u16 wqe_counter) const {
    Cqe entry{};
    set(entry, cqe::opcode, opcode);
    set(entry, cqe::qpn, number_);
    set(entry, cqe::wqe_counter, wqe_counter);
    set(entry, cqe::user_index, get(context_, IFC(sqc, user_index)));
    if (opcode < cqe::req_err)
        set(entry, cqe::timestamp, timestamp(vhca_, clock_));
    return entry;
}

void NicQueue::complete_in_error(u8 opcode, u16 wqe_counter, u8 syndrome) {
    Cqe entry = make_cqe(opcode, wqe_counter);
    set_syndrome(entry, syndrome);
    state_ = State::err;
    cq_->push(entry);
}

} // namespace sim
