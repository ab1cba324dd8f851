/* SPDX-License-Identifier: GPL-2.0 */
// Carries commands between guest memory and firmware: queue entries, and their mailbox chains.
#pragma once

#include "adapter/firmware.h"

namespace sim {

class CommandQueue {
public:
    static constexpr unsigned log_size = 5, log_stride = 6;

    CommandQueue(Hca& hca, Firmware& firmware) : hca_{hca}, firmware_{firmware} {}

    void ring(u64 queue_address, unsigned slot);
    // Commands that are still waiting out their latency are never answered.
    void forget() { ++resets_; }

private:
    Span entry_at(u64 queue_address, unsigned slot);
    void serve(Span entry, unsigned slot);
    std::vector<Span> chain(View entry, Span inline_part, u64 next, std::size_t size, Dma use);
    bool has_completion_events() const;

    Hca& hca_;
    Firmware& firmware_;
    unsigned resets_ = 0;
};

} // namespace sim
