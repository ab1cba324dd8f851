/* SPDX-License-Identifier: GPL-2.0 */
// The two rings in a QP's own memory, or the one of an Ethernet queue.
#pragma once

#include "adapter/queue_buffer.h"

namespace sim {

struct Hca;
class Command;

class WorkQueues {
public:
    struct Entry {
        u16 index;
        Bytes bytes;
    };

    WorkQueues(u32 qpn, Hca& hca, const Command& create);
    // `queue` is a wq layout, with its pages.
    WorkQueues(u32 number, Hca& hca, View queue, bool is_send);

    // Sends count as posted only from their doorbell on, which also bounds the work of one ring.
    void hear_doorbell();
    std::optional<Entry> take_send();
    std::optional<Entry> take_receive();
    void reset();

private:
    struct Ring {
        u32 entries;
        std::size_t stride;
        u16 next = 0;
    };

    static Ring receive_ring(const Hca& hca, View context);
    static Ring send_ring(const Hca& hca, View context);
    static Ring only_ring(const Hca& hca, View queue, bool is_send);
    std::size_t size() const;
    u16 posted(const Ring& ring, unsigned counter) const;

    u32 qpn_;
    Hca& hca_;
    Ring receives_;
    Ring sends_;
    u64 record_;
    QueueBuffer buffer_; // receives first
    u16 blocks_rung_ = 0;
};

} // namespace sim
