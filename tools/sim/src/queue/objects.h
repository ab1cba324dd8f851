/* SPDX-License-Identifier: GPL-2.0 */
// A function's EQs, CQs and SRQs, and the small objects that queues refer to.
#pragma once

#include "base/backlog.h"
#include "mr/objects.h"
#include "queue/page_faults.h"
#include "queue/srq.h"
#include "queue/uars.h"

namespace sim {

struct QueueObjects {
    static constexpr u32 first_eqn = 0x10, first_qpn = 0x48;

    Vhca& vhca;
    MrObjects& mr;
    Backlog& backlog;

    Uars uars{vhca};
    ObjectTable<Xrcd> xrcds{"xrcd", 0x21, limit::max_objects};
    ObjectTable<QCounter> q_counters{"q_counter", 1, 256};
    ObjectTable<Eq> eqs{"eq", first_eqn, first_eqn + PciFunction::vectors};
    ObjectTable<Cq> cqs{"cq", 0x400, limit::max_objects};
    ObjectTable<Srq> srqs{"srq", 0x80, limit::max_objects};
    PageFaults page_faults{*this};
    // QPs, DCTs and SQs all draw on this, because a doorbell has only the number to tell them
    // apart.
    std::shared_ptr<NumberPool> qpns = std::make_shared<NumberPool>(first_qpn, limit::max_objects);

    // Counts in the set that has this number now. Drivers free a set that a queue still names.
    void count(u64 counter_set_id, Field q_counter, u32 amount = 1) const;
    // Breaks the rule unknown-object unless there is such a set. Set 0 stands for none.
    u64 checked_counter_set(u64 counter_set_id) const;
    // Both give an asynchronous event to each EQ whose event_bitmask has its type.
    void raise(const Eqe& event) const;
    void raise(u8 type, u32 qp_srq_n, eqe::QueueType queue_type = eqe::QueueType::qp) const;
};

Handlers<QueueObjects> queue_commands();

} // namespace sim
