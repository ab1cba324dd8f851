/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "fw/command.h"
#include "fw/eqe.h"
#include "queue/queue_buffer.h"
#include "queue/simple_objects.h"

namespace sim {

struct QueueObjects;

class Eq {
public:
    Eq(u32 eqn, QueueObjects& objects, const Command& create);

    bool wants(u8 type) const { return type < 64 && event_bitmask_ >> type & 1; }
    void push(Eqe event);
    void ring(const Uar& uar, u32 consumer_index, bool arm);

private:
    void interrupt_if_due();

    u32 eqn_;
    Vhca& vhca_;
    std::shared_ptr<Uar> uar_;
    unsigned log_size_;
    unsigned vector_;
    u64 event_bitmask_;
    QueueBuffer buffer_;
    u32 producer_index_ = 0;
    u32 consumer_index_ = 0;
    bool armed_ = false;
};

// The number of entries between two indexes of an EQ or a CQ, which wrap at 24 bits.
inline u32 entries_between(u32 consumer_index, u32 producer_index) {
    return (producer_index - consumer_index) & 0xffffff;
}

} // namespace sim
