// SPDX-License-Identifier: GPL-2.0
#include "umr.hpp"

#include "../fw/dma_blocks.hpp"

namespace planar::mlx5 {
namespace {

// A WQE counts the octwords of its list in 16 bits, and this is the last power of two that fits.
constexpr u32 max_list_size = 512 << 10;

// The pages of a umem, and then zeros to the end of the last group.
class PinnedMtts final : public XltSource {
public:
    explicit PinnedMtts(const pmlx_umem& umem) : count_{umem.num_dma_blocks}, blocks_{umem} {}

    void fill(void* list, u64 offset, u32 size) override {
        const std::span mtts{static_cast<Be64*>(list), size / mtt_size};
        const size_t count = at_most<u64>(count_ - offset / mtt_size, mtts.size());
        blocks_.fill(mtts.first(count), MLX5_MTT_PERM_RW);
        for (Be64& padding : mtts.subspan(count))
            padding = 0;
    }

private:
    u64 count_;
    DmaBlocks blocks_;
};

Result<> check_exists(const Mkey& mkey) {
    if (!mkey.exists())
        return REFUSE(Error::invalid, "mkey %#x is destroyed, and may be another's", mkey.key());
    return {};
}

} // namespace

bool Umr::can_load(const Firmware& fw, u64 mtts) {
    constexpr u64 max_with_16_bit_offsets = 1U << 16;
    return mtts < max_with_16_bit_offsets || fw.cap(CAP_GEN(umr_extended_translation_offset));
}

Result<const Pd*> Umr::prepare(const Firmware& fw, ib_device* device) {
    TRY(queue_.prepare(fw, device));
    return &queue_.pd();
}

Result<> Umr::load(u32 first_key, u32 last_key, UmrWqe wqe, XltRange range, XltSource& source,
                   const ListMemory& memory) {
    const Be64 mkey_mask = wqe.ctrl.mkey_mask;
    wqe.ctrl.flags |= MLX5_UMR_TRANSLATION_OFFSET_EN;
    for (u64 done = 0; done < range.size; done += memory.size) {
        const u32 size = at_most<u64>(range.size - done, memory.size);
        const UmrQueue::List list{source, range.offset + done, size, memory.descs.get()};
        const u64 xlt_offset = list.offset / octword_size;
        const bool is_last = done + list.size == range.size;
        wqe.ctrl.xlt_octowords = static_cast<u16>(list.size / octword_size);
        wqe.ctrl.xlt_offset = static_cast<u16>(xlt_offset);
        wqe.ctrl.xlt_offset_47_16 = static_cast<u32>(xlt_offset >> 16);
        wqe.ctrl.mkey_mask = is_last ? mkey_mask : Be64{};
        TRY(queue_.run(is_last ? last_key : first_key, wqe, &list));
    }
    return {};
}

Result<> Umr::enable(const Mkey& mkey, u32 free_key, const Pd& pd, u64 size, XltSource& source,
                     const ListMemory& memory) {
    TRY(check_exists(mkey));
    UmrWqe wqe = TRY(mkey.enable_wqe(pd));
    wqe.ctrl.flags = MLX5_UMR_CHECK_NOT_FREE;
    return load(free_key, mkey.key(), wqe, {0, size}, source, memory);
}

Result<> Umr::update(const Mkey& mkey, XltRange range, XltSource& source) {
    TRY(check_exists(mkey));
    return load(mkey.key(), mkey.key(), {.ctrl = {.flags = MLX5_UMR_CHECK_FREE}}, range, source,
                {});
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
    const u64 size = align_xlt(mkey->umem().num_dma_blocks * mtt_size);
    // Each list costs a round trip to the adapter, so a large region borrows memory for long ones.
    ListMemory memory;
    if (const u32 wanted = at_most<u64>(size, max_list_size); wanted > memory.size)
        if (pmlx_descs* descs = pmlx_descs_try_alloc(params.fw.mdev(), wanted))
            memory = {Descs{descs}, wanted};
    const Result<> enabled = enable(*mkey, free_key, params.pd, size, mtts, memory);
    if (has_timed_out(enabled) && memory.descs)
        params.fw.quarantine().add({.descs = std::move(memory.descs)});
    TRY(enabled);
    return mkey;
}

Result<> Umr::rereg_pd_access(const Mkey::Params& params, ib_device* device, Mkey& mkey,
                              u32 access) {
    TRY(check_exists(mkey));
    UmrWqe wqe = TRY(mkey.rereg_wqe(params.pd, access));
    TRY(prepare(params.fw, device));
    TRY(queue_.run(mkey.key(), wqe));
    mkey.set_access(access);
    return {};
}

// Each region was registered after a `prepare`, so the PD is there.
Result<> Umr::revoke(const Mkey& mkey) {
    TRY(check_exists(mkey));
    UmrWqe wqe = Mkey::revoke_wqe(queue_.pd());
    return queue_.run(mkey.key(), wqe);
}

} // namespace planar::mlx5
