/* SPDX-License-Identifier: GPL-2.0 */
// A QP: its context and its objects. Its states are in qp_states.cpp, its routes in addressing.cpp.
#pragma once

#include "adapter/requester.h"
#include "adapter/responder.h"
#include "adapter/work_queues.h"

namespace sim {

class QueuePair {
public:
    enum class Type : u8 { rc = 0, uc = 1, ud = 2, xrc = 3, qp0 = 7, qp1 = 8, umr = 12 };
    enum class State : u8 { reset, init, rtr, rts, send_error, drained, error };
    static constexpr u8 own_receive_queue = 0, shared_receive_queue = 1, no_receive_queue = 3;

    QueuePair(u32 number, Hca& hca, const Command& create);

    void modify(const Command& command);
    void query(Command& command) const;
    void ring(const Uar& uar);
    void receive(Port& port, const Packet& packet);
    void flush_receives();

    u32 number() const { return number_; }
    Type type() const { return type_; }
    State state() const { return state_; }
    bool is_receiving() const { return state_ >= State::rtr && state_ != State::error; }
    unsigned plane() const { return (*this)[IFC(qpc, primary_address_path.plane_index)]; }
    u64 operator[](Field field) const { return get(context_, field); }

    // For the requester and the responder.
    Hca& hca() const { return hca_; }
    Requester& requester() { return requester_; }
    bool uses(const CompletionQueue& cq) const {
        return &cq == send_cq_.get() || &cq == receive_cq_.get();
    }
    WorkQueues& queues() { return queues_; }
    void set(Field field, u64 value) { sim::set(context_, field, value); }
    void enter(State state);
    // Changes whenever work under way is given up. No other QP of this number ever had it.
    u64 epoch() const { return epoch_; }
    Transport transport() const;
    bool is_reliable() const { return type_ == Type::rc || type_ == Type::xrc; }
    bool has_shared_queue() const { return (*this)[IFC(qpc, rq_type)] == shared_receive_queue; }
    const Xrcd* xrcd() const { return xrcd_.get(); }
    std::size_t mtu() const { return std::size_t{128} << (*this)[IFC(qpc, mtu)]; }
    u64 max_message() const;
    KeyUser key_user() const { return {hca_, *pd_, number_}; }
    MemoryKey::Authority authority() const;
    u32 take_send_psns(u32 count);
    std::optional<Receive> take_receive(std::shared_ptr<SharedQueue> xrc_queue);
    Completion completion(u8 opcode, u16 index, u32 user_index) const;
    void complete_send(u16 index, u8 opcode, u64 size, u8 syndrome);
    void count(Field counter, u32 amount = 1) const;
    void blame(const Violation& violation) const;

    Packet packet_to_peer() const;
    Packet datagram_to(View address_vector) const;
    void transmit(Packet&& packet) const;

private:
    void take(View from, std::initializer_list<Field> fields);
    void take_optional(View from, u32 mask, u32 allowed);
    void take_start(View from);
    void take_path(View from);
    void check_limits(View from) const;
    void check_special_qp_is_free(unsigned plane) const;
    bool is_kernels() const { return (*this)[IFC(qpc, rlky)] != 0; }
    u16 pkey() const;

    u32 number_;
    Hca& hca_;
    Bytes context_;
    Bytes source_address_; // RoCE: its entry of the table, as it was at RTR
    Type type_;
    std::shared_ptr<Pd> pd_;   // a UMR QP has none before INIT
    std::shared_ptr<Uar> uar_; // none without a send queue
    std::shared_ptr<CompletionQueue> send_cq_;
    std::shared_ptr<CompletionQueue> receive_cq_;
    std::shared_ptr<SharedQueue> shared_queue_;
    std::shared_ptr<Xrcd> xrcd_;
    std::shared_ptr<QCounter> counter_;
    WorkQueues queues_;
    Requester requester_{*this};
    Responder responder_{*this};
    State state_ = State::reset;
    u64 epoch_;
};

u8 syndrome_for(const Violation& violation);

} // namespace sim
