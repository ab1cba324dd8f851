// SPDX-License-Identifier: GPL-2.0
// The UMR QP, on which several threads can each have a WQE in flight.
//
// Each WQE takes a lane, which has the memory for its list of translations and the completion that
// its thread waits for. The thread first polls the CQ, since a WQE mostly takes less time than an
// interrupt would, and then arms the CQ and sleeps. Whoever polls completes the WQEs of all lanes.
//
// `on_cq_event` serves any context, and the rest may sleep. Lock order: setup_, a lane, then the
// QP's and the CQ's own. Reclaim takes a lane to invalidate pages, so nothing that could enter
// reclaim is done in one. Only `prepare` allocates.
//
// The QP is used only in a lane, by a thread that found it in ready_ there. So once ready_ is null
// and each lane has been taken and released, nobody has the QP, and it can be destroyed.
#pragma once

#include "../api/driver_qp.h"
#include "../fw/wqe.hpp"
#include "../queue/cq.hpp"
#include "../user/pd.hpp"

struct pmlx_umr_queue {};

namespace planar::mlx5 {

// Where an mkey's translations come from. Each is an MTT or a KSM.
class XltSource {
public:
    // Writes `size` bytes of them, from the one at `offset`. Calls come in order, in a lane.
    virtual void fill(void* list, u64 offset, u32 size) = 0;

protected:
    ~XltSource() = default;
};

class UmrQueue : public pmlx_umr_queue, Pinned {
public:
    // It holds the pages of 8 MiB. A longer list is loaded in parts, or brings its own memory.
    static constexpr u32 lane_list_size = 16 << 10;
    static constexpr u32 lane_count = 4;

    struct List {
        XltSource& source;
        u64 offset;
        u32 size;
        pmlx_descs* memory; // If it is null, the lane's own serves.
    };

    // It makes the QP, unless there is one that works. `run` then needs no memory.
    Result<> prepare(const Firmware& fw, ib_device* device);
    // It is there from the first `prepare` that succeeds until `destroy`.
    const Pd& pd() const { return *to_pd(pd_->pd); }
    void destroy();

    // It waits for the WQE. A failure stops the QP, and so fails the WQEs of other lanes too.
    Result<> run(u32 key, UmrWqe& wqe, const List* list = nullptr);
    void on_cq_event(Cq& cq);

private:
    struct Buffer {
        Descs list;
    };
    struct Lane {
        Locked<Buffer> buffer{"planar_mlx5_umr_lane"};
        Published<bool> is_taken; // It only steers threads to a free lane.
        Published<bool> is_pending;
        u32 status = 0, vendor_err = 0; // These are valid once is_pending is clear.
        Completion completed;
    };
    struct Setup {
        Unique<pmlx_driver_qp, pmlx_driver_qp_destroy> qp;
    };

    u32 choose_lane();
    Result<> post_and_wait(const pmlx_driver_qp& qp, u32 index, u32 key, const UmrWqe& wqe);
    void reap(Cq& cq);

    Unique<pmlx_driver_pd, pmlx_driver_pd_dealloc> pd_; // It changes only under setup_.
    Lane lanes_[lane_count];
    Published<u32> turn_;
    Published<const pmlx_driver_qp*> ready_;
    Locked<Setup> setup_{"planar_mlx5_umr_setup"};
};

} // namespace planar::mlx5
