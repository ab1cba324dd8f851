// SPDX-License-Identifier: GPL-2.0
// The connected services: PSNs, messages of many packets, ACKs and NAKs.
#include "qp/objects.h"

namespace sim {
void Responder::receive(Port& port, const Packet& packet) {
    try {
        if (packet.is_datagram()) {
            receive_datagram(port, packet);
            return;
        }
        if (packet.transport == Transport::dc)
            connect(packet);
        else if (qp_.state() == Qp::State::rtr && !std::exchange(sent_comm_est_, true))
            qp_.raise(eqe::comm_est);
        if (is_in_sequence(packet))
            execute(packet);
    } catch (const Nak& nak) {
        send_nak(packet, nak.syndrome);
    } catch (const WqeError& error) { // our own receive WQE is at fault
        fail_recv_wqe(packet, error.syndrome,
                      error.syndrome == cqe::local_length_err ? aeth::nak_invalid_request
                                                              : aeth::nak_remote_operation);
    } catch (const PageFault& fault) {
        await_pages(packet, fault);
    } catch (const Violation&) { // the peer's rkey is at fault, so our driver broke no rule
        deny_access(packet);
    }
}

// An initiator's next request ends its last one, however far that had come.
void Responder::connect(const Packet& packet) {
    if (connection_ && connection_->number == packet.dc.connection)
        return;
    connection_ = {packet.dc.connection, packet.dc.first_psn, qp_.reply_to(packet)};
    message_.reset();
    sent_nak_ = false;
}

u32 Responder::expected_psn() const {
    return connection_ ? connection_->expected_psn : qp_[IFC(qpc, next_rcv_psn)];
}

void Responder::expect_psn(u32 psn) {
    if (connection_)
        connection_->expected_psn = psn & psn_mask;
    else
        qp_.set(IFC(qpc, next_rcv_psn), psn);
}

// The peer is told to try again, as if no receive were posted, until the driver has answered.
void Responder::await_pages(const Packet& packet, const PageFault& fault) {
    PageFaults& faults = qp_.objects().queue.page_faults;
    const Fault latest = fault_ ? *fault_ : Fault::none;
    if (latest == Fault::unresolved || !faults.are_taken() || !qp_.is_reliable()) {
        fault_.reset();
        if (packet.operation == Operation::send)
            fail_recv_wqe(packet, cqe::local_prot_err, aeth::nak_remote_operation);
        else
            deny_access(packet);
        return;
    }
    if (latest == Fault::none) {
        fault_ = std::make_shared<Fault>(Fault::pending);
        faults.raise(fault, [state = fault_](bool is_resolved) {
            *state = is_resolved ? Fault::none : Fault::unresolved;
        });
    }
    send_nak(packet, aeth::rnr_nak | qp_[IFC(qpc, min_rnr_nak)]);
}

// A DCT goes on serving its other initiators, and this one's next request.
void Responder::give_up(std::optional<u8> event_type) {
    sent_nak_ = true;
    if (connection_)
        return;
    if (event_type)
        qp_.raise(*event_type);
    qp_.enter(Qp::State::err);
}

// Immediate data takes a receive WQE, which then reports the error in the place of an event.
void Responder::deny_access(const Packet& packet) {
    if (!qp_.is_reliable() || packet.operation != Operation::rdma_write || !packet.imm_data ||
        !hold_recv_wqe(packet)) {
        send_nak(packet, aeth::nak_remote_access);
        return;
    }
    qp_.count(Q_COUNTER(resp_remote_access_errors));
    fail_recv_wqe(packet, cqe::local_access_err, aeth::nak_remote_access);
}

void Responder::fail_recv_wqe(const Packet& packet, u8 cqe_syndrome, u8 nak_syndrome) {
    complete_in_error(cqe_syndrome);
    if (qp_.is_reliable()) {
        Packet nak = response(Operation::acknowledge, packet.psn);
        nak.syndrome = nak_syndrome;
        qp_.transmit(std::move(nak));
    }
    give_up();
}

bool Responder::is_in_sequence(const Packet& packet) {
    if (!qp_.is_reliable() && packet.first) {
        message_.reset();
        expect_psn(packet.psn);
    }
    const int ahead = psn_distance(packet.psn, expected_psn());
    if (ahead == 0) {
        sent_nak_ = false;
    } else if (ahead < 0 && qp_.is_reliable()) {
        answer_duplicate(packet);
    } else if (!sent_nak_) {
        qp_.count(Q_COUNTER(out_of_sequence));
        throw Nak{aeth::nak_psn_sequence};
    }
    return ahead == 0;
}

// A duplicate means that our response was lost. Only a read is safe to execute a second time.
void Responder::answer_duplicate(const Packet& packet) {
    qp_.count(Q_COUNTER(duplicate_request), packet.count());
    if (packet.operation == Operation::rdma_read) {
        execute_read(packet);
    } else if (packet.is_atomic()) {
        Packet again = response(Operation::atomic_acknowledge, packet.psn);
        again.atomic_data = last_atomic_result_;
        qp_.transmit(std::move(again));
    } else if (packet.ack_req) {
        qp_.transmit(response(Operation::acknowledge, packet.psn));
    }
}

void Responder::execute(const Packet& packet) {
    const bool continues = message_ && message_->operation == packet.operation;
    if ((packet.first ? message_.has_value() : !continues) || packet.payload.size() > qp_.mtu() ||
        (!packet.last && packet.payload.size() != qp_.mtu()))
        throw Nak{aeth::nak_invalid_request};
    if (packet.operation == Operation::rdma_read) {
        execute_read(packet);
        qp_.count(Q_COUNTER(rx_read_requests));
        return;
    }
    if (packet.is_atomic())
        execute_atomic(packet);
    else
        execute_send_or_write(packet);
    expect_psn(packet.psn + packet.count());
}

void Responder::execute_send_or_write(const Packet& packet) {
    const bool is_write = packet.operation == Operation::rdma_write;
    const MkeyRange target{packet.rkey, packet.va, packet.dma_length};
    if (is_write && packet.first)
        Mkey::check(rkey_user(packet, IFC(qpc, rwe)), MkeyAccess::remote_write, target);
    if ((!is_write || packet.imm_data) && !hold_recv_wqe(packet))
        throw Nak{static_cast<u8>(aeth::rnr_nak | qp_[IFC(qpc, min_rnr_nak)])};
    // After a page fault the packet comes again, so it counts only once all its data is stored.
    Message message = packet.first ? Message{packet.operation, target, 0} : *message_;
    store(message, packet, {&packet.payload, 1});
    if (!packet.followers.empty())
        store(message, packet, packet.followers);
    message_ = message;
    if (packet.invalidate_rkey)
        Mkey::invalidate(qp_.mkey_user(*recv_wqe_->pd), *packet.invalidate_rkey);
    if (packet.last && is_write)
        qp_.count(Q_COUNTER(rx_write_requests));
    if (packet.last && (!is_write || packet.imm_data))
        complete(packet, message.size);
    if (packet.last)
        message_.reset();
    if (packet.ack_req)
        qp_.transmit(response(Operation::acknowledge, packet.psn));
}

void Responder::store(Message& message, const Packet& packet, std::span<const Payload> pieces) {
    const u64 size = size_of(pieces);
    u64 offset = std::exchange(message.size, message.size + size);
    const MkeyRange& target = message.write_target;
    if (packet.operation != Operation::rdma_write) {
        if (!goes_to_cqe(packet))
            for (const Payload& piece : pieces)
                scatter(std::exchange(offset, offset + piece.size()), piece);
        return;
    }
    if (packet.last ? message.size != target.length : message.size > target.length)
        throw Nak{aeth::nak_invalid_request};
    write_range(rkey_user(packet, IFC(qpc, rwe)), MkeyAccess::remote_write,
                {target.mkey, target.iova + offset, size}, pieces);
}

void Responder::execute_read(const Packet& packet) {
    const MkeyUser user = rkey_user(packet, IFC(qpc, rre));
    Mkey::check(user, MkeyAccess::remote_read, {packet.rkey, packet.va, packet.dma_length});
    const u32 packets = packets_in(packet.dma_length, qp_.mtu());
    // A page fault must come before the first response.
    std::vector<Packet> parts;
    parts.reserve(packets);
    for (u32 number = 0; number < packets; ++number) {
        const u64 offset = u64{number} * qp_.mtu();
        Packet& part =
            parts.emplace_back(response(Operation::rdma_read_response, packet.psn + number));
        part.first = number == 0;
        part.last = number + 1 == packets;
        part.payload = read_range(user, MkeyAccess::remote_read,
                                  {packet.rkey, packet.va + offset,
                                   std::min<u64>(qp_.mtu(), packet.dma_length - offset)});
    }
    for (Packet& part : parts)
        qp_.transmit(std::move(part));
    // A duplicate must not move the expected PSN backwards.
    if (psn_distance(packet.psn + packets, expected_psn()) > 0)
        expect_psn(packet.psn + packets);
}

// This is atomic among the adapters, which take turns, but not against the guest's processors.
void Responder::execute_atomic(const Packet& packet) {
    const MkeyUser user = rkey_user(packet, IFC(qpc, rae));
    if (packet.va % atomic_size != 0)
        throw Nak{aeth::nak_invalid_request};
    const MkeyRange target{packet.rkey, packet.va, atomic_size};
    const u64 original = last_atomic_result_ =
        qp_.vhca().atomic_value(read_range(user, MkeyAccess::remote_atomic, target));
    const bool adds = packet.operation == Operation::fetch_add;
    if (adds || original == packet.compare)
        write_range(user, MkeyAccess::remote_atomic, target,
                    qp_.vhca().atomic_bytes(packet.atomic_data + (adds ? original : 0)));
    qp_.count(Q_COUNTER(rx_atomic_requests));
    Packet reply = response(Operation::atomic_acknowledge, packet.psn);
    reply.atomic_data = original;
    qp_.transmit(std::move(reply));
}

// An unreliable service sends no NAK, and only drops the rest of the message.
void Responder::send_nak(const Packet& packet, u8 syndrome) {
    sent_nak_ = true;
    if (!qp_.is_reliable())
        return;
    const bool is_fatal = syndrome > aeth::nak_psn_sequence;
    Packet nak = response(Operation::acknowledge, is_fatal ? packet.psn : expected_psn());
    nak.syndrome = syndrome;
    qp_.transmit(std::move(nak));
    if (!is_fatal)
        return;
    const bool denied = syndrome == aeth::nak_remote_access;
    qp_.count(denied ? Q_COUNTER(resp_remote_access_errors)
                     : Q_COUNTER(resp_remote_invalid_request));
    give_up(denied ? eqe::wq_access_error : eqe::wq_inval_req_error);
}

Packet Responder::response(Operation operation, u32 psn) const {
    Packet packet = connection_ ? connection_->reply : qp_.packet_to_peer();
    packet.operation = operation;
    packet.psn = psn & psn_mask;
    return packet;
}

std::shared_ptr<Srq> Responder::xrc_srq(const Packet& packet) const {
    const auto& srqs = qp_.objects().queue.srqs;
    const Srq* srq = srqs.find(packet.xrc_srqn);
    if (!srq || !srq->is_xrc() || srq->xrcd() != qp_.xrcd())
        throw Nak{aeth::nak_invalid_request};
    return srqs.at(packet.xrc_srqn);
}

// Under XRC, an rkey is checked against the PD of the SRQ that the request names.
MkeyUser Responder::rkey_user(const Packet& packet, Field access_flag) const {
    if (!qp_[access_flag])
        throw Nak{aeth::nak_invalid_request};
    if (packet.transport == Transport::xrc)
        return qp_.mkey_user(xrc_srq(packet)->pd());
    return qp_.mkey_user();
}

void Responder::reset() {
    message_.reset();
    recv_wqe_.reset();
    fault_.reset();
    sent_nak_ = sent_comm_est_ = false;
}

} // namespace sim
