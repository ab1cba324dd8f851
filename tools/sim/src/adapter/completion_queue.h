/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "adapter/event_queue.h"

namespace sim {

using Completion = std::array<u8, cqe::size>;

class CompletionQueue {
public:
    CompletionQueue(u32 number, Hca& hca, const Command& create);

    bool is_kernels() const { return uar_->is_kernels; }
    bool is_full() const;
    void push(Completion completion);
    void resize(const Command& command);
    void arm(const Uar& uar, u32 consumed, bool solicited_only);

private:
    enum class Armed : u8 { no, for_solicited, for_any };

    void write(Completion completion);
    void notify();
    void overrun();

    u32 number_;
    Hca& hca_;
    std::shared_ptr<Uar> uar_;
    std::shared_ptr<EventQueue> events_;
    unsigned log_size_;
    bool ignores_overrun_;
    std::size_t stride_;
    u64 record_;
    QueueBuffer buffer_;
    u32 produced_ = 0;
    u32 after_last_solicited_ = 0;
    Armed armed_ = Armed::no;
    bool failed_ = false;
};

} // namespace sim
