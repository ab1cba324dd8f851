// SPDX-License-Identifier: GPL-2.0
#include "umr.hpp"

#include "../qp/transport_qp.hpp"

namespace planar::mlx5 {
namespace {

constexpr u32 max_wqes = 16;
constexpr u32 xlt_list_size = MLX5_ADAPTER_PAGE_SIZE;

// The pages of a umem, and then zeros to the end of the last group.
class PinnedMtts final : public XltSource {
public:
    explicit PinnedMtts(pmlx_umem& umem) : umem_{umem} {}

    void fill(void* list, u64 offset, u32 size) override {
        const u32 count = at_most<u64>(umem_.num_dma_blocks - offset / mtt_size, size / mtt_size);
        pmlx_umem_populate_pas(&umem_, list, count, MLX5_MTT_PERM_RW);
        for (Be64& padding : std::span{static_cast<Be64*>(list), size / mtt_size}.subspan(count))
            padding = 0;
    }

private:
    pmlx_umem& umem_;
};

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

Result<const Pd*> Umr::prepare(const Firmware& fw, ib_device* device) {
    auto only_maker = setup_.lock();
    Queue made{};
    if (auto queue = queue_.lock(); queue->qp && !queue->has_failed)
        return queue->umr_pd.get();
    destroy_qp();
    if (!queue_.lock()->umr_pd) {
        made.umr_pd = TRY(Pd::create(fw));
        TRY(adopt(made.xlt_lists, pmlx_frag_buf_alloc, fw.mdev(),
                  size_t{max_wqes} * xlt_list_size));
        std::swap(*queue_.lock(), made);
    }

    TRY(adopt(made.qp, pmlx_driver_qp_create, device, umr_qp_type, max_wqes));
    Qp& own = *to_qp(made.qp->qp);
    TRY(own.modify({.mask = IB_QP_STATE | IB_QP_PORT, .qp_state = IB_QPS_INIT, .port_num = 1}));
    TRY(own.modify({.mask = IB_QP_STATE, .qp_state = IB_QPS_RTR}));
    TRY(own.modify({.mask = IB_QP_STATE, .qp_state = IB_QPS_RTS}));
    auto queue = queue_.lock();
    queue->qp = std::move(made.qp);
    queue->has_failed = false;
    return queue->umr_pd.get();
}

// It is destroyed after the lock is released.
void Umr::destroy_qp() { const DriverQp qp = std::move(queue_.lock()->qp); }

Result<> Umr::Queue::check_is_ready(const Mkey& mkey) const {
    if (!mkey.exists())
        return REFUSE(Error::invalid, "mkey %#x is destroyed, and may be another's", mkey.key());
    if (!qp || has_failed)
        return REFUSE(Error::io, "there is no UMR QP to change mkey %#x", mkey.key());
    return {};
}

// After a failure the QP is stopped, with any WQE that still names our lists or the caller's mkey.
// The next `prepare` makes a new one.
Result<> Umr::Queue::post(u32 key, const UmrWqe& wqe, bool wait) {
    static_assert(find_qp_traits(umr_qp_type)->kind == QpTraits::Kind::transport);
    const auto& own = *static_cast<TransportQp*>(qp->qp);
    Result<> result = own.sq().post_umr(key, wqe, wait);
    if (result && wait)
        result = wait_for_cqe(*to_cq(qp->cq), key);
    if (!result) {
        const NoReclaim for_the_command;
        static_cast<void>(run_with_retry([&] { return own.halt(); }));
        has_failed = true;
    }
    return result;
}

Result<> Umr::Queue::modify(const Mkey& mkey, const UmrWqe& wqe) {
    TRY(check_is_ready(mkey));
    return post(mkey.key(), wqe, true);
}

// Each WQE loads one list. We wait before a list is reused.
Result<> Umr::Queue::load(u32 first_key, u32 last_key, const UmrWqe& wqe, XltRange range,
                          XltSource& source) {
    const u32 page_shift = xlt_lists->page_shift;
    for (u64 done = 0; done < range.size; done += xlt_list_size) {
        const u32 slot = done / xlt_list_size % max_wqes;
        const pmlx_frag& frag = xlt_lists->frags[slot * xlt_list_size >> page_shift];
        const u32 in_frag = slot * xlt_list_size & ((1U << page_shift) - 1);
        const u32 size = at_most<u64>(range.size - done, xlt_list_size);
        source.fill(static_cast<u8*>(frag.buf) + in_frag, range.offset + done, size);

        const u64 xlt_offset = (range.offset + done) / octword_size;
        const bool is_last = done + size == range.size;
        TRY(post(
            is_last ? last_key : first_key,
            {.ctrl = {.flags = static_cast<u8>(wqe.ctrl.flags | MLX5_UMR_TRANSLATION_OFFSET_EN),
                      .xlt_octowords = static_cast<u16>(size / octword_size),
                      .xlt_offset = static_cast<u16>(xlt_offset),
                      .mkey_mask = is_last ? wqe.ctrl.mkey_mask : Be64{},
                      .xlt_offset_47_16 = static_cast<u32>(xlt_offset >> 16)},
             .mkc = wqe.mkc,
             .mtts = {size, qp->local_dma_lkey, frag.dma + in_frag}},
            is_last || slot == max_wqes - 1));
    }
    return {};
}

Result<> Umr::enable(const Mkey& mkey, u32 free_key, const Pd& pd, u64 size, XltSource& source) {
    UmrWqe wqe = TRY(mkey.enable_wqe(pd));
    wqe.ctrl.flags = MLX5_UMR_CHECK_NOT_FREE;
    auto queue = queue_.lock();
    TRY(queue->check_is_ready(mkey));
    return queue->load(free_key, mkey.key(), wqe, {0, size}, source);
}

Result<> Umr::update(const Mkey& mkey, XltRange range, XltSource& source) {
    auto queue = queue_.lock();
    TRY(queue->check_is_ready(mkey));
    return queue->load(mkey.key(), mkey.key(), {.ctrl = {.flags = MLX5_UMR_CHECK_FREE}}, range,
                       source);
}

Result<Box<Mkey>> Umr::create_user_mr(const Mkey::Params& params, ib_device* device,
                                      Box<Mkey> cached, Umem umem, pmlx_range range, u32 access) {
    Box<Mkey> mkey = std::move(cached);
    const Pd& umr_pd = *TRY(prepare(params.fw, device));
    if (!mkey)
        mkey = TRY(Mkey::create_free({params.fw, umr_pd, params.variant}, *umem, access));
    const u32 free_key = mkey->key();
    mkey->assign(std::move(umem), range, access);
    PinnedMtts mtts{mkey->umem()};
    TRY(enable(*mkey, free_key, params.pd, align_xlt(mkey->umem().num_dma_blocks * mtt_size),
               mtts));
    return mkey;
}

Result<> Umr::rereg_pd_access(const Mkey::Params& params, ib_device* device, Mkey& mkey,
                              u32 access) {
    const UmrWqe wqe = TRY(mkey.rereg_wqe(params.pd, access));
    TRY(prepare(params.fw, device));
    TRY(queue_.lock()->modify(mkey, wqe));
    mkey.set_access(access);
    return {};
}

Result<> Umr::revoke(const Mkey& mkey) {
    auto queue = queue_.lock();
    TRY(queue->check_is_ready(mkey));
    return queue->post(mkey.key(), Mkey::revoke_wqe(*queue->umr_pd), true);
}

} // namespace planar::mlx5
