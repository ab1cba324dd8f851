// SPDX-License-Identifier: GPL-2.0
#include "adapter/hca.h"

namespace sim {
namespace {

using namespace std::chrono_literals;
using State = QueuePair::State;

constexpr u32 burst = 64; // packets in flight, which bounds the emulator's memory
constexpr unsigned endless_rnr_retries = 7;
constexpr std::size_t atomic_size = 8;

// From 10 us for 1 to 491 ms for 31, about doubling every second step. 0 is the longest.
Timers::Duration rnr_delay(unsigned code) {
    const unsigned step = code ? code : 32;
    return step == 1 ? 10us : (step % 2 ? 15us : 10us) * (1U << step / 2);
}

} // namespace

// The QP may be reset or destroyed before the step is due.
std::function<void()> Requester::later(Step step) {
    return [&hca = qp_.hca(), number = qp_.number(), epoch = qp_.epoch(), step] {
        QueuePair* qp = hca.objects->qps.find(number);
        if (!qp || qp->epoch() != epoch)
            return;
        qp->requester().attempt([&] { (qp->requester().*step)(); });
        qp->requester().run();
    };
}

template <typename Action> void Requester::attempt(Action action) {
    try {
        action();
    } catch (const WorkError& error) {
        fail(error.syndrome);
    } catch (const Violation& violation) {
        qp_.blame(violation);
        const u8 syndrome = syndrome_for(violation);
        fail(work_ && work_->opcode == wqe::umr && syndrome == cqe::local_protection_error
                 ? cqe::bind_error
                 : syndrome);
    }
}

void Requester::run() {
    for (bool more = true; more && !work_ && qp_.state() >= State::rts;) {
        more = false;
        attempt([&] {
            const auto entry = qp_.queues().take_send();
            if (!(more = entry.has_value()))
                return;
            work_ = {entry->index, static_cast<u8>(get(entry->bytes, wqe::opcode))};
            qp_.hca().observer.send_request(qp_.number(), qp_.transport(), entry->index,
                                            entry->bytes);
            if (qp_.state() == State::rts)
                start(entry->bytes);
            else
                fail(cqe::flushed);
        });
    }
}

void Requester::start(View entry) {
    require(get(entry, wqe::index) == work_->index && get(entry, wqe::qpn) == qp_.number(),
            rule::work_request, "request {} of QP {:#x} calls itself {} of {:#x}", work_->index,
            qp_.number(), get(entry, wqe::index), get(entry, wqe::qpn));
    const SendRequest& request = work_->request.emplace(entry, qp_.transport());
    if (!request.goes_on_the_wire()) {
        if (request.opcode == wqe::umr)
            MemoryKey::update(qp_.key_user(), qp_.authority(), request.immediate, request.body);
        complete();
        return;
    }
    require(qp_.type() != QueuePair::Type::umr, rule::work_request, "a UMR QP cannot send");
    const ScatterList& data = work_->data = ScatterList{request.body};
    const bool is_atomic = request.operation > Operation::read;
    if (data.size() > qp_.max_message() || (is_atomic && data.size() < atomic_size))
        throw WorkError{cqe::local_length_error};
    data.check(qp_.key_user(), request.fetches() ? Right::local_write : Right::local_read);
    work_->packets = is_atomic ? 1 : packets_in(data.size(), qp_.mtu());
    work_->first_psn = qp_.take_send_psns(work_->packets);
    send_burst();
}

Packet Requester::common_headers() const {
    const SendRequest& request = *work_->request;
    Packet packet = request.address_vector.empty() ? qp_.packet_to_peer()
                                                   : qp_.datagram_to(request.address_vector);
    packet.operation = request.operation;
    packet.shared_queue = request.shared_queue;
    packet.key = request.remote_key;
    packet.operand = request.operand;
    packet.compare = request.compare;
    return packet;
}

void Requester::fill(Packet& packet, u32 number) const {
    const SendRequest& request = *work_->request;
    const u64 offset = u64{number} * qp_.mtu(), left = work_->data.size() - offset;
    packet.psn = (work_->first_psn + number) & 0xffffff;
    packet.address = request.remote_address + offset;
    packet.length = request.fetches() ? std::min<u64>(left, burst * qp_.mtu()) : left;
    if (request.fetches())
        return;
    packet.first = number == 0;
    packet.last = number + 1 == work_->packets;
    packet.payload = work_->data.read(qp_.key_user(), offset, std::min<u64>(left, qp_.mtu()));
    if (!qp_.is_reliable()) // it completes before it arrives, and its buffer may then be reused
        packet.payload.own();
    packet.solicited = packet.last && request.solicited;
    if (packet.last &&
        (request.opcode == wqe::send_with_immediate || request.opcode == wqe::write_with_immediate))
        packet.immediate = request.immediate;
    if (packet.last && request.opcode == wqe::send_and_invalidate)
        packet.invalidate = request.immediate;
}

std::vector<Payload> Requester::full_payloads(u32 first, u32 end) const {
    std::vector<Payload> payloads;
    payloads.reserve(end - first);
    for (u32 number = first; number < end; ++number)
        payloads.push_back(work_->data.read(qp_.key_user(), u64{number} * qp_.mtu(), qp_.mtu()));
    return payloads;
}

void Requester::send_burst() {
    Work& work = *work_;
    work.sent = std::min(work.packets, work.acknowledged + burst);
    const u32 end = work.request->fetches() ? work.acknowledged + 1 : work.sent;
    const Packet headers = common_headers();
    for (u32 number = work.acknowledged; number < end;) {
        Packet next = headers;
        fill(next, number);
        // The burst's last packet travels alone, since it asks for the answer.
        next.wants_answer = qp_.is_reliable() && number + 1 == end;
        if (qp_.is_reliable() && !next.first && !next.wants_answer && !next.roce)
            next.followers = full_payloads(number + 1, end - 1);
        number += next.count();
        qp_.transmit(std::move(next));
    }
    if (!qp_.is_reliable())
        work.acknowledged = work.sent;
    if (work.acknowledged == work.packets)
        complete();
    else
        qp_.hca().fabric.after_delivery(later(&Requester::after_burst));
}

// The fabric has no latency: by now, every answer that will ever come has come.
void Requester::after_burst() {
    Timers& timers = qp_.hca().fabric.timers();
    if (work_->acknowledged == work_->packets)
        complete();
    else if (work_->acknowledged == work_->sent)
        send_burst();
    else if (const auto pause = std::exchange(work_->pause, std::nullopt))
        timers.after(*pause, later(&Requester::send_burst));
    else if (const u64 exponent = qp_[IFC(qpc, primary_address_path.ack_timeout)])
        timers.after(4096ns * (u64{1} << std::max(exponent, qp_.hca().capability(IFC(
                                                                cmd_hca_cap, local_ca_ack_delay)))),
                     later(&Requester::retry));
}

void Requester::retry() {
    qp_.count(Q_COUNTER(local_ack_timeout_err));
    if (work_->timeouts++ == qp_[IFC(qpc, retry_count)])
        throw WorkError{cqe::retries_exceeded};
    send_burst();
}

void Requester::receive(const Packet& response) {
    if (!work_)
        return;
    const int number = psn_distance(response.psn, work_->first_psn + work_->acknowledged);
    if (number < 0 || work_->acknowledged + number >= work_->sent)
        return;
    attempt([&] {
        if (response.operation != Operation::acknowledge) {
            if (number == 0)
                take_data(response);
            return;
        }
        const bool accepted = response.answer == answer::accepted;
        if (const u32 taken = work_->request->fetches() ? 0 : number + accepted) {
            work_->acknowledged += taken;
            work_->timeouts = work_->refusals = 0;
        }
        if (!accepted)
            take_refusal(response.answer);
    });
}

void Requester::take_data(const Packet& response) {
    const Operation asked = work_->request->operation;
    if (asked < Operation::read ||
        (asked == Operation::read) != (response.operation == Operation::read_response))
        throw WorkError{cqe::bad_response};
    if (asked == Operation::read)
        work_->data.write(qp_.key_user(), u64{work_->acknowledged} * qp_.mtu(), response.payload);
    else
        work_->data.write(qp_.key_user(), 0, qp_.hca().atomic_bytes(response.operand));
    ++work_->acknowledged;
    work_->timeouts = 0;
}

void Requester::take_refusal(u8 answer) {
    if ((answer & ~answer::timer_bits) == answer::not_ready) {
        qp_.count(Q_COUNTER(rnr_nak_retry_err));
        const u64 allowed = qp_[IFC(qpc, rnr_retry)];
        if (allowed != endless_rnr_retries && work_->refusals++ == allowed)
            throw WorkError{cqe::rnr_retries_exceeded};
        work_->pause = rnr_delay(answer & answer::timer_bits);
    } else if (answer == answer::out_of_sequence) {
        qp_.count(Q_COUNTER(packet_seq_err));
    } else {
        throw WorkError{answer == answer::invalid_request ? cqe::remote_invalid_request
                        : answer == answer::access_error  ? cqe::remote_access_error
                                                          : cqe::remote_operation_error};
    }
}

void Requester::complete() {
    const Work done = *std::exchange(work_, std::nullopt);
    if (done.request->signaled)
        qp_.complete_send(done.index, done.opcode, done.request->fetches() ? done.data.size() : 0,
                          0);
}

void Requester::fail(u8 syndrome) {
    const auto failed = std::exchange(work_, std::nullopt);
    if (failed)
        qp_.complete_send(failed->index, failed->opcode, 0, syndrome);
    if (qp_.state() != State::rts)
        return;
    if (!failed)
        qp_.hca().raise(eqe::qp_fatal, qp_.number());
    qp_.enter(qp_.is_reliable() || !failed ? State::error : State::send_error);
}

void Requester::flush() {
    if (work_)
        fail(cqe::flushed);
    attempt([&] { qp_.queues().hear_doorbell(); });
    run();
}

void Requester::forget() { work_.reset(); }

} // namespace sim
