/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "adapter/entries.h"
#include "adapter/observer.h"
#include "adapter/queue_buffer.h"
#include "adapter/simple_objects.h"

namespace sim {

struct Hca;
class Command;

using Event = std::array<u8, eqe::size>;

class EventQueue {
public:
    EventQueue(u32 number, Hca& hca, const Command& create);

    bool wants(u8 type) const { return type < 64 && subscriptions_ >> type & 1; }
    void push(Event event);
    void ring(const Uar& uar, u32 consumed, bool arm);

private:
    void interrupt_if_due();

    u32 number_;
    Hca& hca_;
    std::shared_ptr<Uar> uar_;
    unsigned log_size_;
    unsigned vector_;
    u64 subscriptions_;
    QueueBuffer buffer_;
    u32 produced_ = 0;
    u32 consumed_ = 0;
    bool armed_ = false;
};

// Queue counters have 24 bits.
inline u32 distance(u32 produced, u32 consumed) { return (produced - consumed) & 0xffffff; }

} // namespace sim
