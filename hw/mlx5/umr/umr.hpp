// SPDX-License-Identifier: GPL-2.0
// Changes mkeys by UMR WQEs, where a command would be slow, or could not.
//
// Every call may sleep, and several may run at once. The caller lets only one change each mkey.
#pragma once

#include "../mr/mkey.hpp"
#include "umr_queue.hpp"

namespace planar::mlx5 {

// Where lists of translations are written. Without `descs`, a lane's own memory serves.
struct ListMemory {
    Descs descs;
    u32 size = UmrQueue::lane_list_size;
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
    void destroy_qp() { queue_.destroy(); }

    // It loads and enables the `cached` mkey, or if that is null a new one.
    Result<Box<Mkey>> create_user_mr(const Mkey::Params& params, ib_device* device,
                                     Box<Mkey> cached, Umem umem, pmlx_range range, u32 access);
    Result<> rereg_pd_access(const Mkey::Params& params, ib_device* device, Mkey& mkey, u32 access);

    // It loads the first `size` bytes of a free mkey, which hardware knows as `free_key` until
    // then.
    Result<> enable(const Mkey& mkey, u32 free_key, const Pd& pd, u64 size, XltSource& source,
                    const ListMemory& memory = {});
    Result<> update(const Mkey& mkey, XltRange range, XltSource& source);
    Result<> revoke(const Mkey& mkey);

private:
    // Each WQE is `wqe` with a list of translations. Only the last changes the mkey's context.
    Result<> load(u32 first_key, u32 last_key, UmrWqe wqe, XltRange range, XltSource& source,
                  const ListMemory& memory);

    UmrQueue queue_;
};

} // namespace planar::mlx5
