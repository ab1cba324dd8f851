/* SPDX-License-Identifier: GPL-2.0 */
// The half of a QP that takes requests from the wire.
#pragma once

#include "adapter/scatter_list.h"
#include "adapter/shared_queue.h"
#include "fabric/packet.h"

namespace sim {

class QueuePair;
struct Port;

class Responder {
public:
    explicit Responder(QueuePair& qp) : qp_{qp} {}

    void receive(Port& port, const Packet& packet);
    // Posting a receive rings no bell, so a QP in error must look for them.
    void flush();
    void forget();

private:
    struct Message {
        Operation operation;
        Region target; // of a write
        u64 size;
    };
    struct Refused {
        u8 answer;
    };

    void receive_datagram(Port& port, const Packet& packet);
    bool is_in_sequence(const Packet& packet);
    void repeat_answer(const Packet& packet);
    void execute(const Packet& packet);
    void take_message_part(const Packet& packet);
    void store(Message& message, const Packet& packet, View data);
    void answer_read(const Packet& packet);
    void answer_atomic(const Packet& packet);
    void refuse(const Packet& packet, u8 answer);
    Packet response(Operation operation, u32 psn) const;

    std::shared_ptr<SharedQueue> xrc_queue(const Packet& packet) const;
    KeyUser remote_user(const Packet& packet, Field enabled) const;
    bool hold_receive(const Packet& packet);
    void scatter(u64 offset, View data);
    void complete(const Packet& packet, u64 size);
    void complete_in_error(u8 syndrome);

    QueuePair& qp_;
    std::optional<Message> message_;
    std::optional<Receive> receive_;
    u64 last_atomic_ = 0;
    bool refused_ = false; // so what follows the refused packet is dropped in silence
    bool established_ = false;
};

} // namespace sim
