/* SPDX-License-Identifier: GPL-2.0 */
// A shared receive queue: an RMP, or an XRC SRQ. They share one number space.
#pragma once

#include "adapter/completion_queue.h"

namespace sim {

// A receive that has been taken from its queue, and where to complete it.
struct Receive {
    u16 index;
    Bytes segments;
    const Pd* pd;
    CompletionQueue* cq;
    u32 user_index;
    std::shared_ptr<void> queue{}; // a shared one, which keeps the PD and the CQ
};

class SharedQueue {
public:
    SharedQueue(u32 number, Hca& hca, const Command& create);

    u32 number() const { return number_; }
    bool is_xrc() const { return xrcd_ != nullptr; }
    const Xrcd* xrcd() const { return xrcd_.get(); }
    const Pd& pd() const { return *pd_; }
    void arm(u16 limit);
    void query(Command& command) const;
    // Of an RMP's, the QP fills in the CQ and the user index.
    std::optional<Receive> take();

private:
    struct Shape;

    SharedQueue(u32 number, Hca& hca, const Command& create, const Shape& shape);
    static Shape shape_of(const Command& create);
    u16 waiting() const;

    u32 number_;
    Hca& hca_;
    Bytes context_;
    std::shared_ptr<Pd> pd_;
    std::shared_ptr<Xrcd> xrcd_;
    std::shared_ptr<CompletionQueue> cq_;
    u32 entries_;
    std::size_t stride_;
    u64 record_;
    QueueBuffer buffer_;
    u16 limit_;
    u16 head_ = 0; // the entries are a linked list
    u16 taken_ = 0;
};

} // namespace sim
