// SPDX-License-Identifier: GPL-2.0
// An XRC QP is one half of a connection, but its context must name objects for both halves. These
// stand in for the other half's, as mlx5_ib's `devr` does.
//
// They are made for the first XRC QP, and stay until the unbind. `get` may sleep. It makes them
// under objects_, which is taken under no other lock.
#pragma once

#include "../queue/srq.hpp"

namespace planar::mlx5 {

class XrcResources : Pinned {
public:
    struct Objects {
        Box<Pd> pd;
        Box<Cq> cq;
        Box<Xrcd> xrcd;
        Box<Srq> srq;
    };

    Result<const Objects*> get(const Firmware& fw, QueueEvents& events) {
        auto objects = objects_.lock();
        if (objects->srq)
            return &*objects;
        Objects made{TRY(Pd::create(fw))};
        made.cq = TRY(Cq::create(fw, {.cqe = 1}));
        made.xrcd = TRY(Xrcd::create(fw));
        made.srq = TRY(Srq::create(fw, events,
                                   {.srq_type = IB_SRQT_XRC,
                                    .pd = made.pd.get(),
                                    .xrcd = made.xrcd.get(),
                                    .cq = made.cq.get(),
                                    .max_wr = 1,
                                    .max_sge = 1}));
        *objects = std::move(made);
        return &*objects;
    }

private:
    Locked<Objects> objects_{"planar_mlx5_xrc_resources"};
};

} // namespace planar::mlx5
