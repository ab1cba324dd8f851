// SPDX-License-Identifier: GPL-2.0
// Fetching a receive WQE, scattering to it and completing it. A datagram needs nothing more.
#include "qp/objects.h"

namespace sim {

void Responder::receive_datagram(Port& port, const Packet& packet) {
    if (!packet.is_smp() && packet.qkey != qp_[IFC(qpc, q_key)]) {
        port.settings->count_violation(port_info::q_key_violations);
    } else if (hold_recv_wqe(packet)) {
        if (packet.grh)
            scatter(0, network_header(packet));
        scatter(sizeof(Grh), packet.payload);
        complete(packet, sizeof(Grh) + packet.payload.size());
    } else if (packet.is_smp()) {
        ++port.counters[Counter::vl15_dropped];
    }
}

// A WQE that an unfinished message left half filled is used again for the next message.
bool Responder::hold_recv_wqe(const Packet& packet) {
    if (!recv_wqe_)
        recv_wqe_ =
            qp_.fetch_recv_wqe(packet.transport == Transport::xrc ? xrc_srq(packet) : nullptr);
    if (!recv_wqe_)
        qp_.count(Q_COUNTER(out_of_buffer));
    return recv_wqe_.has_value();
}

template <typename Use> void Responder::use_recv_buffers(Use use) {
    try {
        use(SgList{recv_wqe_->data_segments}, qp_.mkey_user(*recv_wqe_->pd));
    } catch (const Violation& violation) {
        if (dynamic_cast<const PageFault*>(&violation) && qp_.is_reliable() &&
            qp_.objects().queue.page_faults.are_taken())
            throw;
        qp_.blame(violation);
        throw WqeError{syndrome_for(violation)};
    }
}

void Responder::scatter(u64 offset, View data) {
    use_recv_buffers(
        [&](const SgList& buffers, const MkeyUser& user) { buffers.write(user, offset, data); });
}

bool Responder::goes_to_cqe(const Packet& packet) const {
    const std::size_t size = packet.payload.size();
    return packet.operation == Operation::send && packet.first && packet.last && size > 0 &&
           size <= qp_.max_scattered_to_recv_cqe(*recv_wqe_->cq);
}

void Responder::complete(const Packet& packet, u64 byte_cnt) {
    const View scattered = goes_to_cqe(packet) ? View{packet.payload} : View{};
    if (!scattered.empty())
        use_recv_buffers([&](const SgList& buffers, const MkeyUser& user) {
            buffers.check_room(user, byte_cnt);
        });
    else if (packet.operation == Operation::send && qp_[IFC(qpc, end_padding_mode)])
        use_recv_buffers(
            [&](const SgList& buffers, const MkeyUser& user) { buffers.pad(user, byte_cnt); });
    const u8 opcode = packet.operation == Operation::rdma_write ? cqe::resp_wr_imm
                      : packet.imm_data                         ? cqe::resp_send_imm
                      : packet.invalidate_rkey                  ? cqe::resp_send_inv
                                                                : cqe::resp_send;
    const RecvWqe done = *std::exchange(recv_wqe_, std::nullopt);
    Cqe entry = qp_.make_cqe(opcode, done.index, done.user_index);
    set(entry, cqe::byte_cnt, byte_cnt);
    set(entry, cqe::slid, packet.slid);
    set(entry, cqe::sl, packet.sl);
    set(entry, cqe::rqpn,
        packet.is_datagram() || connection_ ? packet.src_qp : qp_[IFC(qpc, remote_qpn)]);
    set(entry, cqe::grh, packet.is_datagram() && packet.grh ? cqe::grh_in_buffer : 0);
    set(entry, cqe::ml_path, qp_.objects().vport.port.settings().path_bits(packet.dlid));
    set(entry, cqe::imm_inval_pkey,
        packet.imm_data.value_or(packet.invalidate_rkey.value_or(packet.pkey)));
    if (packet.roce) {
        set(entry, cqe::roce_packet_type, packet.roce->version);
        set(entry, cqe::has_vlan, packet.roce->vlan_tci.has_value());
        set(entry, cqe::vlan_info, packet.roce->vlan_tci.value_or(0));
    }
    set(entry, cqe::solicited, packet.solicited);
    done.cq->push(entry, scattered);
}

void Responder::complete_in_error(u8 syndrome) {
    const RecvWqe failed = *std::exchange(recv_wqe_, std::nullopt);
    Cqe entry = qp_.make_cqe(cqe::resp_err, failed.index, failed.user_index);
    set_syndrome(entry, syndrome);
    failed.cq->push(entry);
    qp_.count(Q_COUNTER(resp_cqe_error));
    if (syndrome == cqe::wr_flush_err)
        qp_.count(Q_COUNTER(resp_cqe_flush_error));
    if (syndrome == cqe::local_length_err)
        qp_.count(Q_COUNTER(resp_local_length_error));
    if (syndrome == cqe::local_prot_err)
        qp_.count(Q_COUNTER(resp_local_protection));
}

// The WQEs in an SRQ are not flushed, because other QPs can still use them.
void Responder::flush() {
    for (unsigned left = max_flushed_wqes; left > 0; --left) {
        if (!recv_wqe_ && !qp_.has_srq())
            recv_wqe_ = qp_.fetch_recv_wqe(nullptr);
        if (!recv_wqe_)
            return;
        complete_in_error(cqe::wr_flush_err);
    }
}

} // namespace sim
