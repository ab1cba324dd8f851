// SPDX-License-Identifier: GPL-2.0
// UMR: a WQE that changes an mkey.
#include "fw/wqe.h"
#include "mr/objects.h"
#include "mr/sg_list.h"

namespace sim {
namespace {

#define MKC(member) IFC(mkc, member)

// The kernel's struct mlx5_wqe_umr_ctrl_seg. An mkey context follows it, then the translations.
namespace umr_ctrl {
constexpr std::size_t size = 48;
constexpr Field is_inline{0, 1}, check_not_free{1, 1}, check_free{2, 1},
    translation_offset_en{3, 1}, check_qpn{4, 1}, xlt_octowords{32, 16}, xlt_offset{48, 16},
    mkey_mask{64, 64}, xlt_offset_47_16{128, 32};
} // namespace umr_ctrl

constexpr std::size_t xlt_alignment = 64;

// Each bit of mkey_mask, with the field that it lets a UMR change.
constexpr unsigned pd_bit = 7;
constexpr std::pair<unsigned, Field> masked_fields[] = {
    {0, MKC(len)},        {0, MKC(length64)}, {1, MKC(log_page_size)},
    {6, MKC(start_addr)}, {pd_bit, MKC(pd)},  {8, MKC(en_rinval)},
    {13, MKC(mkey_7_0)},  {14, MKC(qpn)},     {17, MKC(lr)},
    {18, MKC(lw)},        {19, MKC(rr)},      {20, MKC(rw)},
    {21, MKC(a)},         {29, MKC(free)},    {23, MKC(small_fence_on_rdma_read_response)}};

// The translations are either inline, or in memory that one data segment names.
Bytes read_xlt(const MkeyUser& user, View segments) {
    const View rest = segments.subspan(umr_ctrl::size + IFC_BYTES(mkc));
    const std::size_t size = octword_size * get(segments, umr_ctrl::xlt_octowords);
    if (size == 0)
        return {};
    const bool is_inline = get(segments, umr_ctrl::is_inline);
    require(rest.size() >= (is_inline ? size : wqe::ds_size), rule::work_request,
            "a UMR lacks its {} bytes of translations", size);
    if (is_inline)
        return owned(rest.first(size));
    return std::move(SgList{rest.first(wqe::ds_size)}.read(user, 0, size).own());
}

// In octwords.
u64 xlt_offset(View segments) {
    if (!get(segments, umr_ctrl::translation_offset_en))
        return 0;
    return get(segments, umr_ctrl::xlt_offset_47_16) << 16 | get(segments, umr_ctrl::xlt_offset);
}

} // namespace

void Mkey::umr(const MkeyUser& user, UmrScope scope, u32 mkey, View segments) {
    require(segments.size() >= umr_ctrl::size + IFC_BYTES(mkc), rule::work_request,
            "a UMR lacks its key context");
    Mkey* found = user.objects.mkeys.find(mkey_index(mkey));
    require(found && (*found)[MKC(umr_en)], rule::key_access, "no UMR can change key {:#x}", mkey);
    Mkey& target = *found;
    const u64 mask = get(segments, umr_ctrl::mkey_mask);
    require(scope == UmrScope::any || (target.pd_.get() == &user.pd && !(mask >> pd_bit & 1)),
            rule::key_access, "key {:#x} is not of this QP's PD, or would leave it", mkey);
    // A program that could write MTTs could name any physical page.
    require(scope != UmrScope::windows || target.access_mode() == MLX5_MKC_ACCESS_MODE_KLMS,
            rule::key_access, "this QP may change only indirect keys");
    const bool is_free = target[MKC(free)];
    require(!get(segments, is_free ? umr_ctrl::check_not_free : umr_ctrl::check_free),
            rule::key_access, "key {:#x} is {}", mkey, is_free ? "free" : "not free");
    require(!get(segments, umr_ctrl::check_qpn) || is_free || target[MKC(qpn)] == user.qpn,
            rule::key_access, "key {:#x} is not bound to this QP", mkey);

    const View wanted = segments.subspan(umr_ctrl::size, IFC_BYTES(mkc));
    Bytes mkc = target.mkc_;
    u64 known = 0;
    for (const auto& [bit, field] : masked_fields) {
        known |= u64{1} << bit;
        if (mask >> bit & 1)
            set(mkc, field, get(wanted, field));
    }
    require((mask & ~known) == 0, rule::unmodelled_feature, "mkey_mask {:#x}", mask & ~known);
    auto pd = user.objects.pds.at(get(mkc, MKC(pd)));
    // Drivers pad the translations to their alignment, which may reach past the mkey's last entry.
    Bytes xlt = read_xlt(user, segments);
    const u64 first = xlt_offset(segments), capacity = target[MKC(translations_octword_size)];
    if (first <= capacity && xlt.size() - octword_size * (capacity - first) < xlt_alignment)
        xlt.resize(octword_size * (capacity - first));
    target.store_translations(octword_size * first, xlt);
    target.mkc_ = std::move(mkc);
    target.pd_ = std::move(pd);
}

} // namespace sim
