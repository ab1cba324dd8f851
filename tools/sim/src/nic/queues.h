/* SPDX-License-Identifier: GPL-2.0 */
// Ethernet's send and receive queues, and the interface through which a send queue transmits.
#pragma once

#include "adapter/completion_queue.h"
#include "adapter/memory_key.h"
#include "adapter/work_queues.h"
#include "fabric/frame.h"

namespace sim {

struct TransportDomain {
    u32 number;
};

struct Tis {
    Tis(u32 number, Hca& hca, const Command& create);

    std::shared_ptr<TransportDomain> domain;
    bool keeps_own_port;
    u8 affinity;
};

// What both kinds share. Their contexts, and the commands about them, are laid out alike.
class FrameQueue {
public:
    enum class State : u8 { reset = 0, ready = 1, error = 3 };

    void query(Command& command) const;
    State state() const { return state_; }

protected:
    FrameQueue(u32 number, Hca& hca, const Command& create, bool is_send);

    void change_state(const Command& modify, bool is_programs_choice);
    KeyUser key_user() const;
    Completion completion(u8 opcode, u16 index) const;
    void complete_in_error(u8 opcode, u16 index, u8 syndrome);

    u32 number_;
    Hca& hca_;
    Bytes context_;
    std::shared_ptr<CompletionQueue> cq_;
    std::shared_ptr<Pd> pd_; // a queue that only drops needs none
    WorkQueues queues_;
    State state_ = State::reset;
};

class FrameSendQueue : public FrameQueue {
public:
    FrameSendQueue(u32 number, Hca& hca, const Command& create);

    void modify(const Command& command);
    void ring(const Uar& uar);

private:
    void run();
    void send(View entry);

    std::shared_ptr<Uar> uar_;
    std::shared_ptr<Tis> tis_; // none if the queue only runs NOPs
};

class FrameReceiveQueue : public FrameQueue {
public:
    FrameReceiveQueue(u32 number, Hca& hca, const Command& create);

    void modify(const Command& command);
    void receive(Bytes frame, u32 flow_tag, u32 hash);
    void flush();

private:
    std::shared_ptr<QCounter> counter_;
};

} // namespace sim
