// SPDX-License-Identifier: GPL-2.0
// Connected service: sequence numbers, messages of many packets, and answers.
#include "adapter/hca.h"

namespace sim {
namespace {

constexpr Field expected_psn = IFC(qpc, next_rcv_psn);
constexpr u64 atomic_size = 8;

} // namespace

void Responder::receive(Port& port, const Packet& packet) {
    try {
        if (packet.is_datagram()) {
            receive_datagram(port, packet);
            return;
        }
        if (qp_.state() == QueuePair::State::rtr && !std::exchange(established_, true))
            qp_.hca().raise(eqe::established, qp_.number());
        if (is_in_sequence(packet))
            execute(packet);
    } catch (const Refused& refused) {
        refuse(packet, refused.answer);
    } catch (const WorkError& error) { // of our own receive
        complete_in_error(error.syndrome);
        if (qp_.is_reliable()) {
            Packet nak = response(Operation::acknowledge, packet.psn);
            nak.answer = error.syndrome == cqe::local_length_error ? answer::invalid_request
                                                                   : answer::operation_error;
            qp_.transmit(std::move(nak));
        }
        qp_.enter(QueuePair::State::error);
    } catch (const Violation&) { // of a key that the peer named
        refuse(packet, answer::access_error);
    }
}

bool Responder::is_in_sequence(const Packet& packet) {
    if (!qp_.is_reliable() && packet.first) {
        message_.reset();
        qp_.set(expected_psn, packet.psn);
    }
    const int ahead = psn_distance(packet.psn, qp_[expected_psn]);
    if (ahead == 0) {
        refused_ = false;
    } else if (ahead < 0 && qp_.is_reliable()) {
        repeat_answer(packet);
    } else if (!refused_) {
        qp_.count(Q_COUNTER(out_of_sequence));
        throw Refused{answer::out_of_sequence};
    }
    return ahead == 0;
}

// The answer was lost. Only a read is done again.
void Responder::repeat_answer(const Packet& packet) {
    qp_.count(Q_COUNTER(duplicate_request), packet.count());
    if (packet.operation == Operation::read) {
        answer_read(packet);
    } else if (packet.is_atomic()) {
        Packet again = response(Operation::atomic_response, packet.psn);
        again.operand = last_atomic_;
        qp_.transmit(std::move(again));
    } else if (packet.wants_answer) {
        qp_.transmit(response(Operation::acknowledge, packet.psn));
    }
}

void Responder::execute(const Packet& packet) {
    const bool continues = message_ && message_->operation == packet.operation;
    if ((packet.first ? message_.has_value() : !continues) || packet.payload.size() > qp_.mtu() ||
        (!packet.last && packet.payload.size() != qp_.mtu()))
        throw Refused{answer::invalid_request};
    if (packet.operation == Operation::read) {
        answer_read(packet);
        qp_.count(Q_COUNTER(rx_read_requests));
        return;
    }
    if (packet.is_atomic())
        answer_atomic(packet);
    else
        take_message_part(packet);
    qp_.set(expected_psn, packet.psn + packet.count());
}

void Responder::take_message_part(const Packet& packet) {
    const bool is_write = packet.operation == Operation::write;
    const Region target{packet.key, packet.address, packet.length};
    if (is_write && packet.first)
        MemoryKey::check(remote_user(packet, IFC(qpc, rwe)), Right::remote_write, target);
    if ((!is_write || packet.immediate) && !hold_receive(packet))
        throw Refused{static_cast<u8>(answer::not_ready | qp_[IFC(qpc, min_rnr_nak)])};
    Message& message = packet.first ? message_.emplace(packet.operation, target, 0) : *message_;
    store(message, packet, packet.payload);
    for (const Payload& data : packet.followers)
        store(message, packet, data);
    if (packet.invalidate)
        MemoryKey::invalidate({qp_.hca(), *receive_->pd, qp_.number()}, *packet.invalidate);
    if (packet.last && is_write)
        qp_.count(Q_COUNTER(rx_write_requests));
    if (packet.last && (!is_write || packet.immediate))
        complete(packet, message.size);
    if (packet.last)
        message_.reset();
    if (packet.wants_answer)
        qp_.transmit(response(Operation::acknowledge, packet.psn));
}

void Responder::store(Message& message, const Packet& packet, View data) {
    const u64 offset = std::exchange(message.size, message.size + data.size());
    if (packet.operation != Operation::write) {
        scatter(offset, data);
    } else if (packet.last ? message.size != message.target.size
                           : message.size > message.target.size) {
        throw Refused{answer::invalid_request};
    } else {
        write_region(remote_user(packet, IFC(qpc, rwe)), Right::remote_write,
                     {message.target.key, message.target.address + offset, data.size()}, data);
    }
}

void Responder::answer_read(const Packet& packet) {
    const KeyUser user = remote_user(packet, IFC(qpc, rre));
    MemoryKey::check(user, Right::remote_read, {packet.key, packet.address, packet.length});
    const u32 packets = packets_in(packet.length, qp_.mtu());
    for (u32 number = 0; number < packets; ++number) {
        const u64 offset = u64{number} * qp_.mtu();
        Packet part = response(Operation::read_response, packet.psn + number);
        part.first = number == 0;
        part.last = number + 1 == packets;
        part.payload = read_region(user, Right::remote_read,
                                   {packet.key, packet.address + offset,
                                    std::min<u64>(qp_.mtu(), packet.length - offset)});
        qp_.transmit(std::move(part));
    }
    if (psn_distance(packet.psn + packets, qp_[expected_psn]) > 0)
        qp_.set(expected_psn, packet.psn + packets);
}

// Atomic among the adapters, which take turns, but not against the guest's processors.
void Responder::answer_atomic(const Packet& packet) {
    const KeyUser user = remote_user(packet, IFC(qpc, rae));
    if (packet.address % atomic_size != 0)
        throw Refused{answer::invalid_request};
    const Region target{packet.key, packet.address, atomic_size};
    last_atomic_ = qp_.hca().atomic_value(read_region(user, Right::atomic, target));
    const bool adds = packet.operation == Operation::fetch_add;
    if (adds || last_atomic_ == packet.compare)
        write_region(user, Right::atomic, target,
                     qp_.hca().atomic_bytes(packet.operand + (adds ? last_atomic_ : 0)));
    qp_.count(Q_COUNTER(rx_atomic_requests));
    Packet reply = response(Operation::atomic_response, packet.psn);
    reply.operand = last_atomic_;
    qp_.transmit(std::move(reply));
}

// Unreliable service just drops the rest of the message.
void Responder::refuse(const Packet& packet, u8 answer) {
    refused_ = true;
    if (!qp_.is_reliable())
        return;
    const bool is_fatal = answer > answer::out_of_sequence;
    Packet nak = response(Operation::acknowledge, is_fatal ? packet.psn : qp_[expected_psn]);
    nak.answer = answer;
    qp_.transmit(std::move(nak));
    if (!is_fatal)
        return;
    const bool denied = answer == answer::access_error;
    qp_.count(denied ? Q_COUNTER(resp_remote_access_errors)
                     : Q_COUNTER(resp_remote_invalid_request));
    qp_.hca().raise(denied ? eqe::access_error : eqe::invalid_request, qp_.number());
    qp_.enter(QueuePair::State::error);
}

Packet Responder::response(Operation operation, u32 psn) const {
    Packet packet = qp_.packet_to_peer();
    packet.operation = operation;
    packet.psn = psn & 0xffffff;
    return packet;
}

std::shared_ptr<SharedQueue> Responder::xrc_queue(const Packet& packet) const {
    const auto& queues = qp_.hca().objects->shared_queues;
    const SharedQueue* queue = queues.find(packet.shared_queue);
    if (!queue || !queue->is_xrc() || queue->xrcd() != qp_.xrcd())
        throw Refused{answer::invalid_request};
    return queues.at(packet.shared_queue);
}

// Under XRC, keys are checked against the PD of the queue that the request names.
KeyUser Responder::remote_user(const Packet& packet, Field enabled) const {
    if (!qp_[enabled])
        throw Refused{answer::invalid_request};
    if (packet.transport == Transport::xrc)
        return {qp_.hca(), xrc_queue(packet)->pd(), qp_.number()};
    return qp_.key_user();
}

void Responder::forget() {
    message_.reset();
    receive_.reset();
    refused_ = established_ = false;
}

} // namespace sim
