/* SPDX-License-Identifier: GPL-2.0 */
// A shared receive queue: an RMP, or an XRC SRQ. They share one number space.
#pragma once

#include "mr/mkey.h"
#include "queue/cq.h"

namespace sim {

// A receive WQE that has been fetched from its queue, and where to complete it.
struct RecvWqe {
    u16 index;
    Bytes data_segments;
    const Pd* pd;
    Cq* cq;
    u32 user_index;
    std::shared_ptr<void> srq{}; // if it came from one; this keeps `pd` and `cq` alive
};

class Srq {
public:
    Srq(u32 srqn, QueueObjects& objects, const Command& create);

    u32 number() const { return srqn_; }
    bool is_xrc() const { return xrcd_ != nullptr; }
    const Xrcd* xrcd() const { return xrcd_.get(); }
    const Pd& pd() const { return *pd_; }
    void arm(u16 lwm);
    void query(Command& command) const;
    // An RMP has no CQ and no user index, so the QP fills those in.
    std::optional<RecvWqe> fetch();

private:
    struct Attributes;

    Srq(u32 srqn, QueueObjects& objects, const Command& create, const Attributes& attr);
    static Attributes attributes_of(const Command& create);
    u16 posted() const;

    u32 srqn_;
    QueueObjects& objects_;
    Bytes context_;
    std::shared_ptr<Pd> pd_;
    std::shared_ptr<Xrcd> xrcd_;
    std::shared_ptr<Cq> cq_;
    u32 wqe_count_;
    std::size_t stride_;
    u64 db_record_;
    QueueBuffer buffer_;
    u16 lwm_;
    u16 next_wqe_index_ = 0; // the WQEs form a linked list
    u16 wqe_counter_ = 0;
};

} // namespace sim
