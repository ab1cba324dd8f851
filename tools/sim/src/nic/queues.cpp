// SPDX-License-Identifier: GPL-2.0
#include "adapter/hca.h"

namespace sim {
namespace {

// A window that is bound to a QP is not open to a queue that has the same number.
constexpr u32 no_qp = 0;
constexpr Field context_in{IFC(create_sq_in, ctx).offset, IFC(create_sq_in, ctx).bits};
constexpr Field queue_and_pages{IFC(create_sq_in, ctx.wq).offset, 0};
static_assert(IFC(create_rq_in, ctx.wq).offset == queue_and_pages.offset &&
              IFC(rqc, cqn).offset == IFC(sqc, cqn).offset &&
              IFC(rqc, state).offset == IFC(sqc, state).offset &&
              IFC(modify_rq_in, rq_state).offset == IFC(modify_sq_in, sq_state).offset);

} // namespace

Tis::Tis(u32, Hca& hca, const Command& create)
    : domain{hca.objects->domains.at(create.get(IFC(create_tis_in, ctx.transport_domain)))},
      keeps_own_port(create.get(IFC(create_tis_in, ctx.strict_lag_tx_port_affinity))),
      affinity(hca.within(create.get(IFC(create_tis_in, ctx.lag_tx_port_affinity)),
                          IFC(cmd_hca_cap, num_lag_ports), "lag_tx_port_affinity")) {}

FrameQueue::FrameQueue(u32 number, Hca& hca, const Command& create, bool is_send)
    : number_{number}, hca_{hca}, context_{owned(create.input(context_in))},
      cq_{hca.objects->cqs.at(get(context_, IFC(sqc, cqn)))},
      queues_{number, hca, create.input_from(queue_and_pages), is_send} {
    require(get(context_, IFC(sqc, state)) == 0, rule::qp_transition, "a queue starts in RST");
    if (const u64 pd = get(context_, IFC(sqc, wq.pd)))
        pd_ = hca.objects->pds.at(pd);
}

KeyUser FrameQueue::key_user() const {
    require(pd_ != nullptr, rule::key_access, "queue {:#x} has no PD", number_);
    return {hca_, *pd_, no_qp};
}

void FrameQueue::query(Command& command) const {
    copy(command.output(IFC(query_sq_out, sq_context)), context_);
    command.put(IFC(query_sq_out, sq_context.state), static_cast<u8>(state_));
}

void FrameQueue::change_state(const Command& modify, bool is_programs_choice) {
    const auto from = static_cast<State>(modify.get(IFC(modify_sq_in, sq_state))),
               to = static_cast<State>(modify.get(IFC(modify_sq_in, ctx.state)));
    // A failed request changes the state unknown to the driver.
    const bool failed_unseen = state_ == State::error && from == State::ready;
    const bool is_valid = (from == state_ || failed_unseen) &&
                          (to <= State::ready || to == State::error) &&
                          (from != State::error || to != State::ready);
    if ((failed_unseen && to == State::ready) || (!is_valid && is_programs_choice))
        throw Refusal{Status::bad_qp_state};
    require(is_valid, rule::qp_transition,
            "queue {:#x} is in state {}, and cannot go from {} to {}", number_,
            static_cast<u8>(state_), static_cast<u8>(from), static_cast<u8>(to));
    if (to == State::reset)
        queues_.reset();
    state_ = to;
}

Completion FrameQueue::completion(u8 opcode, u16 index) const {
    Completion entry{};
    set(entry, cqe::opcode, opcode);
    set(entry, cqe::qpn, number_);
    set(entry, cqe::wqe_counter, index);
    set(entry, cqe::user_index, get(context_, IFC(sqc, user_index)));
    if (opcode < cqe::requester_error)
        set(entry, cqe::timestamp, hca_.clock());
    return entry;
}

void FrameQueue::complete_in_error(u8 opcode, u16 index, u8 syndrome) {
    Completion entry = completion(opcode, index);
    set(entry, cqe::syndrome, syndrome);
    state_ = State::error;
    cq_->push(entry);
}

} // namespace sim
