// SPDX-License-Identifier: GPL-2.0
#include "implicit_mr.hpp"

namespace planar::mlx5 {

namespace {

// Linux gives a process no address above 48 bits, unless it asks for that very one.
constexpr u32 log_child_size = 30, log_address_space = 48;
constexpr u64 child_size = u64{1} << log_child_size;
constexpr u64 ksms = u64{1} << (log_address_space - log_child_size);

} // namespace

bool ImplicitMr::is_supported(const Firmware& fw) {
    return fw.cap(CAP_GEN(fixed_buffer_size)) && fw.cap(CAP_GEN(null_mkey)) &&
           fw.cap(CAP_GEN(umr_extended_translation_offset)) &&
           !fw.cap(CAP_GEN(umr_indirect_mkey_disabled));
}

ImplicitMr::ImplicitMr(const PagingResources& resources, const Mkey::Params& params, u32 access)
    : PagedMr{resources, params.pd, {.length = ksms * child_size}, access},
      variant_{params.variant} {}

Result<Box<Mkey>> ImplicitMr::create(const PagingResources& resources, const Mkey::Params& params,
                                     pmlx_range range, u32 access) {
    if (range.iova != 0 || !is_supported(params.fw))
        return REFUSE(Error::invalid, "an implicit region needs iova 0, and firmware with KSMs");
    auto region = TRY(make_box<ImplicitMr>(resources, params, access));
    ImplicitMr& own = *region;
    TRY(adopt(own.root_, pmlx_odp_umem_get_root, resources.device, access));
    own.null_mkey_ = TRY(Mkey::create_null(params));
    auto mkey = TRY(Mkey::create_free_ksm({params.fw, resources.umr_pd, params.variant}, ksms,
                                          log_child_size, access));
    mkey->pager = Box<Pager>{region.release()};

    const u32 free_key = mkey->key();
    mkey->assign({}, own.range_, access);
    own.mkey_ = mkey.get();
    TRY(resources.umr.enable(*mkey, free_key, params.pd, ksms * sizeof(mlx5_klm), own));
    TRY(own.null_entry_.insert(resources.table, own.null_mkey_->key(), own));
    TRY(own.publish(*mkey));
    return mkey;
}

// After the revoke no fault adds a child, so its entries can be erased without faults_.
ImplicitMr::~ImplicitMr() {
    static_cast<void>(revoke());
    null_entry_.erase();
    children_.for_each([](Child& child) { child.entry.erase(); });
    retire();
}

// A child's mkey is in the process's PD too, so a peer could name it directly.
Result<> ImplicitMr::revoke_mkeys() {
    Result<> result = mkey_ ? revoke_or_destroy(resources_.umr, *mkey_) : Result<>{};
    if (result)
        mkey_ = nullptr;
    children_.for_each([&](Child& child) {
        if (const Result<> revoked = child.pages.revoke(); !revoked)
            result = revoked;
    });
    return result;
}

ImplicitMr::Child* ImplicitMr::find_child(u64 index) const {
    return children_.find([&](const Child& child) { return child.index == index; });
}

void ImplicitMr::fill(void* list, u64 offset, u32 size) {
    u64 index = offset / sizeof(mlx5_klm);
    for (mlx5_klm& ksm : std::span{static_cast<mlx5_klm*>(list), size / sizeof(mlx5_klm)}) {
        const Child* child = find_child(index);
        ksm = {u32{child_size}, (child ? child->mkey : null_mkey_)->key(), index * child_size};
        ++index;
    }
}

Result<> ImplicitMr::update_ksm(u64 index) {
    const u64 offset = index * sizeof(mlx5_klm) & -u64{xlt_alignment};
    return resources_.umr.update(*mkey_, {offset, xlt_alignment}, *this);
}

// A child costs megabytes, so those that the process has emptied make room for each new one.
void ImplicitMr::remove_empty_children() {
    children_.for_each([&](Child& child) {
        if (child.pages.has_pages())
            return;
        Box<Child> removed = children_.erase(child);
        if (!update_ksm(removed->index))
            children_.push_back(std::move(removed));
    });
}

Result<ImplicitMr::Child*> ImplicitMr::add_child(u64 index) {
    remove_empty_children();
    const u64 start = index * child_size;
    auto child = TRY(make_box<Child>(resources_, index));
    TRY(child->pages.get_umem(pmlx_odp_umem_get_child, root_.get(), start, child_size));
    child->mkey =
        TRY(child->pages.create_mkey({resources_.fw, resources_.umr_pd, variant_ += 2}, access_));
    TRY(child->pages.enable(*child->mkey, pd_, {start, child_size, start}, access_, false));
    TRY(child->entry.insert(resources_.table, child->mkey->key(), *this));

    Child& added = children_.push_back(std::move(child));
    const Result<> linked = update_ksm(index);
    if (!linked)
        children_.erase(added);
    TRY(linked);
    return &added;
}

Result<> ImplicitMr::map(u64 iova, u64 length, pmlx_odp_access access) {
    for (u64 index = iova / child_size; index <= (iova + length - 1) / child_size; ++index) {
        Child* child = find_child(index) ?: TRY(add_child(index));
        TRY(child->pages.fault(iova, length, access));
    }
    return {};
}

} // namespace planar::mlx5
