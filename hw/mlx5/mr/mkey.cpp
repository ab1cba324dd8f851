// SPDX-License-Identifier: GPL-2.0
#include "mkey.hpp"

#include "../fw/dma_blocks.hpp"

namespace planar::mlx5 {
namespace {

using CreateIn = Writer<LAYOUT(create_mkey_in)>;

// Some firmware leaves the choice to the function's PCIe Device Control register.
bool can_relax_reads(const Firmware& fw) {
    return fw.cap(CAP_GEN(relaxed_ordering_read)) ||
           (fw.cap(CAP_GEN(relaxed_ordering_read_pci_enabled)) &&
            pmlx_pcie_relaxed_ordering_enabled(fw.mdev()));
}

} // namespace

// One WQE loads them all, and counts their octwords in 16 bits.
u32 Mkey::max_fast_reg_pages(const Firmware& fw) {
    return at_most(fw.limit(CAP_GEN(log_max_klm_list_size)), 1U << 16);
}

bool Mkey::has_sg_gaps(const Firmware& fw) {
    return fw.cap(CAP_GEN(imaicl)) && !fw.cap(CAP_GEN(umr_indirect_mkey_disabled));
}

// Firmware that states no largest size, or whose UMR WQEs have five bits for it, goes to 2 GiB.
u64 Mkey::pgsz_bitmap(const Firmware& fw) {
    constexpr u32 usual_max = 31;
    const u32 min =
        at_least<u32>(fw.cap(CAP_GEN_2(log_min_mkey_entity_size)), MLX5_ADAPTER_PAGE_SHIFT);
    const u32 stated = fw.cap(CAP_GEN_2(max_mkey_log_entity_size_mtt)) ?: usual_max;
    const u32 max = fw.cap(CAP_GEN_2(umr_log_entity_size_5)) ? stated : at_most(stated, usual_max);
    return ~u64{0} << min & ~u64{0} >> (63 - max);
}

void Mkey::set_access_flags(Mkc mkc, u32 access) {
    constexpr u32 any_qpn = IB_QPN_MASK;
    mkc.set(IFC(mkc, lr), true);
    mkc.set(IFC(mkc, lw), (access & IB_ACCESS_LOCAL_WRITE) != 0);
    mkc.set(IFC(mkc, rr), (access & IB_ACCESS_REMOTE_READ) != 0);
    mkc.set(IFC(mkc, rw), (access & IB_ACCESS_REMOTE_WRITE) != 0);
    mkc.set(IFC(mkc, a), (access & IB_ACCESS_REMOTE_ATOMIC) != 0);
    mkc.set(IFC(mkc, qpn), any_qpn);
}

// `fill` sets what is particular to the kind of mkey.
template <typename Fill>
Result<> Mkey::create(const Params& params, u32 access, size_t pas_size, Fill fill) {
    const Firmware& fw = params.fw;
    fw_ = &fw;
    COMMAND(create_mkey, CREATE_MKEY) command{pas_size};
    const auto mkc = command.in().at(IFC(create_mkey_in, memory_key_mkey_entry));
    set_access_flags(mkc, access);
    if (access & IB_ACCESS_RELAXED_ORDERING) {
        mkc.set(IFC(mkc, relaxed_ordering_write), fw.cap(CAP_GEN(relaxed_ordering_write)));
        mkc.set(IFC(mkc, relaxed_ordering_read), can_relax_reads(fw));
    }
    mkc.set(IFC(mkc, pd), params.pd.number());
    mkc.set(IFC(mkc, mkey_7_0), params.variant);
    fill(command.in(), mkc);
    TRY(index_.create(fw, command, IFC(create_mkey_out, mkey_index)));
    variant_ = params.variant;
    access_ = access;
    return {};
}

Result<Box<Mkey>> Mkey::create_dma(const Params& params, u32 access) {
    auto mkey = TRY(make_box<Mkey>());
    TRY(mkey->create(params, access | IB_ACCESS_RELAXED_ORDERING, 0, [&](CreateIn, Mkc mkc) {
        mkc.set(IFC(mkc, access_mode_1_0), MLX5_MKC_ACCESS_MODE_PA);
        mkc.set(IFC(mkc, length64), true);
        mkc.set(IFC(mkc, ma_translation_mode), params.fw.cap(CAP_GEN(ats)));
    }));
    return mkey;
}

Result<Box<Mkey>> Mkey::create_fast_reg(const Params& params, u32 mr_type, u32 max_num_sg) {
    const Firmware& fw = params.fw;
    const bool has_gaps = mr_type == IB_MR_TYPE_SG_GAPS && has_sg_gaps(fw);
    if (mr_type != IB_MR_TYPE_MEM_REG && !has_gaps)
        return REFUSE(Error::unsupported, "there are no regions of mr_type %u", mr_type);
    // A KLM is a whole octword.
    constexpr u32 max_klms = (1U << 16) - xlt_alignment / octword_size;
    if (const u32 max = at_most(max_fast_reg_pages(fw), has_gaps ? max_klms : ~0U);
        max_num_sg == 0 || max_num_sg > max)
        return REFUSE(Error::invalid, "max_num_sg %u is not 1 to %u", max_num_sg, max);

    auto mkey = TRY(make_box<Mkey>());
    mkey->is_indirect_ = has_gaps;
    const u64 size = align_xlt(u64{max_num_sg} * mkey->desc_size());
    mkey->max_descs_ = size / mkey->desc_size();
    TRY(adopt(mkey->descs_, pmlx_descs_alloc, fw.mdev(), size));
    TRY(mkey->create(params, IB_ACCESS_RELAXED_ORDERING, 0, [&](CreateIn, Mkc mkc) {
        mkc.set(IFC(mkc, access_mode_1_0),
                has_gaps ? MLX5_MKC_ACCESS_MODE_KLMS : MLX5_MKC_ACCESS_MODE_MTT);
        mkc.set(IFC(mkc, free), true);
        mkc.set(IFC(mkc, umr_en), true);
        mkc.set(IFC(mkc, translations_octword_size), size / octword_size);
        mkc.set(IFC(mkc, log_page_size), has_gaps ? 0 : fw.info().page_shift);
        mkc.set(IFC(mkc, ma_translation_mode), !has_gaps && fw.cap(CAP_GEN(ats)));
    }));
    return mkey;
}

Result<Box<Mkey>> Mkey::create_dm(const Params& params, const Dm& dm, pmlx_range range,
                                  u32 access) {
    constexpr u32 allowed = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_READ |
                            IB_ACCESS_REMOTE_ATOMIC | IB_ZERO_BASED;
    if (access & ~allowed)
        return REFUSE(Error::invalid, "device memory cannot have the access %#x",
                      access & ~allowed);
    auto mkey = TRY(make_box<Mkey>());
    mkey->range_ = range;
    TRY(mkey->create(params, access, 0, [&](CreateIn, Mkc mkc) {
        constexpr auto low_bits = IFC(mkc, access_mode_1_0);
        mkc.set(low_bits, MLX5_MKC_ACCESS_MODE_MEMIC & low_bits.max);
        mkc.set(IFC(mkc, access_mode_4_2), MLX5_MKC_ACCESS_MODE_MEMIC >> low_bits.bits);
        mkc.set(IFC(mkc, start_addr), dm.bar_offset() + range.start);
        mkc.set(IFC(mkc, len), range.length);
    }));
    return mkey;
}

// One group of empty MTTs covers all 64 bits.
Result<Box<Mkey>> Mkey::create_null(const Params& params) {
    constexpr u32 mtts = align_mtts(1), octwords = mtts / mtts_per_octword;
    constexpr u32 every_access = writable_access | IB_ACCESS_REMOTE_READ;
    auto mkey = TRY(make_box<Mkey>());
    TRY(mkey->create(params, every_access, xlt_alignment, [&](CreateIn in, Mkc mkc) {
        in.set(IFC(create_mkey_in, pg_access), true);
        in.set(IFC(create_mkey_in, translations_octword_actual_size), octwords);
        mkc.set(IFC(mkc, access_mode_1_0), MLX5_MKC_ACCESS_MODE_MTT);
        mkc.set(IFC(mkc, translations_octword_size), octwords);
        mkc.set(IFC(mkc, log_page_size), 64 - std::countr_zero(mtts));
        mkc.set(IFC(mkc, length64), true);
    }));
    return mkey;
}

Result<Box<Mkey>> Mkey::create_mw(const Params& params, u32 mw_type, const pmlx_udata& udata) {
    const auto ucmd = TRY(read_ucmd<mlx5_ib_alloc_mw>(udata, 0));
    if (ucmd.comp_mask || ucmd.reserved1 || ucmd.reserved2)
        return REFUSE(Error::unsupported, "alloc_mw has comp_mask %#x, or a reserved field set",
                      ucmd.comp_mask);
    if (!params.fw.cap(CAP_GEN(imaicl)))
        return REFUSE(Error::unsupported, "memory windows need the capability imaicl");
    // A KLM takes one DS, and the process's WQE loads them in whole WQEBBs.
    const u32 klms = ds_to_wqebbs(at_least<u32>(ucmd.num_klms, 1)) * MLX5_SEND_WQEBB_NUM_DS;
    auto mkey = TRY(make_box<Mkey>());
    TRY(mkey->create(params, 0, 0, [&](CreateIn, Mkc mkc) {
        mkc.set(IFC(mkc, access_mode_1_0), MLX5_MKC_ACCESS_MODE_KLMS);
        mkc.set(IFC(mkc, free), true);
        mkc.set(IFC(mkc, umr_en), true);
        mkc.set(IFC(mkc, en_rinval), mw_type == IB_MW_TYPE_2);
        mkc.set(IFC(mkc, translations_octword_size), klms);
    }));
    // The response has only a comp_mask and its own length.
    constexpr u32 resp[] = {0, 2 * sizeof(u32)};
    if (udata.outlen != 0)
        TRY(write_resp(udata, resp));
    return mkey;
}

void Mkey::fix_layout(const Firmware& fw, const pmlx_umem& umem) {
    fw_ = &fw;
    fixed_ = {.mtts = align_mtts(umem.num_dma_blocks),
              .page_shift = umem.page_shift,
              .access = IB_ACCESS_RELAXED_ORDERING |
                        (umr_can_change_atomic() ? 0 : IB_ACCESS_REMOTE_ATOMIC)};
}

void Mkey::set_layout(Mkc mkc) const {
    mkc.set(IFC(mkc, access_mode_1_0),
            is_indirect_ ? MLX5_MKC_ACCESS_MODE_KSM : MLX5_MKC_ACCESS_MODE_MTT);
    mkc.set(IFC(mkc, umr_en), true);
    mkc.set(IFC(mkc, log_page_size), fixed_.page_shift);
    mkc.set(IFC(mkc, translations_octword_size), fixed_.mtts * desc_size() / octword_size);
}

Result<> Mkey::create_as_free(const Params& params, u32 access) {
    return create(params, access & fixed_.access, 0, [&](CreateIn, Mkc mkc) {
        set_layout(mkc);
        mkc.set(IFC(mkc, free), true);
    });
}

Result<Box<Mkey>> Mkey::create_free(const Params& params, const pmlx_umem& umem, u32 access) {
    auto mkey = TRY(make_box<Mkey>());
    mkey->fix_layout(params.fw, umem);
    TRY(mkey->create_as_free(params, access));
    return mkey;
}

Result<Box<Mkey>> Mkey::create_free_ksm(const Params& params, u64 count, u32 log_size, u32 access) {
    auto mkey = TRY(make_box<Mkey>());
    mkey->is_indirect_ = true;
    mkey->fix_layout(params.fw, {.num_dma_blocks = count, .page_shift = log_size});
    TRY(mkey->create_as_free(params, access));
    return mkey;
}

Result<Box<Mkey>> Mkey::create_populated(const Params& params, Umem umem, pmlx_range range,
                                         u32 access) {
    auto mkey = TRY(make_box<Mkey>());
    const u64 mtts = umem->num_dma_blocks;
    const u64 octwords = (mtts + mtts_per_octword - 1) / mtts_per_octword;
    const bool pg_access = params.fw.cap(CAP_GEN(pg));
    mkey->fix_layout(params.fw, *umem);
    mkey->umem_ = std::move(umem);
    mkey->range_ = range;
    TRY(mkey->create(params, access, octwords * octword_size, [&](CreateIn in, Mkc mkc) {
        mkey->set_layout(mkc);
        mkc.set(IFC(mkc, start_addr), range.iova);
        mkc.set(IFC(mkc, len), range.length);
        in.set(IFC(create_mkey_in, pg_access), pg_access);
        in.set(IFC(create_mkey_in, translations_octword_actual_size), octwords);
        DmaBlocks blocks{*mkey->umem_};
        in.set_pas(IFC(create_mkey_in, klm_pas_mtt), mtts,
                   [&](u64) { return blocks.next() | (pg_access ? MLX5_MTT_PERM_RW : 0); });
    }));
    return mkey;
}

Result<> Mkey::destroy() {
    TRY(index_.destroy());
    if (index_.is_in_doubt())
        return REFUSE(Error::timed_out, "mkey %#x may still be valid", key());
    return {};
}

// While firmware keeps the mkey, a peer can still reach its pages, and a WQE can still load it.
Mkey::~Mkey() {
    pager = {};
    if (!index_.destroy_finally())
        fw_->quarantine().add({.umems = {std::move(umem_)}, .descs = std::move(descs_)});
}

void Mkey::begin_pages() {
    ndescs_ = 0;
    if (descs_)
        pmlx_descs_sync_for_cpu(descs_.get());
}

void Mkey::end_pages() {
    if (descs_)
        pmlx_descs_sync_for_device(descs_.get());
}

template <typename Desc> Result<> Mkey::append_desc(const Desc& desc) {
    if (ndescs_ == max_descs_)
        return REFUSE(Error::no_memory, "mkey %#x is full, with %u pages", key(), max_descs_);
    static_cast<Desc*>(descs_->buf)[ndescs_++] = desc;
    return {};
}

Result<> Mkey::set_page(u64 dma) { return append_desc(Be64{dma | MLX5_MTT_PERM_RW}); }

Result<> Mkey::set_klm(u64 dma, u32 length, u32 lkey) {
    return append_desc(mlx5_klm{length, lkey, dma});
}

// An mkey of more than twice the size would waste firmware's memory.
bool Mkey::fits(const pmlx_umem& umem, u32 access) const {
    const u64 mtts = align_mtts(umem.num_dma_blocks);
    return mtts <= fixed_.mtts && fixed_.mtts <= 2 * mtts && umem.page_shift == fixed_.page_shift &&
           umr_can_change_access(access);
}

// The variant changes, so that a peer's old rkey opens nothing.
void Mkey::assign(Umem umem, pmlx_range range, u32 access) {
    umem_ = std::move(umem);
    range_ = range;
    access_ = access;
    is_revoked_ = false;
    ++variant_;
}

} // namespace planar::mlx5
