// SPDX-License-Identifier: GPL-2.0
// An XRC QP is one half of a connection, but its context must name objects for both halves.
#pragma once

#include "srq.hpp"

namespace planar::mlx5 {

class Placeholders : Pinned {
public:
    struct Objects {
        Box<Pd> pd;
        Box<Cq> cq;
        Box<Xrcd> xrcd;
        Box<Srq> srq;
    };

    // They are made for the first such QP, and stay.
    Result<const Objects*> get(const Firmware& firmware, QueueEvents& events) {
        auto made = objects_.lock();
        if (made->srq)
            return &*made;
        Objects fresh{TRY(Pd::create(firmware))};
        fresh.cq = TRY(Cq::create(firmware, {.entries = 1}));
        fresh.xrcd = TRY(Xrcd::create(firmware));
        fresh.srq = TRY(Srq::create(firmware, events,
                                    {.kind = PMLX_SRQT_XRC,
                                     .pd = fresh.pd.get(),
                                     .xrcd = fresh.xrcd.get(),
                                     .cq = fresh.cq.get(),
                                     .receives = 1,
                                     .segments = 1}));
        *made = std::move(fresh);
        return &*made;
    }

private:
    Locked<Objects> objects_{"planar_mlx5_placeholders"};
};

} // namespace planar::mlx5
