// SPDX-License-Identifier: GPL-2.0
// UMR: a work request that changes a memory key.
#include "adapter/hca.h"

namespace sim {
namespace {

#define MKC(member) IFC(mkc, member)

constexpr std::size_t control_size = 48;
constexpr Field is_inline{0, 1}, must_be_valid{1, 1}, must_be_free{2, 1}, has_offset{3, 1},
    must_be_own{4, 1}, octwords{32, 16}, offset_low{48, 16}, mask{64, 64}, offset_high{128, 32};

constexpr unsigned pd_bit = 7;
constexpr std::pair<unsigned, Field> changeable[] = {
    {0, MKC(len)},        {0, MKC(length64)}, {1, MKC(log_page_size)},
    {6, MKC(start_addr)}, {pd_bit, MKC(pd)},  {8, MKC(en_rinval)},
    {13, MKC(mkey_7_0)},  {14, MKC(qpn)},     {17, MKC(lr)},
    {18, MKC(lw)},        {19, MKC(rr)},      {20, MKC(rw)},
    {21, MKC(a)},         {29, MKC(free)},    {23, MKC(small_fence_on_rdma_read_response)}};

Bytes translations(const KeyUser& user, View request) {
    const View rest = request.subspan(control_size + IFC_BYTES(mkc));
    const std::size_t size = wqe::segment * get(request, octwords);
    if (size == 0)
        return {};
    require(rest.size() >= (get(request, is_inline) ? size : wqe::segment), rule::work_request,
            "a UMR lacks its {} bytes of translations", size);
    if (get(request, is_inline))
        return owned(rest.first(size));
    return std::move(ScatterList{rest.first(wqe::segment)}.read(user, 0, size).own());
}

} // namespace

void MemoryKey::update(const KeyUser& user, Authority authority, u32 number, View request) {
    require(request.size() >= control_size + IFC_BYTES(mkc), rule::work_request,
            "a UMR lacks its key context");
    MemoryKey* found = user.hca.objects->keys.find(number >> 8);
    require(found && (*found)[MKC(umr_en)], rule::key_access, "no UMR can change key {:#x}",
            number);
    MemoryKey& key = *found;
    const u64 changes = get(request, mask);
    require(authority == Authority::everything ||
                (key.pd_.get() == &user.pd && !(changes >> pd_bit & 1)),
            rule::key_access, "key {:#x} is not of this QP's PD, or would leave it", number);
    // Otherwise a program could name any physical page.
    require(authority != Authority::windows || key.mode() == MLX5_MKC_ACCESS_MODE_KLMS,
            rule::key_access, "this QP may change only indirect keys");
    require(!get(request, key[MKC(free)] ? must_be_valid : must_be_free), rule::key_access,
            "key {:#x} is {}", number, key[MKC(free)] ? "free" : "not free");
    require(!get(request, must_be_own) || key[MKC(free)] || key[MKC(qpn)] == user.qpn,
            rule::key_access, "key {:#x} is not bound to this QP", number);

    const View wanted = request.subspan(control_size, IFC_BYTES(mkc));
    Bytes context = key.context_;
    u64 known = 0;
    for (const auto& [bit, field] : changeable) {
        known |= u64{1} << bit;
        if (changes >> bit & 1)
            set(context, field, get(wanted, field));
    }
    require((changes & ~known) == 0, rule::unmodelled_feature, "mkey_mask {:#x}", changes & ~known);
    auto pd = user.hca.objects->pds.at(get(context, MKC(pd)));
    const u64 first =
        get(request, has_offset) ? get(request, offset_high) << 16 | get(request, offset_low) : 0;
    // A list is padded to whole blocks, which may reach past the key's last entry.
    Bytes entries = translations(user, request);
    const u64 room = key[MKC(translations_octword_size)];
    if (first <= room && entries.size() - wqe::segment * (room - first) < wqe::block)
        entries.resize(wqe::segment * (room - first));
    key.store(wqe::segment * first, entries);
    key.context_ = std::move(context);
    key.pd_ = std::move(pd);
}

} // namespace sim
