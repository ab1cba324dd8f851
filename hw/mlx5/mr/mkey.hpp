// SPDX-License-Identifier: GPL-2.0
// Memory keys of every kind. mkey.cpp makes them, and umr_wqes.cpp has the WQEs that change them.
//
// Making or destroying one may sleep, and the rest serves any context. An Mkey has no lock:
// ib_uverbs lets one verb at a time change a region, and a kernel consumer owns its regions.
#pragma once

#include "../api/attrs.h"
#include "../fw/wqe.hpp"
#include "../user/pd.hpp"
#include "../user/udata.hpp"

struct pmlx_mkey {};

namespace planar::mlx5 {

class MkeyCache;

// ib_access_writable is true of these.
inline constexpr u32 writable_access =
    IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC | IB_ACCESS_MW_BIND;

// A UMR WQE loads MTTs in whole groups.
constexpr u64 align_mtts(u64 count) {
    constexpr u64 group = MLX5_UMR_MTT_NUM_ENTRIES_ALIGNMENT;
    return (count + group - 1) / group * group;
}

class Mkey : public pmlx_mkey, Pinned {
public:
    struct Params {
        const Firmware& fw;
        const Pd& pd;
        u8 variant; // This is the key's low byte, which tells it from earlier keys of its index.
    };

    static u32 max_fast_reg_pages(const Firmware& fw);
    // It has a bit for each size that a region's pages may have.
    static u64 pgsz_bitmap(const Firmware& fw);

    // It reaches all of memory, by DMA address.
    static Result<Box<Mkey>> create_dma(const Params& params, u32 access);
    // The kernel fills it by `set_page` and an IB_WR_REG_MR.
    static Result<Box<Mkey>> create_fast_reg(const Params& params, u32 mr_type, u32 max_num_sg);
    // Its process binds it, with WQEs of its own.
    static Result<Box<Mkey>> create_mw(const Params& params, u32 mw_type, const pmlx_udata& udata);
    // It fits such a region, and starts free, for Umr to load and enable.
    static Result<Box<Mkey>> create_free(const Params& params, const pmlx_umem& umem, u32 access);
    // The command itself lists the pages, for a region that Umr cannot load.
    static Result<Box<Mkey>> create_populated(const Params& params, Umem umem, pmlx_range range,
                                              u32 access);
    ~Mkey();
    // Unlike other objects' destroy, it fails for ever after a time-out: a peer may still get in.
    Result<> destroy();
    bool exists() const { return index_.exists(); }

    // This is the lkey, and the rkey too.
    u32 key() const { return index_.number() << variant_bits | variant_; }
    const pmlx_range& range() const { return range_; }
    u32 access() const { return access_; }
    void set_access(u32 access) { access_ = access; }
    bool has_umem() const { return static_cast<bool>(umem_); }
    pmlx_umem& umem() const { return *umem_; }

    void begin_pages();
    Result<> set_page(u64 dma);
    void end_pages();

    static UmrWqe local_inv_wqe();
    Result<UmrWqe> reg_mr_wqe(const pmlx_reg_wr& wr) const;
    bool umr_can_change_access(u32 access) const { return !((access ^ access_) & fixed_.access); }
    Result<UmrWqe> rereg_wqe(const Pd& pd, u32 access) const;

    // To serve another region, an mkey is revoked, drops its umem, takes another and is enabled.
    static UmrWqe revoke_wqe(const Pd& umr_pd);
    void drop_umem() { umem_ = {}; }
    bool is_revoked() const { return range_.length != 0 && !has_umem(); }
    bool fits(const pmlx_umem& umem, u32 access) const;
    void assign(Umem umem, pmlx_range range, u32 access);
    Result<UmrWqe> enable_wqe(const Pd& pd) const;

    // It goes there when its region is freed, unless this is null.
    MkeyCache* cache = nullptr;

private:
    using Mkc = Writer<LAYOUT(mkc)>;
    static constexpr u32 variant_bits = 8;

    static void set_access_flags(Mkc mkc, u32 access);
    bool umr_can_change_atomic() const;
    u64 access_mask() const;
    void fix_layout(const Firmware& fw, const pmlx_umem& umem);
    void set_layout(Mkc mkc) const;
    template <typename Fill>
    Result<> create(const Params& params, u32 access, size_t pas_size, Fill fill);

    const Firmware* fw_ = nullptr;
    Umem umem_;
    pmlx_range range_{};
    u32 access_ = 0;
    // No UMR WQE can change these of a user's region.
    struct {
        u64 mtts;
        u32 page_shift;
        u32 access;
    } fixed_{};
    Descs descs_; // These are a fast registration's MTTs.
    u32 ndescs_ = 0;
    u32 max_descs_ = 0;
    OWNED(destroy_mkey, DESTROY_MKEY, mkey_index) index_;
    u8 variant_ = 0;
};

inline Mkey* to_mkey(pmlx_mkey* mkey) { return static_cast<Mkey*>(mkey); }
inline const Mkey* to_mkey(const pmlx_mkey* mkey) { return static_cast<const Mkey*>(mkey); }

} // namespace planar::mlx5
