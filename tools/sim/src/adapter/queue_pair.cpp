// SPDX-License-Identifier: GPL-2.0
#include "adapter/hca.h"

namespace sim {
namespace {

constexpr u32 no_user_index = 0xffffff;

QueuePair::Type checked_type(const Hca& hca, View context) {
    using enum QueuePair::Type;
    const auto type = static_cast<QueuePair::Type>(get(context, IFC(qpc, st)));
    require(type <= xrc || type == qp0 || type == qp1 || type == umr, rule::unmodelled_feature,
            "QPs of service type {}", static_cast<u8>(type));
    require(type != qp0 || !hca.is_ethernet(), rule::no_smi, "Ethernet has no QP0");
    require(!get(context, IFC(qpc, wq_signature)), rule::unmodelled_feature, "signed requests");
    const u64 kind = get(context, IFC(qpc, rq_type));
    require(kind <= QueuePair::shared_receive_queue || kind == QueuePair::no_receive_queue,
            rule::unmodelled_feature, "rq_type {}", kind);
    return type;
}

} // namespace

u8 syndrome_for(const Violation& violation) {
    const std::string_view name = violation.rule.name;
    return name == rule::key_access.name || name == rule::dma_range.name
               ? cqe::local_protection_error
               : cqe::local_operation_error;
}

QueuePair::QueuePair(u32 number, Hca& hca, const Command& create)
    : number_{number}, hca_{hca}, context_{owned(create.input(IFC(create_qp_in, qpc)))},
      type_{checked_type(hca, context_)},
      pd_{type_ == Type::umr ? nullptr : hca.objects->pds.at((*this)[IFC(qpc, pd)])},
      send_cq_{hca.objects->cqs.at((*this)[IFC(qpc, cqn_snd)])},
      receive_cq_{hca.objects->cqs.at((*this)[IFC(qpc, cqn_rcv)])}, queues_{number, hca, create},
      epoch_{++hca.epochs} {
    if (has_shared_queue()) {
        shared_queue_ = hca.objects->shared_queues.at((*this)[IFC(qpc, srqn_rmpn_xrqn)]);
        require(shared_queue_->is_xrc() == (type_ == Type::xrc), rule::bad_field,
                "shared queue {:#x} is of the other kind", shared_queue_->number());
    }
    if (type_ == Type::xrc)
        xrcd_ = hca.objects->xrcds.at((*this)[IFC(qpc, xrcd)]);
    if (!(*this)[IFC(qpc, no_sq)]) {
        uar_ = hca.objects->uars.at((*this)[IFC(qpc, uar_page)]);
        uar_->is_kernels |= is_kernels();
    }
}

void QueuePair::query(Command& command) const {
    copy(command.output(IFC(query_qp_out, qpc)), context_);
    command.put(IFC(query_qp_out, qpc.state), static_cast<u8>(state_));
}

void QueuePair::ring(const Uar& uar) {
    require(&uar == uar_.get(), rule::doorbell, "QP {:#x} was rung through another's UAR", number_);
    require(state_ >= State::rts, rule::doorbell, "QP {:#x} was rung before it was ready to send",
            number_);
    queues_.hear_doorbell();
    requester_.run();
}

void QueuePair::receive(Port& port, const Packet& packet) {
    if (!is_receiving() || packet.transport != transport() || type_ == Type::umr)
        return;
    if (type_ != Type::qp0 && type_ != Type::qp1 && !pkeys_match(pkey(), packet.pkey))
        port.settings->count_violation(port_info::p_key_violations, packet.count());
    else if (packet.is_response())
        requester_.receive(packet);
    else
        responder_.receive(port, packet);
}

void QueuePair::flush_receives() { responder_.flush(); }

Transport QueuePair::transport() const {
    constexpr Transport transports[] = {Transport::rc, Transport::uc, Transport::ud,
                                        Transport::xrc};
    return type_ <= Type::xrc ? transports[static_cast<u8>(type_)] : Transport::ud;
}

u64 QueuePair::max_message() const {
    return transport() == Transport::ud ? mtu() : u64{1} << (*this)[IFC(qpc, log_msg_max)];
}

MemoryKey::Authority QueuePair::authority() const {
    using enum MemoryKey::Authority;
    return type_ == Type::umr ? everything : (*this)[IFC(qpc, fre)] ? own_pd : windows;
}

u32 QueuePair::take_send_psns(u32 count) {
    const u32 first = (*this)[IFC(qpc, next_send_psn)];
    set(IFC(qpc, next_send_psn), first + count);
    return first;
}

std::optional<Receive> QueuePair::take_receive(std::shared_ptr<SharedQueue> xrc_queue) {
    const std::shared_ptr<SharedQueue> shared = xrc_queue ? std::move(xrc_queue) : shared_queue_;
    std::optional<Receive> taken;
    try {
        if (shared)
            taken = shared->take();
        else if (auto entry = queues_.take_receive())
            taken = {entry->index, std::move(entry->bytes), pd_.get()};
    } catch (const Violation& violation) {
        blame(violation);
    }
    if (!taken)
        return std::nullopt;
    if (!taken->cq) {
        taken->cq = receive_cq_.get();
        taken->user_index = (*this)[IFC(qpc, user_index)];
    }
    if (shared && taken->user_index == no_user_index)
        taken->user_index = shared->number();
    taken->queue = shared;
    hca_.observer.receive_request(number_, taken->index, taken->segments);
    return taken;
}

Completion QueuePair::completion(u8 opcode, u16 index, u32 user_index) const {
    Completion entry{};
    sim::set(entry, cqe::opcode, opcode);
    sim::set(entry, cqe::qpn, number_);
    sim::set(entry, cqe::wqe_counter, index);
    sim::set(entry, cqe::user_index, user_index == no_user_index ? 0 : user_index);
    if (opcode < cqe::requester_error)
        sim::set(entry, cqe::timestamp, hca_.clock());
    return entry;
}

void QueuePair::complete_send(u16 index, u8 opcode, u64 size, u8 syndrome) {
    constexpr std::pair<u8, Field> counted[] = {
        {cqe::flushed, Q_COUNTER(req_cqe_flush_error)},
        {cqe::remote_invalid_request, Q_COUNTER(req_remote_invalid_request)},
        {cqe::remote_access_error, Q_COUNTER(req_remote_access_errors)},
        {cqe::retries_exceeded, Q_COUNTER(req_transport_retries_exceeded)},
        {cqe::rnr_retries_exceeded, Q_COUNTER(req_rnr_retries_exceeded)}};
    Completion entry = completion(syndrome ? cqe::requester_error : cqe::requester, index,
                                  (*this)[IFC(qpc, user_index)]);
    sim::set(entry, cqe::send_opcode, opcode);
    sim::set(entry, cqe::byte_count, size);
    if (syndrome) {
        sim::set(entry, cqe::syndrome, syndrome);
        count(Q_COUNTER(req_cqe_error));
    }
    for (const auto& [each, counter] : counted)
        if (each == syndrome)
            count(counter);
    send_cq_->push(entry);
}

void QueuePair::count(Field counter, u32 amount) const {
    if (counter_)
        counter_->count(counter, amount);
}

void QueuePair::blame(const Violation& violation) const { hca_.blame(is_kernels(), violation); }

} // namespace sim
