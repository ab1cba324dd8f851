// SPDX-License-Identifier: GPL-2.0
#include "registrar.hpp"

namespace planar::mlx5 {
namespace {

Result<> check_not_on_demand(u32 access) {
    if (access & IB_ACCESS_ON_DEMAND)
        return REFUSE(Error::unsupported, "access %#x: pinned pages cannot be paged on demand",
                      access);
    return {};
}

} // namespace

// A populated mkey needs the UMR QP too, to be revoked when its region is registered again.
Result<Box<Mkey>> Registrar::create_mkey(const Mkey::Params& params, const pmlx_udata& udata,
                                         Umem umem, pmlx_range range, u32 access) {
    if (!Umr::can_load(params.fw, umem->num_dma_blocks)) {
        TRY(umr_.prepare(params.fw, udata.device));
        return Mkey::create_populated(params, std::move(umem), range, access);
    }
    MkeyCache* cache = umem->num_dma_blocks <= MkeyCache::max_mtts ? MkeyCache::of(udata) : nullptr;
    Box<Mkey> cached = cache ? cache->take(*umem, access) : Box<Mkey>{};
    auto mkey = TRY(umr_.create_user_mr(params, udata.device, std::move(cached), std::move(umem),
                                        range, access));
    mkey->cache = cache;
    return mkey;
}

Result<Box<Mkey>> Registrar::reg_umem(const Mkey::Params& params, const pmlx_udata& udata,
                                      Umem umem, pmlx_range range, u32 access) {
    auto mkey = TRY(create_mkey(params, udata, std::move(umem), range, access));
    reg_pages_.lock()->count += mkey->umem().num_pages;
    return mkey;
}

Result<Box<Mkey>> Registrar::reg_user_mr(const Mkey::Params& params, const pmlx_udata& udata,
                                         pmlx_range range, u32 access) {
    TRY(check_udata_cleared(udata, 0));
    TRY(check_not_on_demand(access));
    Umem umem;
    TRY(adopt(umem, pmlx_umem_get, udata.device, range, access, Mkey::pgsz_bitmap(params.fw)));
    return reg_umem(params, udata, std::move(umem), range, access);
}

// Its exporter pins it, so it needs no page faults.
Result<Box<Mkey>> Registrar::reg_dmabuf_mr(const Mkey::Params& params, const pmlx_udata& udata,
                                           int fd, pmlx_range range, u32 access) {
    Umem umem;
    TRY(adopt(umem, pmlx_umem_get_dmabuf, udata.device, fd, range, access,
              Mkey::pgsz_bitmap(params.fw)));
    return reg_umem(params, udata, std::move(umem), range, access);
}

// The pages are unpinned only once hardware has confirmed that the mkey is free.
Result<> Registrar::revoke(Mkey& mkey) {
    if (mkey.pager)
        return mkey.pager->revoke();
    TRY(umr_.revoke(mkey));
    reg_pages_.lock()->count -= mkey.umem().num_pages;
    mkey.drop_umem();
    return {};
}

Result<> Registrar::revoke_or_destroy(Mkey& mkey) {
    if (mkey.pager)
        TRY(revoke(mkey));
    return mkey.is_revoked() || (mkey.cache && revoke(mkey)) ? Result<>{} : mkey.destroy();
}

// An mkey that is not cached is destroyed, which unpins its pages only if firmware agrees.
void Registrar::dereg_mr(Box<Mkey> mkey) {
    MkeyCache* cache = mkey->cache;
    if (cache && (mkey->is_revoked() || revoke(*mkey)))
        cache->put(std::move(mkey));
    else if (mkey->has_umem())
        reg_pages_.lock()->count -= mkey->umem().num_pages;
}

// ib_core frees the old mkey next, and would tell nobody if firmware refused. So we revoke it here.
Result<Box<Mkey>> Registrar::replace(Mkey& mkey, Box<Mkey> replacement) {
    const Result<> revoked = revoke(mkey);
    if (revoked)
        return replacement;
    dereg_mr(std::move(replacement));
    return revoked.error();
}

Result<Box<Mkey>> Registrar::rereg_user_mr(const Mkey::Params& params, const pmlx_udata& udata,
                                           Mkey& mkey, const pmlx_rereg_attr& attr) {
    if (attr.flags & ~(IB_MR_REREG_TRANS | IB_MR_REREG_PD | IB_MR_REREG_ACCESS))
        return REFUSE(Error::unsupported, "rereg flags %#x are not all known", attr.flags);
    const u32 access = attr.flags & IB_MR_REREG_ACCESS ? attr.access : mkey.access();
    if (attr.flags & IB_MR_REREG_TRANS)
        return replace(mkey, TRY(reg_user_mr(params, udata, attr.range, access)));

    // The region keeps the pages that were pinned, whatever is mapped at their address now.
    TRY(check_not_on_demand(access));
    if (access & writable_access && !mkey.umem().writable)
        return REFUSE(Error::no_access, "access %#x: mkey %#x was pinned only for reading", access,
                      mkey.key());
    if (!mkey.umr_can_change_access(access)) {
        Umem same{pmlx_umem_share(&mkey.umem())};
        return replace(mkey, TRY(reg_umem(params, udata, std::move(same), mkey.range(), access)));
    }
    TRY(umr_.rereg_pd_access(params, udata.device, mkey, access));
    return Box<Mkey>{};
}

} // namespace planar::mlx5
