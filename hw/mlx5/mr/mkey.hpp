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
#include "dm.hpp"

struct pmlx_mkey {};

namespace planar::mlx5 {

class MkeyCache;

// ib_access_writable is true of these.
inline constexpr u32 writable_access =
    IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC | IB_ACCESS_MW_BIND;

// A UMR WQE loads its translations (XLT), of any kind, in whole groups of this many bytes.
inline constexpr u32 xlt_alignment = MLX5_UMR_MTT_NUM_ENTRIES_ALIGNMENT * mtt_size;
constexpr u64 align_xlt(u64 bytes) { return (bytes + xlt_alignment - 1) & -u64{xlt_alignment}; }
constexpr u64 align_mtts(u64 count) { return align_xlt(count * mtt_size) / mtt_size; }

// Whoever changes an mkey's pages while it is valid. odp/ has the kinds.
class Pager : Pinned {
public:
    virtual ~Pager() = default;
    // A virtual destructor needs this, though only Box frees a Pager.
    static void operator delete(void* pager) { planar_free(pager); }

    // Once it has succeeded, the adapter reaches no page through the mkey, and never will.
    virtual Result<> revoke() = 0;
    // Returns the range with which a process would register the same again.
    virtual pmlx_range asked_range() const = 0;
};

class Mkey : public pmlx_mkey, Pinned {
public:
    struct Params {
        const Firmware& fw;
        const Pd& pd;
        u8 variant; // This is the key's low byte, which tells it from earlier keys of its index.
    };

    static u32 max_fast_reg_pages(const Firmware& fw);
    static bool has_sg_gaps(const Firmware& fw);
    // It has a bit for each size that a region's pages may have.
    static u64 pgsz_bitmap(const Firmware& fw);

    // It reaches all of memory, by DMA address.
    static Result<Box<Mkey>> create_dma(const Params& params, u32 access);
    // The kernel fills it by `set_page`, or with gaps by `set_klm`, and an IB_WR_REG_MR.
    static Result<Box<Mkey>> create_fast_reg(const Params& params, u32 mr_type, u32 max_num_sg);
    // Its process binds it, with WQEs of its own.
    static Result<Box<Mkey>> create_mw(const Params& params, u32 mw_type, const pmlx_udata& udata);
    // It fits such a region, and starts free, for Umr to load and enable.
    static Result<Box<Mkey>> create_free(const Params& params, const pmlx_umem& umem, u32 access);
    // Likewise for an indirect mkey, whose `count` KSMs each name another for 1 << log_size bytes.
    static Result<Box<Mkey>> create_free_ksm(const Params& params, u64 count, u32 log_size,
                                             u32 access);
    // It has every address and no page, so that each access is a page fault.
    static Result<Box<Mkey>> create_null(const Params& params);
    // Work requests address it from 0, which is `range.start` in the block.
    static Result<Box<Mkey>> create_dm(const Params& params, const Dm& dm, pmlx_range range,
                                       u32 access);
    // The command itself lists the pages, for a region that Umr cannot load.
    static Result<Box<Mkey>> create_populated(const Params& params, Umem umem, pmlx_range range,
                                              u32 access);
    ~Mkey();
    // Unlike other objects' destroy, it fails for ever after a time-out: a peer may still get in.
    Result<> destroy();
    bool exists() const { return index_.exists(); }

    // This is the lkey, and the rkey too.
    u32 key() const { return index_.number() << variant_bits | variant_; }
    static constexpr u32 index_of(u32 key) { return key >> variant_bits; }
    const pmlx_range& range() const { return range_; }
    u32 access() const { return access_; }
    void set_access(u32 access) { access_ = access; }
    bool has_umem() const { return static_cast<bool>(umem_); }
    pmlx_umem& umem() const { return *umem_; }

    void begin_pages();
    Result<> set_page(u64 dma);
    Result<> set_klm(u64 dma, u32 length, u32 lkey);
    void end_pages();

    static UmrWqe local_inv_wqe();
    Result<> set_reg_mr_wqe(UmrWqe& wqe, const ib_reg_wr& wr, const pmlx_mapped_mr& mr) const;
    bool umr_can_change_access(u32 access) const { return !((access ^ access_) & fixed_.access); }
    Result<UmrWqe> rereg_wqe(const Pd& pd, u32 access) const;

    // To serve another region, an mkey is revoked, drops its umem, takes another and is enabled.
    static UmrWqe revoke_wqe(const Pd& umr_pd);
    void drop_umem() {
        umem_ = {};
        is_revoked_ = true;
    }
    bool is_revoked() const { return is_revoked_; }
    bool fits(const pmlx_umem& umem, u32 access) const;
    void assign(Umem umem, pmlx_range range, u32 access);
    Result<UmrWqe> enable_wqe(const Pd& pd) const;

    // It goes there when its region is freed, unless this is null.
    MkeyCache* cache = nullptr;
    // Only a region with on-demand paging has one.
    Box<Pager> pager;

private:
    using Mkc = Writer<LAYOUT(mkc)>;
    static constexpr u32 variant_bits = 8;

    static void set_access_flags(Mkc mkc, u32 access);
    bool umr_can_change_atomic() const;
    u64 access_mask() const;
    void fix_layout(const Firmware& fw, const pmlx_umem& umem);
    void set_layout(Mkc mkc) const;
    Result<> create_as_free(const Params& params, u32 access);
    template <typename Desc> Result<> append_desc(const Desc& desc);
    u32 desc_size() const { return is_indirect_ ? sizeof(mlx5_klm) : mtt_size; }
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
    bool is_indirect_ = false;
    bool is_revoked_ = false;
    Descs descs_; // These are a fast registration's MTTs or KLMs.
    u32 ndescs_ = 0;
    u32 max_descs_ = 0;
    OWNED(destroy_mkey, DESTROY_MKEY, mkey_index) index_;
    u8 variant_ = 0;
};

inline Mkey* to_mkey(pmlx_mkey* mkey) { return static_cast<Mkey*>(mkey); }
inline const Mkey* to_mkey(const pmlx_mkey* mkey) { return static_cast<const Mkey*>(mkey); }

} // namespace planar::mlx5
