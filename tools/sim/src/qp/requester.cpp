// SPDX-License-Identifier: GPL-2.0
#include "qp/objects.h"

namespace sim {
namespace {

using namespace std::chrono_literals;

constexpr u32 burst = 64; // the packets in flight, which bounds the emulator's memory
constexpr unsigned infinite_rnr_retry = 7;
constexpr Timers::Duration ack_timeout_unit = 4096ns;

// The RNR timer goes from 10 us for 1 to 491 ms for 31, and about doubles every second step.
// The code 0 is the longest, one step beyond 31.
Timers::Duration rnr_delay(unsigned code) {
    const unsigned step = code ? code : 32;
    return step == 1 ? 10us : (step % 2 ? 15us : 10us) * (1U << step / 2);
}

} // namespace

// The QP may be reset or destroyed before the step is due, so the step looks it up again.
std::function<void()> Requester::later(Step step) {
    return [&objects = qp_.objects(), qpn = qp_.number(), epoch = qp_.epoch(), step] {
        Qp* qp = objects.qps.find(qpn);
        if (!qp || qp->epoch() != epoch)
            return;
        qp->requester().attempt([&] { (qp->requester().*step)(); });
        qp->requester().run();
    };
}

template <typename Action> void Requester::attempt(Action action) {
    try {
        action();
    } catch (const WqeError& error) {
        fail(error.syndrome);
    } catch (const PageFault& fault) {
        await_pages(fault);
    } catch (const Violation& violation) {
        fail_for(violation);
    }
}

void Requester::fail_for(const Violation& violation) {
    qp_.blame(violation);
    const u8 syndrome = syndrome_for(violation);
    fail(request_ && request_->opcode == wqe::umr && syndrome == cqe::local_prot_err
             ? cqe::mw_bind_err
             : syndrome);
}

// The request stays under way meanwhile, so those behind it wait too.
void Requester::await_pages(const PageFault& fault) {
    QueueObjects& queue = qp_.objects().queue;
    if (!queue.page_faults.are_taken() || qp_.transport() == Transport::uc) {
        fail_for(fault);
        return;
    }
    queue.page_faults.raise(fault, [&queue, go_on = later(&Requester::resume),
                                    give_up = later(&Requester::lack_pages)](bool is_resolved) {
        queue.backlog.add(is_resolved ? go_on : give_up);
    });
}

void Requester::resume() { request_->packets == 0 ? start() : send_burst(); }

void Requester::lack_pages() { fail(cqe::local_prot_err); }

void Requester::schedule() { qp_.objects().queue.backlog.add(later(&Requester::run)); }

void Requester::run() {
    if (qp_.state() == Qp::State::sqd)
        return;
    for (bool more = true; more && !request_ && qp_.state() >= Qp::State::rts;) {
        more = false;
        attempt([&] {
            if (fetched_.empty()) {
                request_ = fetch();
            } else {
                request_ = std::move(fetched_.front());
                fetched_.pop_front();
            }
            if (!(more = request_.has_value()))
                return;
            if (qp_.state() == Qp::State::rts)
                start();
            else
                fail(cqe::wr_flush_err);
        });
    }
}

std::optional<Requester::Request> Requester::fetch() {
    auto next = qp_.work_queues().fetch_send_wqe();
    if (!next)
        return std::nullopt;
    qp_.vhca().observer.send_wqe(qp_.number(), qp_.transport(), next->index, next->bytes);
    const u8 opcode = get(next->bytes, wqe::opcode);
    return Request{next->index, opcode, std::move(next->bytes)};
}

// A request that is refused here stays unparsed.
void Requester::parse(Request& request) const {
    if (request.wqe)
        return;
    const View bytes = request.bytes;
    require(get(bytes, wqe::index) == request.index && get(bytes, wqe::qpn) == qp_.number(),
            rule::work_request, "request {} of QP {:#x} calls itself {} of {:#x}", request.index,
            qp_.number(), get(bytes, wqe::index), get(bytes, wqe::qpn));
    require(!qp_.work_queues().is_signed() ||
                std::ranges::fold_left(bytes, 0, std::bit_xor{}) == 0xff,
            rule::work_request, "request {} has a wrong signature", request.index);
    SendWqe wqe{bytes, qp_.transport()};
    if (wqe.goes_on_the_wire()) {
        require(qp_.type() != Qp::Type::reg_umr, rule::work_request, "a UMR QP cannot send");
        REQUIRE_CAPABILITY(qp_.vhca(), wqe.is_atomic(), atomic);
        const u64 size = (request.sg_list = SgList{wqe.rest}).size();
        if (size > qp_.max_msg_size() || (wqe.is_atomic() && size < atomic_size))
            throw WqeError{cqe::local_length_err};
    }
    request.wqe = std::move(wqe);
}

void Requester::run_umr(const SendWqe& wqe) const {
    Mkey::umr(qp_.mkey_user(), qp_.umr_scope(), wqe.imm, wqe.rest);
}

void Requester::start() {
    Request& request = *request_;
    if (request.failure)
        std::rethrow_exception(request.failure);
    parse(request);
    const SendWqe& wqe = *request.wqe;
    const bool is_umr_to_run = wqe.opcode == wqe::umr && !request.has_overtaken;
    if (is_umr_to_run || wqe.is_rd_atomic())
        let_others_overtake();
    if (is_umr_to_run)
        run_umr(wqe);
    if (!wqe.goes_on_the_wire()) {
        complete();
        return;
    }
    // The key of a read or an atomic is not needed, and so not checked, before the response comes.
    if (!wqe.is_rd_atomic())
        request.sg_list.check(qp_.mkey_user(), MkeyAccess::local_read);
    request.packets = wqe.is_atomic() ? 1 : packets_in(request.sg_list.size(), qp_.mtu());
    request.dc_connection = ++qp_.vhca().last_epoch;
    request.first_psn = qp_.take_send_psns(request.packets);
    send_burst();
}

Packet Requester::common_headers() const {
    const SendWqe& wqe = *request_->wqe;
    Packet packet = wqe.av.empty() ? qp_.packet_to_peer() : qp_.packet_to(wqe.av);
    packet.operation = wqe.operation;
    packet.xrc_srqn = wqe.xrc_srqn;
    packet.dc.connection = request_->dc_connection;
    packet.dc.first_psn = request_->first_psn;
    packet.rkey = wqe.rkey;
    packet.atomic_data = wqe.swap_add;
    packet.compare = wqe.compare;
    return packet;
}

void Requester::fill(Packet& packet, u32 number) const {
    const SendWqe& wqe = *request_->wqe;
    const u64 offset = u64{number} * qp_.mtu(), left = request_->sg_list.size() - offset;
    packet.psn = (request_->first_psn + number) & psn_mask;
    packet.va = wqe.raddr + offset;
    packet.dma_length = wqe.is_rd_atomic() ? std::min<u64>(left, burst * qp_.mtu()) : left;
    if (wqe.is_rd_atomic())
        return;
    packet.first = number == 0;
    packet.last = number + 1 == request_->packets;
    packet.payload =
        request_->sg_list.read(qp_.mkey_user(), offset, std::min<u64>(left, qp_.mtu()));
    // An unreliable send completes before it arrives, and the guest may then reuse its buffer.
    if (!qp_.is_reliable())
        packet.payload.own();
    packet.solicited = packet.last && wqe.solicited;
    if (packet.last && (wqe.opcode == wqe::send_imm || wqe.opcode == wqe::rdma_write_imm))
        packet.imm_data = wqe.imm;
    if (packet.last && wqe.opcode == wqe::send_inval)
        packet.invalidate_rkey = wqe.imm;
}

void Requester::send_burst() {
    Request& request = *request_;
    // A burst goes whole or not at all. Its responses come before the guest can take a page away.
    if (qp_.objects().queue.page_faults.are_taken()) {
        const u64 offset = u64{request.acked} * qp_.mtu();
        request.sg_list.require_pages(
            qp_.mkey_user(),
            request.wqe->is_rd_atomic() ? MkeyAccess::local_write : MkeyAccess::local_read, offset,
            std::min<u64>(request.sg_list.size() - offset, burst * qp_.mtu()));
    }
    request.sent = std::min(request.packets, request.acked + burst);
    // One read request asks for a whole burst of responses.
    const u32 end = request.wqe->is_rd_atomic() ? request.acked + 1 : request.sent;
    const Packet headers = common_headers();
    for (u32 number = request.acked; number < end;) {
        Packet next = headers;
        fill(next, number);
        // The burst's last packet is nobody's follower, because only it has AckReq set.
        next.ack_req = qp_.is_reliable() && number + 1 == end;
        if (qp_.is_reliable() && !next.first && !next.ack_req && !next.roce)
            next.followers = request.sg_list.read_pieces(
                qp_.mkey_user(), u64{number + 1} * qp_.mtu(), u64{end - number - 2} * qp_.mtu());
        number += next.count();
        qp_.transmit(std::move(next));
    }
    if (!qp_.is_reliable())
        request.acked = request.sent;
    if (request.acked == request.packets)
        complete();
    else
        qp_.vhca().fabric.after_delivery(later(&Requester::after_burst));
}

// The fabric has no latency, so every response that will ever come has come by now.
void Requester::after_burst() {
    Timers& timers = qp_.vhca().fabric.timers();
    if (request_->acked == request_->packets) {
        complete();
    } else if (request_->acked == request_->sent) {
        send_burst();
    } else if (const auto wait = std::exchange(request_->rnr_wait, std::nullopt)) {
        timers.after(*wait, later(&Requester::send_burst));
    } else if (const u64 timeout = qp_[IFC(qpc, primary_address_path.ack_timeout)]) {
        const u64 shortest = qp_.vhca().capability(IFC(cmd_hca_cap, local_ca_ack_delay));
        timers.after(ack_timeout_unit * (u64{1} << std::max(timeout, shortest)),
                     later(&Requester::on_ack_timeout));
    }
}

void Requester::on_ack_timeout() {
    qp_.count(Q_COUNTER(local_ack_timeout_err));
    const bool gives_up = request_->retries++ == qp_[IFC(qpc, retry_count)];
    if (qp_.vhca().is_ethernet() && qp_.vhca().capability(IFC(cmd_hca_cap, roce_accl)))
        qp_.count(gives_up ? Q_COUNTER(roce_adp_retrans_to) : Q_COUNTER(roce_adp_retrans));
    if (gives_up && !qp_.migrate())
        throw WqeError{cqe::transport_retry_exc_err};
    if (gives_up)
        request_->retries = 0;
    send_burst();
}

void Requester::receive(const Packet& response) {
    if (!request_)
        return;
    const int ahead = psn_distance(response.psn, request_->first_psn + request_->acked);
    if (ahead < 0 || request_->acked + ahead >= request_->sent)
        return;
    attempt([&] {
        if (response.operation != Operation::acknowledge) {
            if (ahead == 0)
                on_rd_atomic_response(response);
            else if (response.last) // a response before this one was lost
                qp_.count(Q_COUNTER(implied_nak_seq_err));
            return;
        }
        // An ACK covers its own PSN, and a NAK those before it. A read or an atomic needs its data.
        const bool is_ack = response.syndrome == aeth::ack;
        if (const u32 covered = request_->wqe->is_rd_atomic() ? 0 : ahead + is_ack) {
            request_->acked += covered;
            request_->retries = request_->rnr_retries = 0;
        }
        if (!is_ack)
            on_nak(response.syndrome);
    });
}

void Requester::on_rd_atomic_response(const Packet& response) {
    const bool is_read = request_->wqe->operation == Operation::rdma_read;
    if (!request_->wqe->is_rd_atomic() ||
        is_read != (response.operation == Operation::rdma_read_response))
        throw WqeError{cqe::bad_resp_err};
    const Bytes original = is_read ? Bytes{} : qp_.vhca().atomic_bytes(response.atomic_data);
    const View data = is_read ? View{response.payload} : original;
    const SgList& sg_list = request_->sg_list;
    if (request_->wqe->signaled && request_->packets == 1 &&
        data.size() <= qp_.max_scattered_to_send_cqe()) {
        sg_list.check_room(qp_.mkey_user(), data.size());
        request_->scattered = owned(data);
    } else {
        sg_list.write(qp_.mkey_user(), u64{request_->acked} * qp_.mtu(), data);
    }
    ++request_->acked;
    request_->retries = 0;
}

void Requester::on_nak(u8 aeth_syndrome) {
    if ((aeth_syndrome & ~aeth::rnr_timer_mask) == aeth::rnr_nak) {
        qp_.count(Q_COUNTER(rnr_nak_retry_err));
        const u64 allowed = qp_[IFC(qpc, rnr_retry)];
        if (allowed != infinite_rnr_retry && request_->rnr_retries++ == allowed)
            throw WqeError{cqe::rnr_retry_exc_err};
        request_->rnr_wait = rnr_delay(aeth_syndrome & aeth::rnr_timer_mask);
    } else if (aeth_syndrome == aeth::nak_psn_sequence) {
        qp_.count(Q_COUNTER(packet_seq_err));
    } else {
        throw WqeError{aeth_syndrome == aeth::nak_invalid_request ? cqe::remote_inval_req_err
                       : aeth_syndrome == aeth::nak_remote_access ? cqe::remote_access_err
                                                                  : cqe::remote_op_err};
    }
}

void Requester::complete() {
    const Request done = *std::exchange(request_, std::nullopt);
    if (done.wqe->signaled)
        qp_.complete_send(done.index, done.opcode,
                          done.wqe->is_rd_atomic() ? done.sg_list.size() : 0, 0, done.scattered);
    report_if_drained();
}

void Requester::report_if_drained() const {
    if (qp_.state() == Qp::State::sqd && !request_)
        qp_.raise(eqe::sq_drained);
}

// If no WQE could be fetched, there is none to complete, and an event reports the error instead.
void Requester::fail(u8 syndrome) {
    const auto failed = std::exchange(request_, std::nullopt);
    if (failed)
        qp_.complete_send(failed->index, failed->opcode, 0, syndrome);
    if (qp_.state() != Qp::State::rts && qp_.state() != Qp::State::sqd)
        return;
    if (!failed)
        qp_.raise(eqe::wq_catas_error);
    qp_.enter(qp_.is_reliable() || !failed ? Qp::State::err : Qp::State::sqer);
}

void Requester::flush() {
    if (request_)
        fail(cqe::wr_flush_err);
    attempt([&] { qp_.work_queues().read_send_db_record(); });
    run();
}

void Requester::reset() {
    request_.reset();
    fetched_.clear();
}

} // namespace sim
