/* SPDX-License-Identifier: GPL-2.0 */
// Carries commands between guest memory and firmware: queue entries, and their mailbox chains.
#pragma once

#include "fw/firmware.h"
#include "queue/objects.h"

namespace sim {

class CommandQueue {
public:
    static constexpr unsigned log_size = 5, log_stride = 6;

    CommandQueue(Firmware& firmware, QueueObjects& objects)
        : vhca_{objects.vhca}, firmware_{firmware}, objects_{objects} {}

    void ring(u64 cmdq_address, unsigned slot);
    // Commands that are still in the backlog, or waiting out their latency, are never answered.
    void reset() { ++resets_; }

private:
    Span entry_at(u64 cmdq_address, unsigned slot);
    void serve(Span entry, unsigned slot);
    std::vector<Span> mailbox_chain(View entry, Span inline_part, u64 next, std::size_t size,
                                    Dma use);
    bool has_cmd_eq() const;

    Vhca& vhca_;
    Firmware& firmware_;
    QueueObjects& objects_;
    unsigned resets_ = 0;
};

} // namespace sim
