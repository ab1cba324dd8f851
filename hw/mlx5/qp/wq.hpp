// SPDX-License-Identifier: GPL-2.0
// A work queue (WQ): an RQ by itself, which an RSS QP reaches through a table. Only processes have
// one.
//
// Every call may sleep. It has no lock, since firmware checks the state that each change starts
// from.
#pragma once

#include "nic_queue.hpp"

struct pmlx_wq {};

namespace planar::mlx5 {

class Wq : public pmlx_wq, Pinned {
public:
    static Result<Box<Wq>> create(const QpResources& resources, const pmlx_wq_init_attr& attr);
    explicit Wq(const QpResources& resources)
        : fw_{resources.fw}, q_counter_{resources.ports[0].q_counter} {}
    ~Wq();

    Result<> destroy() { return rq_.destroy(); }
    u32 number() const { return rq_.number(); }
    Result<> modify(const pmlx_wq_attr& attr) const;

private:
    const Firmware& fw_;
    const QCounter& q_counter_;
    QueueMemory memory_;
    NicRq rq_;
    QueueEvents::Subscription subscription_;
};

inline Wq* to_wq(pmlx_wq* wq) { return static_cast<Wq*>(wq); }

} // namespace planar::mlx5
