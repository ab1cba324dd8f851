// SPDX-License-Identifier: GPL-2.0
// Receives: taking one from its queue, filling it and completing it. A datagram is just that.
#include "adapter/hca.h"

namespace sim {

void Responder::receive_datagram(Port& port, const Packet& packet) {
    if (!packet.is_smp() && packet.qkey != qp_[IFC(qpc, q_key)]) {
        port.settings->count_violation(port_info::q_key_violations);
    } else if (hold_receive(packet)) {
        if (packet.grh)
            scatter(0, network_header(packet));
        scatter(sizeof(Grh), packet.payload);
        complete(packet, sizeof(Grh) + packet.payload.size());
    } else if (packet.is_smp()) {
        ++port.counters[Counter::vl15_dropped];
    }
}

// One that a lost message left half filled is used again.
bool Responder::hold_receive(const Packet& packet) {
    if (!receive_)
        receive_ =
            qp_.take_receive(packet.transport == Transport::xrc ? xrc_queue(packet) : nullptr);
    if (!receive_)
        qp_.count(Q_COUNTER(out_of_buffer));
    return receive_.has_value();
}

void Responder::scatter(u64 offset, View data) {
    try {
        ScatterList{receive_->segments}.write({qp_.hca(), *receive_->pd, qp_.number()}, offset,
                                              data);
    } catch (const Violation& violation) {
        qp_.blame(violation);
        throw WorkError{syndrome_for(violation)};
    }
}

void Responder::complete(const Packet& packet, u64 size) {
    const u8 opcode = packet.operation == Operation::write ? cqe::written_with_immediate
                      : packet.immediate                   ? cqe::received_with_immediate
                      : packet.invalidate                  ? cqe::received_and_invalidated
                                                           : cqe::received;
    const Receive done = *std::exchange(receive_, std::nullopt);
    Completion entry = qp_.completion(opcode, done.index, done.user_index);
    set(entry, cqe::byte_count, size);
    set(entry, cqe::slid, packet.slid);
    set(entry, cqe::sl, packet.sl);
    set(entry, cqe::source_qp, packet.is_datagram() ? packet.source_qp : qp_[IFC(qpc, remote_qpn)]);
    set(entry, cqe::grh, packet.is_datagram() && packet.grh ? 2 : 0);
    set(entry, cqe::path_bits, packet.dlid & ((1U << qp_.hca().settings()[port_info::lmc]) - 1));
    set(entry, cqe::immediate_or_pkey,
        packet.immediate.value_or(packet.invalidate.value_or(packet.pkey)));
    if (packet.roce) {
        set(entry, cqe::roce_version, packet.roce->version);
        set(entry, cqe::has_tag, packet.roce->tag.has_value());
        set(entry, cqe::tag, packet.roce->tag.value_or(0));
    }
    set(entry, cqe::solicited, packet.solicited);
    done.cq->push(entry);
}

void Responder::complete_in_error(u8 syndrome) {
    const Receive failed = *std::exchange(receive_, std::nullopt);
    Completion entry = qp_.completion(cqe::responder_error, failed.index, failed.user_index);
    set(entry, cqe::syndrome, syndrome);
    failed.cq->push(entry);
    qp_.count(Q_COUNTER(resp_cqe_error));
    if (syndrome == cqe::flushed)
        qp_.count(Q_COUNTER(resp_cqe_flush_error));
    if (syndrome == cqe::local_length_error)
        qp_.count(Q_COUNTER(resp_local_length_error));
}

// What waits in a shared queue stays there for the other QPs.
void Responder::flush() {
    for (unsigned left = 1U << 16; left > 0; --left) {
        if (!receive_ && !qp_.has_shared_queue())
            receive_ = qp_.take_receive(nullptr);
        if (!receive_)
            return;
        complete_in_error(cqe::flushed);
    }
}

} // namespace sim
