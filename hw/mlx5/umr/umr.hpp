// SPDX-License-Identifier: GPL-2.0
// The UMR QP, which changes mkeys by WQE where a command would be slow, or could not.
//
// Every call may sleep. resources_ is held from a call's first WQE until its last has completed, so
// the QP has one user at a time. The QP's, its CQ's and the quarantine's locks come after it.
#pragma once

#include "../api/driver_qp.h"
#include "../mr/mkey.hpp"

namespace planar::mlx5 {

class Umr : Pinned {
public:
    static bool can_load(const Firmware& fw, u64 mtts);

    // It makes the QP, unless that exists. A later `revoke` then needs no memory.
    Result<> prepare(const Firmware& fw, ib_device* device);
    // It loads and enables the `cached` mkey, or if that is null a new one.
    Result<Box<Mkey>> create_user_mr(const Mkey::Params& params, ib_device* device,
                                     Box<Mkey> cached, Umem umem, pmlx_range range, u32 access);
    Result<> rereg_pd_access(const Mkey::Params& params, ib_device* device, Mkey& mkey, u32 access);
    Result<> revoke(const Mkey& mkey);
    void destroy_qp() { resources_.lock()->qp = {}; }

private:
    struct UmrResources {
        Result<> prepare(const Firmware& fw, ib_device* device);
        Result<> load_mtts(const Mkey::Params& params, const Mkey& mkey, u32 free_key);
        Result<> modify(const Mkey& mkey, const UmrWqe& wqe);
        Result<> post(u32 key, const UmrWqe& wqe, bool wait);

        // It holds each mkey that has no pages, so that no process can make that valid.
        Box<Pd> umr_pd;
        FragBuf mtt_lists;
        Unique<pmlx_driver_qp, pmlx_driver_qp_destroy> qp;
    };

    Locked<UmrResources> resources_{"planar_mlx5_umr"};
};

} // namespace planar::mlx5
