// SPDX-License-Identifier: GPL-2.0
// The UMR WQEs that change an mkey.
#include "mkey.hpp"

namespace planar::mlx5 {
namespace {

constexpr u64 range_mask = MLX5_MKEY_MASK_START_ADDR | MLX5_MKEY_MASK_LEN;

} // namespace

bool Mkey::umr_can_change_atomic() const {
    return fw_->cap(CAP_GEN(atomic)) && !fw_->cap(CAP_GEN(umr_modify_atomic_disabled));
}

u64 Mkey::access_mask() const {
    return MLX5_MKEY_MASK_LR | MLX5_MKEY_MASK_LW | MLX5_MKEY_MASK_RR | MLX5_MKEY_MASK_RW |
           (umr_can_change_atomic() ? MLX5_MKEY_MASK_A : 0);
}

UmrWqe Mkey::local_inv_wqe() {
    UmrWqe wqe{.ctrl = {.flags = MLX5_UMR_INLINE, .mkey_mask = MLX5_MKEY_MASK_FREE}};
    Result<> always_fits;
    Mkc{&wqe.mkc, always_fits}.set(IFC(mkc, free), true);
    return wqe;
}

// Storage consumers post one for each request, so it is written in place and not returned.
Result<> Mkey::set_reg_mr_wqe(UmrWqe& wqe, const ib_reg_wr& wr, const pmlx_mapped_mr& mr) const {
    if (ndescs_ == 0)
        return REFUSE(Error::invalid, "mkey %#x has no pages mapped", key());
    if (wr.access & IB_ACCESS_REMOTE_ATOMIC && !umr_can_change_atomic())
        return REFUSE(Error::invalid, "this firmware lets no WQE give an mkey atomic access");
    const u32 size = align_xlt(u64{ndescs_} * desc_size());
    wqe = {.ctrl = {.flags = MLX5_UMR_CHECK_NOT_FREE,
                    .xlt_octowords = static_cast<u16>(size / octword_size),
                    .mkey_mask = MLX5_MKEY_MASK_FREE | MLX5_MKEY_MASK_KEY | range_mask |
                                 MLX5_MKEY_MASK_PAGE_SIZE | MLX5_MKEY_MASK_EN_RINVAL |
                                 MLX5_MKEY_MASK_SMALL_FENCE | access_mask()},
           .mtts = {size, mr.local_dma_lkey, descs_->dma}};
    // A short list rides in the WQE, which saves the adapter a read.
    if (size == sizeof(wqe.inline_mtts)) {
        wqe.ctrl.flags |= MLX5_UMR_INLINE;
        wqe.inline_mtts = *static_cast<const UmrWqe::InlineMtts*>(descs_->buf);
    }
    Result<> status;
    const Mkc mkc{&wqe.mkc, status};
    set_access_flags(mkc, wr.access);
    mkc.set(IFC(mkc, access_mode_1_0),
            is_indirect_ ? MLX5_MKC_ACCESS_MODE_KLMS : MLX5_MKC_ACCESS_MODE_MTT);
    mkc.set(IFC(mkc, mkey_7_0), static_cast<u8>(wr.key));
    mkc.set(IFC(mkc, en_rinval), true);
    mkc.set(IFC(mkc, start_addr), mr.iova);
    mkc.set(IFC(mkc, len), mr.length);
    mkc.set(IFC(mkc, log_page_size), is_indirect_ ? 0 : std::countr_zero(mr.page_size));
    return status;
}

Result<UmrWqe> Mkey::rereg_wqe(const Pd& pd, u32 access) const {
    UmrWqe wqe{.ctrl = {.flags = MLX5_UMR_INLINE,
                        .mkey_mask = MLX5_MKEY_MASK_FREE | MLX5_MKEY_MASK_PD | access_mask()}};
    Result<> status;
    const Mkc mkc{&wqe.mkc, status};
    set_access_flags(mkc, access);
    mkc.set(IFC(mkc, pd), pd.number());
    mkc.set(IFC(mkc, mkey_7_0), variant_);
    TRY(status);
    return wqe;
}

// In its own PD, a process could make the mkey valid again, with pages that it no longer has.
UmrWqe Mkey::revoke_wqe(const Pd& umr_pd) {
    UmrWqe wqe = local_inv_wqe();
    wqe.ctrl.mkey_mask = MLX5_MKEY_MASK_FREE | MLX5_MKEY_MASK_PD;
    Result<> always_fits;
    Mkc{&wqe.mkc, always_fits}.set(IFC(mkc, pd), umr_pd.number());
    return wqe;
}

Result<UmrWqe> Mkey::enable_wqe(const Pd& pd) const {
    UmrWqe wqe = TRY(rereg_wqe(pd, access_));
    wqe.ctrl.mkey_mask = wqe.ctrl.mkey_mask | MLX5_MKEY_MASK_KEY | range_mask;
    Result<> status;
    const Mkc mkc{&wqe.mkc, status};
    mkc.set(IFC(mkc, start_addr), range_.iova);
    mkc.set(IFC(mkc, len), range_.length);
    TRY(status);
    return wqe;
}

} // namespace planar::mlx5
