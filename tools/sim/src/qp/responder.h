/* SPDX-License-Identifier: GPL-2.0 */
// The half of a QP that takes requests from the wire.
#pragma once

#include "fabric/node.h"
#include "mr/sg_list.h"
#include "queue/srq.h"

namespace sim {

class Qp;

class Responder {
public:
    // A DCT has one for each initiator, and all share its context.
    explicit Responder(Qp& qp) : qp_{qp} {}

    void receive(Port& port, const Packet& packet);
    // Posting a receive rings no doorbell, so this is called again and again for a QP in error.
    void flush();
    void reset();

private:
    // The send or RDMA write whose packets are arriving.
    struct Message {
        Operation operation;
        MkeyRange write_target;
        u64 size; // so far
    };
    // Thrown to refuse the packet in hand, with the syndrome for the AETH.
    struct Nak {
        u8 syndrome;
    };

    // What a DCT keeps for an initiator, in the place of a QP's path and PSN.
    struct Connection {
        u32 number;
        u32 expected_psn;
        Packet reply;
    };
    enum class Fault : u8 { none, pending, unresolved };

    // responder.cpp has the connected services.
    void connect(const Packet& packet);
    u32 expected_psn() const;
    void expect_psn(u32 psn);
    void await_pages(const Packet& packet, const PageFault& fault);
    void give_up(std::optional<u8> event_type = {});
    bool is_in_sequence(const Packet& packet);
    void answer_duplicate(const Packet& packet);
    void execute(const Packet& packet);
    void execute_send_or_write(const Packet& packet);
    void store(Message& message, const Packet& packet, std::span<const Payload> pieces);
    void execute_read(const Packet& packet);
    void execute_atomic(const Packet& packet);
    void deny_access(const Packet& packet);
    void fail_recv_wqe(const Packet& packet, u8 cqe_syndrome, u8 nak_syndrome);
    void send_nak(const Packet& packet, u8 syndrome);
    Packet response(Operation operation, u32 psn) const;
    std::shared_ptr<Srq> xrc_srq(const Packet& packet) const;
    MkeyUser rkey_user(const Packet& packet, Field access_flag) const;

    // recv_wqes.cpp has these.
    void receive_datagram(Port& port, const Packet& packet);
    bool hold_recv_wqe(const Packet& packet);
    template <typename Use> void use_recv_buffers(Use use);
    void scatter(u64 offset, View data);
    bool goes_to_cqe(const Packet& packet) const;
    void complete(const Packet& packet, u64 byte_cnt);
    void complete_in_error(u8 syndrome);

    Qp& qp_;
    std::optional<Connection> connection_;
    std::shared_ptr<Fault> fault_; // it is shared with the answer to the latest page fault
    std::optional<Message> message_;
    std::optional<RecvWqe> recv_wqe_;
    u64 last_atomic_result_ = 0;
    bool sent_nak_ = false; // the packets after a refused one are dropped without another NAK
    bool sent_comm_est_ = false;
};

} // namespace sim
