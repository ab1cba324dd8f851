// SPDX-License-Identifier: GPL-2.0
// The UMR QP, which changes mkeys by WQE where a command would be slow, or could not.
//
// Every call may sleep. queue_ is held from a call's first WQE until its last has completed, so the
// QP has one user at a time. Reclaim takes queue_ to invalidate pages, so nothing that could enter
// reclaim is done under it. Only `prepare` allocates, under setup_, which comes first.
#pragma once

#include "../api/driver_qp.h"
#include "../mr/mkey.hpp"

namespace planar::mlx5 {

// Where an mkey's translations come from. Each is an MTT or a KSM.
class XltSource {
public:
    // Writes `size` bytes of them, from the one at `offset`. Calls come in order, under queue_.
    virtual void fill(void* list, u64 offset, u32 size) = 0;

protected:
    ~XltSource() = default;
};

class Umr : Pinned {
public:
    // A part of an mkey's translations, in bytes. Both are multiples of xlt_alignment.
    struct XltRange {
        u64 offset, size;
    };

    static bool can_load(const Firmware& fw, u64 mtts);

    // It makes the QP, unless there is one that works. The calls below then need no memory.
    // Returns the PD that holds each mkey without pages, so that no process can make that valid.
    Result<const Pd*> prepare(const Firmware& fw, ib_device* device);
    void destroy_qp();

    // It loads and enables the `cached` mkey, or if that is null a new one.
    Result<Box<Mkey>> create_user_mr(const Mkey::Params& params, ib_device* device,
                                     Box<Mkey> cached, Umem umem, pmlx_range range, u32 access);
    Result<> rereg_pd_access(const Mkey::Params& params, ib_device* device, Mkey& mkey, u32 access);

    // It loads the first `size` bytes of a free mkey, which hardware knows as `free_key` until
    // then.
    Result<> enable(const Mkey& mkey, u32 free_key, const Pd& pd, u64 size, XltSource& source);
    Result<> update(const Mkey& mkey, XltRange range, XltSource& source);
    Result<> revoke(const Mkey& mkey);

private:
    using DriverQp = Unique<pmlx_driver_qp, pmlx_driver_qp_destroy>;
    struct Queue {
        // Each WQE is `wqe` with a list of translations. Only the last changes the mkey's context.
        Result<> load(u32 first_key, u32 last_key, const UmrWqe& wqe, XltRange range,
                      XltSource& source);
        Result<> modify(const Mkey& mkey, const UmrWqe& wqe);
        Result<> post(u32 key, const UmrWqe& wqe, bool wait);
        Result<> check_is_ready(const Mkey& mkey) const;

        Box<Pd> umr_pd;
        FragBuf xlt_lists;
        DriverQp qp;
        bool has_failed;
    };
    struct Setup {};

    Locked<Setup> setup_{"planar_mlx5_umr_setup"};
    Locked<Queue> queue_{"planar_mlx5_umr"};
};

} // namespace planar::mlx5
