// SPDX-License-Identifier: GPL-2.0
#include "umr.hpp"

#include "../qp/transport_qp.hpp"

namespace planar::mlx5 {
namespace {

constexpr u32 max_wqes = 16;
constexpr u32 mtt_list_size = MLX5_ADAPTER_PAGE_SIZE, mtts_per_list = mtt_list_size / mtt_size;

// A UMR WQE takes microseconds, which is less than an interrupt would. We give up after 30 s.
Result<> wait_for_cqe(Cq& cq, u32 key) {
    constexpr u32 busy_polls = 200, short_sleeps = 200, long_sleeps = 30'000;
    for (u32 polls = 0; polls < busy_polls + short_sleeps + long_sleeps; ++polls) {
        if (const auto wc = cq.poll_one()) {
            if (wc->status != IB_WC_SUCCESS)
                return REFUSE(Error::io, "the UMR WQE for mkey %#x has status %u, vendor_err %#x",
                              key, wc->status, wc->vendor_err);
            return {};
        }
        if (polls >= busy_polls)
            planar_sleep_us(polls < busy_polls + short_sleeps ? 20 : 1000);
    }
    return REFUSE(Error::timed_out, "the UMR WQE for mkey %#x never completed", key);
}

} // namespace

bool Umr::can_load(const Firmware& fw, u64 mtts) {
    constexpr u64 max_with_16_bit_offsets = 1U << 16;
    return mtts < max_with_16_bit_offsets || fw.cap(CAP_GEN(umr_extended_translation_offset));
}

Result<> Umr::UmrResources::prepare(const Firmware& fw, ib_device* device) {
    if (qp)
        return {};
    if (!umr_pd)
        umr_pd = TRY(Pd::create(fw));
    decltype(qp) made;
    TRY(adopt(made, pmlx_driver_qp_create, device, umr_qp_type, max_wqes));
    Qp& own = *to_qp(made->qp);
    TRY(own.modify({.mask = IB_QP_STATE | IB_QP_PORT, .qp_state = IB_QPS_INIT, .port_num = 1}));
    TRY(own.modify({.mask = IB_QP_STATE, .qp_state = IB_QPS_RTR}));
    TRY(own.modify({.mask = IB_QP_STATE, .qp_state = IB_QPS_RTS}));
    qp = std::move(made);
    return {};
}

// A failure leaves the QP in error, so it is destroyed, and the next user makes a new one. That
// also stops any WQE that still names our lists or the caller's mkey.
Result<> Umr::UmrResources::post(u32 key, const UmrWqe& wqe, bool wait) {
    static_assert(find_qp_traits(umr_qp_type)->kind == QpTraits::Kind::transport);
    Result<> result = static_cast<TransportQp*>(qp->qp)->sq().post_umr(key, wqe, wait);
    if (result && wait)
        result = wait_for_cqe(*to_cq(qp->cq), key);
    if (!result)
        qp = {};
    return result;
}

Result<> Umr::UmrResources::modify(const Mkey& mkey, const UmrWqe& wqe) {
    if (!mkey.exists())
        return REFUSE(Error::invalid, "mkey %#x is destroyed, and may be another's", mkey.key());
    return post(mkey.key(), wqe, true);
}

// Each WQE loads one list, and the last also enables the mkey. Until then, hardware knows it as
// `free_key`. We wait before a list is reused.
Result<> Umr::UmrResources::load_mtts(const Mkey::Params& params, const Mkey& mkey, u32 free_key) {
    const UmrWqe enable = TRY(mkey.enable_wqe(params.pd));
    if (!mtt_lists)
        TRY(adopt(mtt_lists, pmlx_frag_buf_alloc, params.fw.mdev(),
                  size_t{max_wqes} * mtt_list_size));
    const u32 page_shift = mtt_lists->page_shift;
    const u64 mtts = mkey.umem().num_dma_blocks;
    for (u64 done = 0; done < mtts; done += mtts_per_list) {
        const u32 slot = done / mtts_per_list % max_wqes;
        const pmlx_frag& frag = mtt_lists->frags[slot * mtt_list_size >> page_shift];
        const u32 in_frag = slot * mtt_list_size & ((1U << page_shift) - 1);
        const u32 count = at_most<u64>(mtts - done, mtts_per_list), padded = align_mtts(count);
        Be64* list = static_cast<Be64*>(frag.buf) + in_frag / mtt_size;
        pmlx_umem_populate_pas(&mkey.umem(), list, count, MLX5_MTT_PERM_RW);
        for (u32 index = count; index < padded; ++index)
            list[index] = 0;
        const u64 xlt_offset = done / mtts_per_octword;
        const bool is_last = done + count == mtts;
        TRY(post(is_last ? mkey.key() : free_key,
                 {.ctrl = {.flags = MLX5_UMR_CHECK_NOT_FREE | MLX5_UMR_TRANSLATION_OFFSET_EN,
                           .xlt_octowords = static_cast<u16>(padded / mtts_per_octword),
                           .xlt_offset = static_cast<u16>(xlt_offset),
                           .mkey_mask = is_last ? enable.ctrl.mkey_mask : Be64{},
                           .xlt_offset_47_16 = static_cast<u32>(xlt_offset >> 16)},
                  .mkc = enable.mkc,
                  .mtts = {padded * mtt_size, qp->local_dma_lkey, frag.dma + in_frag}},
                 is_last || slot == max_wqes - 1));
    }
    return {};
}

Result<> Umr::prepare(const Firmware& fw, ib_device* device) {
    return resources_.lock()->prepare(fw, device);
}

Result<Box<Mkey>> Umr::create_user_mr(const Mkey::Params& params, ib_device* device,
                                      Box<Mkey> cached, Umem umem, pmlx_range range, u32 access) {
    Box<Mkey> mkey = std::move(cached);
    auto resources = resources_.lock();
    TRY(resources->prepare(params.fw, device));
    if (!mkey)
        mkey =
            TRY(Mkey::create_free({params.fw, *resources->umr_pd, params.variant}, *umem, access));
    const u32 free_key = mkey->key();
    mkey->assign(std::move(umem), range, access);
    TRY(resources->load_mtts(params, *mkey, free_key));
    return mkey;
}

Result<> Umr::rereg_pd_access(const Mkey::Params& params, ib_device* device, Mkey& mkey,
                              u32 access) {
    const UmrWqe wqe = TRY(mkey.rereg_wqe(params.pd, access));
    auto resources = resources_.lock();
    TRY(resources->prepare(params.fw, device));
    TRY(resources->modify(mkey, wqe));
    mkey.set_access(access);
    return {};
}

Result<> Umr::revoke(const Mkey& mkey) {
    auto resources = resources_.lock();
    if (!resources->qp)
        return REFUSE(Error::io, "there is no UMR QP to revoke mkey %#x", mkey.key());
    return resources->modify(mkey, Mkey::revoke_wqe(*resources->umr_pd));
}

} // namespace planar::mlx5
