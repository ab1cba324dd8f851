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

// The kernel has these as MLX5_UMR_FLEX_ALIGNMENT and MLX5_UMR_ALIGN.
constexpr std::size_t xlt_alignment = 64, xlt_address_alignment = 2048;

// Each bit of mkey_mask, with the field that it lets a UMR change.
constexpr unsigned page_size_bit = 1, pd_bit = 7, atomic_bit = 21, relaxed_write_bit = 25,
                   relaxed_read_bit = 47;
constexpr std::pair<unsigned, Field> masked_fields[] = {
    {0, MKC(len)},
    {0, MKC(length64)},
    {page_size_bit, {MKC(log_page_size).offset + 1, 5}},
    {6, MKC(start_addr)},
    {pd_bit, MKC(pd)},
    {8, MKC(en_rinval)},
    {13, MKC(mkey_7_0)},
    {14, MKC(qpn)},
    {17, MKC(lr)},
    {18, MKC(lw)},
    {19, MKC(rr)},
    {20, MKC(rw)},
    {atomic_bit, MKC(a)},
    {23, MKC(small_fence_on_rdma_read_response)},
    {relaxed_write_bit, MKC(relaxed_ordering_write)},
    {29, MKC(free)},
    {relaxed_read_bit, MKC(relaxed_ordering_read)}};

// The bits of mkey_mask that the capabilities rule out.
u64 unchangeable(const Vhca& vhca) {
#define CAP(name) vhca.capability(IFC(cmd_hca_cap, name))
    return CAP(umr_modify_entity_size_disabled) << page_size_bit |
           CAP(umr_modify_atomic_disabled) << atomic_bit |
           (CAP(relaxed_ordering_write_umr) ^ 1) << relaxed_write_bit |
           (CAP(relaxed_ordering_read_umr) ^ 1) << relaxed_read_bit;
#undef CAP
}

Bytes changed_mkc(const Vhca& vhca, UmrScope scope, Bytes mkc, View segments) {
    const View wanted = segments.subspan(umr_ctrl::size, IFC_BYTES(mkc));
    const u64 mask = get(segments, umr_ctrl::mkey_mask), fixed = unchangeable(vhca);
    u64 known = 0;
    for (const auto& [bit, field] : masked_fields) {
        known |= u64{1} << bit;
        if (!(mask >> bit & 1))
            continue;
        // Fast registrations and binds name such fields on any adapter, and may if they keep them.
        const bool is_kept = scope != UmrScope::any && get(mkc, field) == get(wanted, field);
        require(is_kept || !(fixed >> bit & 1), rule::key_access,
                "the adapter's capabilities rule out bit {} of mkey_mask", bit);
        set(mkc, field, get(wanted, field));
    }
    require((mask & ~known) == 0, rule::unmodelled_feature, "mkey_mask {:#x}", mask & ~known);
    return mkc;
}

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
    require(get(rest, wqe::addr) % xlt_address_alignment == 0, rule::work_request,
            "a UMR's translations at {:#x} are not aligned to {} bytes", get(rest, wqe::addr),
            xlt_address_alignment);
    return std::move(SgList{rest.first(wqe::ds_size)}.read(user, 0, size).own());
}

// In octwords.
u64 xlt_offset(const Vhca& vhca, View segments) {
    if (!get(segments, umr_ctrl::translation_offset_en))
        return 0;
    REQUIRE_CAPABILITY(vhca, get(segments, umr_ctrl::xlt_offset_47_16),
                       umr_extended_translation_offset);
    return get(segments, umr_ctrl::xlt_offset_47_16) << 16 | get(segments, umr_ctrl::xlt_offset);
}

} // namespace

bool umr_has_translations(View segments) {
    return segments.size() >= umr_ctrl::size && get(segments, umr_ctrl::xlt_octowords) > 0;
}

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
    const Vhca& vhca = user.objects.vhca;
    require(!target.is_indirect() || !vhca.capability(IFC(cmd_hca_cap, umr_indirect_mkey_disabled)),
            rule::key_access, "the adapter has umr_indirect_mkey_disabled");
    const bool is_free = target[MKC(free)];
    require(!get(segments, is_free ? umr_ctrl::check_not_free : umr_ctrl::check_free),
            rule::key_access, "key {:#x} is {}", mkey, is_free ? "free" : "not free");
    require(!get(segments, umr_ctrl::check_qpn) || is_free || target[MKC(qpn)] == user.qpn,
            rule::key_access, "key {:#x} is not bound to this QP", mkey);

    Bytes mkc = changed_mkc(vhca, scope, target.mkc_, segments);
    auto pd = user.objects.pds.at(get(mkc, MKC(pd)));
    // Drivers pad the translations to their alignment, which may reach past the mkey's last entry.
    Bytes xlt = read_xlt(user, segments);
    const u64 first = xlt_offset(vhca, segments), capacity = target[MKC(translations_octword_size)];
    if (first <= capacity && xlt.size() - octword_size * (capacity - first) < xlt_alignment)
        xlt.resize(octword_size * (capacity - first));
    target.store_translations(octword_size * first, xlt);
    target.mkc_ = std::move(mkc);
    target.pd_ = std::move(pd);
}

} // namespace sim
