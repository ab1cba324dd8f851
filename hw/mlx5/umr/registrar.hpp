// SPDX-License-Identifier: GPL-2.0
// Registers pinned memory. It chooses between a cached mkey, a free one and a populated
// one.
//
// Every call may sleep, and several may run at once. It holds no lock while it calls Umr or a
// cache.
#pragma once

#include "mkey_cache.hpp"
#include "umr.hpp"

namespace planar::mlx5 {

class Registrar : Pinned {
public:
    Result<Box<Mkey>> reg_user_mr(const Mkey::Params& params, const pmlx_udata& udata,
                                  pmlx_range range, u32 access);
    Result<Box<Mkey>> reg_dmabuf_mr(const Mkey::Params& params, const pmlx_udata& udata, int fd,
                                    pmlx_range range, u32 access);
    // It changes `mkey` in place and returns null, or revokes it and returns a new one.
    Result<Box<Mkey>> rereg_user_mr(const Mkey::Params& params, const pmlx_udata& udata, Mkey& mkey,
                                    const pmlx_rereg_attr& attr);

    // These three take an mkey of any kind. Once either of the first two has succeeded, no peer can
    // use it.
    Result<Box<Mkey>> replace(Mkey& mkey, Box<Mkey> replacement);
    Result<> revoke_or_destroy(Mkey& mkey);
    void dereg_mr(Box<Mkey> mkey);

    u64 reg_pages() { return reg_pages_.lock()->count; }
    Umr& umr() { return umr_; }

private:
    struct RegPages {
        u64 count;
    };

    Result<Box<Mkey>> create_mkey(const Mkey::Params& params, const pmlx_udata& udata, Umem umem,
                                  pmlx_range range, u32 access);
    Result<Box<Mkey>> reg_umem(const Mkey::Params& params, const pmlx_udata& udata, Umem umem,
                               pmlx_range range, u32 access);
    Result<> revoke(Mkey& mkey);

    SpinLocked<RegPages> reg_pages_{"planar_mlx5_reg_pages"};
    Umr umr_;
};

} // namespace planar::mlx5
