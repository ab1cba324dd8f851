// SPDX-License-Identifier: GPL-2.0
#include "qp/objects.h"

namespace sim {
namespace {

constexpr u32 no_user_index = 0xffffff;

Qp::Type checked_type(const Vhca& vhca, View qpc, u16 opcode) {
    using enum Qp::Type;
    const auto type = static_cast<Qp::Type>(get(qpc, IFC(qpc, st)));
    require(type <= xrc || type == dci || type == qp0 || type == qp1 || type == reg_umr ||
                opcode == MLX5_CMD_OP_CREATE_DCT,
            rule::unmodelled_feature, "QPs of service type {}", static_cast<u8>(type));
    REQUIRE_CAPABILITY(vhca, type == dci || type == dct, dct);
    require(type != qp0 || !vhca.is_ethernet(), rule::no_smi, "Ethernet has no QP0");
    const u64 rq_type = get(qpc, IFC(qpc, rq_type));
    require(rq_type == non_zero_rq || rq_type == srq_rq || rq_type == zero_len_rq,
            rule::unmodelled_feature, "rq_type {}", rq_type);
    return type;
}

} // namespace

Qp::Qp(u32 qpn, QpObjects& objects, const Command& create)
    : qpn_{qpn}, objects_{objects}, vhca_{objects.vhca},
      qpc_{owned(create.input(IFC(create_qp_in, qpc)))},
      type_{checked_type(vhca_, qpc_, create.opcode())},
      pd_{type_ == Type::reg_umr ? nullptr : objects.mr.pds.at((*this)[IFC(qpc, pd)])},
      send_cq_{objects.queue.cqs.at((*this)[IFC(qpc, cqn_snd)])},
      recv_cq_{objects.queue.cqs.at((*this)[IFC(qpc, cqn_rcv)])}, work_queues_{qpn, vhca_, create},
      clock_{checked_clock()}, ece_{agreed_ece(create.get(IFC(create_qp_in, ece)))},
      epoch_{++vhca_.last_epoch} {
    check_features();
    set(IFC(qpc, pm_state), MLX5_QPC_PM_STATE_MIGRATED);
    if (has_srq()) {
        srq_ = objects.queue.srqs.at((*this)[IFC(qpc, srqn_rmpn_xrqn)]);
        require(srq_->is_xrc() == (type_ == Type::xrc), rule::bad_field,
                "shared queue {:#x} is of the other kind", srq_->number());
    }
    if (type_ == Type::xrc)
        xrcd_ = objects.queue.xrcds.at((*this)[IFC(qpc, xrcd)]);
    if (!(*this)[IFC(qpc, no_sq)]) {
        uar_ = objects.queue.uars.at((*this)[IFC(qpc, uar_page)]);
        uar_->is_kernel |= is_kernel();
    }
}

void Qp::query(Command& command) const {
    copy(command.output(IFC(query_qp_out, qpc)), qpc_);
    command.put(IFC(query_qp_out, ece), ece_);
    constexpr u8 sq_draining = 7;
    const bool is_draining = state_ == State::sqd && requester_.is_busy();
    command.put(IFC(query_qp_out, qpc.state), is_draining ? sq_draining : static_cast<u8>(state_));
}

void Qp::ring(const SendDoorbell& doorbell) {
    require(&doorbell.uar == uar_.get(), rule::doorbell, "QP {:#x} was rung through another's UAR",
            qpn_);
    require(state_ >= State::rts, rule::doorbell, "QP {:#x} was rung before it was ready to send",
            qpn_);
    require(doorbell.is_fast_path == ((*this)[IFC(qpc, latency_sensitive)] != 0), rule::doorbell,
            "QP {:#x} must be rung on the fast path exactly if it is latency_sensitive", qpn_);
    work_queues_.ring(doorbell.blueflame);
    requester_.schedule();
}

void Qp::receive(Port& port, const Packet& packet) {
    if (!admits(port, packet) || !follows_peers_path(packet))
        return;
    if (packet.is_response())
        requester_.receive(packet);
    else if (type_ != Type::dci)
        responder_.receive(port, packet);
}

bool Qp::admits(Port& port, const Packet& packet) const {
    if (!is_receiving() || packet.transport != transport() || type_ == Type::reg_umr)
        return false;
    const bool is_of_partition = accepts_pkey(packet.pkey);
    if (!is_of_partition)
        port.settings->count_violation(port_info::p_key_violations, packet.count());
    return is_of_partition;
}

void Qp::flush_recv_wqes() { responder_.flush(); }

Transport Qp::transport() const {
    constexpr Transport transports[] = {Transport::rc, Transport::uc, Transport::ud,
                                        Transport::xrc};
    return type_ <= Type::xrc   ? transports[static_cast<u8>(type_)]
           : type_ <= Type::dct ? Transport::dc
                                : Transport::ud;
}

u64 Qp::max_msg_size() const {
    return transport() == Transport::ud ? mtu() : u64{1} << (*this)[IFC(qpc, log_msg_max)];
}

MkeyUser Qp::mkey_user(const Pd& pd) const { return {objects_.mr, pd, qpn_}; }

UmrScope Qp::umr_scope() const {
    using enum UmrScope;
    return type_ == Type::reg_umr ? any : (*this)[IFC(qpc, fre)] ? own_pd : windows;
}

u32 Qp::take_send_psns(u32 count) {
    const u32 first = (*this)[IFC(qpc, next_send_psn)];
    set(IFC(qpc, next_send_psn), first + count);
    return first;
}

std::optional<RecvWqe> Qp::fetch_recv_wqe(std::shared_ptr<Srq> xrc_srq) {
    const std::shared_ptr<Srq> srq = xrc_srq ? std::move(xrc_srq) : srq_;
    std::optional<RecvWqe> wqe;
    try {
        if (srq)
            wqe = srq->fetch();
        else if (auto own = work_queues_.fetch_recv_wqe())
            wqe = {own->index, std::move(own->bytes), pd_.get()};
    } catch (const Violation& violation) {
        blame(violation);
    }
    if (!wqe)
        return std::nullopt;
    if (!wqe->cq) {
        wqe->cq = recv_cq_.get();
        wqe->user_index = (*this)[IFC(qpc, user_index)];
    }
    // Without user indexes, a driver finds the SRQ by its number in the same field of the CQE.
    if (srq && wqe->user_index == no_user_index)
        wqe->user_index = srq->number();
    wqe->srq = srq;
    vhca_.observer.recv_wqe(qpn_, wqe->index, wqe->data_segments);
    return wqe;
}

Cqe Qp::make_cqe(u8 opcode, u16 wqe_counter, u32 user_index) const {
    Cqe entry{};
    sim::set(entry, cqe::opcode, opcode);
    sim::set(entry, cqe::qpn, qpn_);
    sim::set(entry, cqe::wqe_counter, wqe_counter);
    sim::set(entry, cqe::user_index, user_index == no_user_index ? 0 : user_index);
    if (opcode < cqe::req_err)
        sim::set(entry, cqe::timestamp, timestamp(vhca_, clock_));
    return entry;
}

void Qp::complete_send(u16 wqe_counter, u8 wqe_opcode, u64 byte_cnt, u8 syndrome, View scattered) {
    constexpr std::pair<u8, Field> counted[] = {
        {cqe::local_length_err, Q_COUNTER(req_local_length_error)},
        {cqe::local_prot_err, Q_COUNTER(req_local_protection)},
        {cqe::mw_bind_err, Q_COUNTER(req_mw_binding)},
        {cqe::bad_resp_err, Q_COUNTER(req_bad_response)},
        {cqe::remote_op_err, Q_COUNTER(req_remote_operation_errors)},
        {cqe::wr_flush_err, Q_COUNTER(req_cqe_flush_error)},
        {cqe::remote_inval_req_err, Q_COUNTER(req_remote_invalid_request)},
        {cqe::remote_access_err, Q_COUNTER(req_remote_access_errors)},
        {cqe::transport_retry_exc_err, Q_COUNTER(req_transport_retries_exceeded)},
        {cqe::rnr_retry_exc_err, Q_COUNTER(req_rnr_retries_exceeded)}};
    Cqe entry =
        make_cqe(syndrome ? cqe::req_err : cqe::req, wqe_counter, (*this)[IFC(qpc, user_index)]);
    sim::set(entry, cqe::wqe_opcode, wqe_opcode);
    sim::set(entry, cqe::byte_cnt, byte_cnt);
    if (syndrome) {
        set_syndrome(entry, syndrome);
        count(Q_COUNTER(req_cqe_error));
    }
    for (const auto& [each, q_counter] : counted)
        if (each == syndrome)
            count(q_counter);
    send_cq_->push(entry, scattered);
}

void Qp::count(Field q_counter, u32 amount) const {
    if (state_ != State::rst)
        objects_.queue.count((*this)[IFC(qpc, counter_set_id)], q_counter, amount);
}

void Qp::raise(u8 event_type) const { objects_.queue.raise(event_type, qpn_); }

void Qp::blame(const Violation& violation) const { vhca_.blame(is_kernel(), violation); }

} // namespace sim
