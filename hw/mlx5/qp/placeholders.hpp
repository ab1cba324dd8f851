// SPDX-License-Identifier: GPL-2.0
// A QP's context has fields for an SRQ and an XRC domain whether it uses them or not, and an XRC
// QP's also for the other half of its connection. Nothing says that firmware ignores those fields,
// so they name these objects, as under mlx5_ib they name its `devr`.
//
// They are made for the first QP, and stay until the unbind. `get` may sleep. It makes them under
// objects_, which comes after the locks of the UMR and of QP1.
#pragma once

#include "../queue/srq.hpp"

namespace planar::mlx5 {

class Placeholders : Pinned {
public:
    // Those for XRC are null where firmware has none.
    struct Objects {
        Box<Pd> pd;
        Box<Cq> cq;
        Box<Xrcd> xrcd_with_srq, xrcd_without_srq;
        Box<Srq> xrc_srq, srq;
    };

    Result<const Objects*> get(const Firmware& fw, QueueEvents& events) {
        auto objects = objects_.lock();
        if (objects->srq)
            return &*objects;
        Objects made{TRY(Pd::create(fw))};
        made.cq = TRY(Cq::create(fw, {.cqe = 1}));
        const auto create_srq = [&](u32 type, Xrcd* xrcd) {
            return Srq::create(fw, events, {type, made.pd.get(), xrcd, made.cq.get(), 1, 1});
        };
        if (fw.cap(CAP_GEN(xrc))) {
            made.xrcd_with_srq = TRY(Xrcd::create(fw));
            made.xrcd_without_srq = TRY(Xrcd::create(fw));
            made.xrc_srq = TRY(create_srq(IB_SRQT_XRC, made.xrcd_with_srq.get()));
        }
        made.srq = TRY(create_srq(IB_SRQT_BASIC, nullptr));
        *objects = std::move(made);
        return &*objects;
    }

private:
    Locked<Objects> objects_{"planar_mlx5_placeholders"};
};

} // namespace planar::mlx5
