// SPDX-License-Identifier: GPL-2.0
// Where the shim's verbs about regions, windows and device memory arrive. api/verbs.h declares
// them.
#include "adapter.hpp"

using namespace planar;
using namespace planar::mlx5;

namespace {

Registrar& registrar_of(planar_provider* provider) { return to_adapter(provider).registrar(); }

Mkey::Params mkey_params(planar_provider* provider, pmlx_pd* pd) {
    return to_adapter(provider).mkey_params(*to_pd(pd));
}

Result<Box<Mkey>> reg_user_mr(Adapter& adapter, const Pd& pd, const pmlx_udata& udata,
                              pmlx_range range, u32 access) {
    const Mkey::Params params = adapter.mkey_params(pd);
    return access & IB_ACCESS_ON_DEMAND
               ? adapter.paging().reg_mr(params, udata, range, access)
               : adapter.registrar().reg_user_mr(params, udata, range, access);
}

// A region with on-demand paging has no pages to keep, so any change makes a new one.
Result<Box<Mkey>> rereg_user_mr(Adapter& adapter, const Pd& pd, const pmlx_udata& udata, Mkey& mkey,
                                const pmlx_rereg_attr& attr) {
    const bool moves = attr.flags & IB_MR_REREG_TRANS;
    const u32 access = attr.flags & IB_MR_REREG_ACCESS ? attr.access : mkey.access();
    if (!mkey.pager && !(moves && access & IB_ACCESS_ON_DEMAND))
        return adapter.registrar().rereg_user_mr(adapter.mkey_params(pd), udata, mkey, attr);
    const pmlx_range range = moves ? attr.range : mkey.pager->asked_range();
    return adapter.registrar().replace(mkey, TRY(reg_user_mr(adapter, pd, udata, range, access)));
}

} // namespace

int pmlx_get_dma_mr(planar_provider* provider, pmlx_pd* pd, u32 access, pmlx_mkey** mkey) {
    return hand_over(Mkey::create_dma(mkey_params(provider, pd), access), mkey);
}
int pmlx_alloc_mr(planar_provider* provider, pmlx_pd* pd, u32 mr_type, u32 max_num_sg,
                  pmlx_mkey** mkey) {
    return hand_over(Mkey::create_fast_reg(mkey_params(provider, pd), mr_type, max_num_sg), mkey);
}
int pmlx_alloc_mw(planar_provider* provider, pmlx_pd* pd, u32 mw_type, const pmlx_udata* udata,
                  pmlx_mkey** mkey) {
    return hand_over(Mkey::create_mw(mkey_params(provider, pd), mw_type, *udata), mkey);
}
int pmlx_reg_user_mr(planar_provider* provider, pmlx_pd* pd, pmlx_range range, u32 access,
                     const pmlx_udata* udata, pmlx_mkey** mkey) {
    return hand_over(reg_user_mr(to_adapter(provider), *to_pd(pd), *udata, range, access), mkey);
}

int pmlx_reg_dmabuf_mr(planar_provider* provider, pmlx_pd* pd, int fd, pmlx_range range, u32 access,
                       const pmlx_udata* udata, pmlx_mkey** mkey) {
    return hand_over(
        registrar_of(provider).reg_dmabuf_mr(mkey_params(provider, pd), *udata, fd, range, access),
        mkey);
}

int pmlx_reg_dm_mr(planar_provider* provider, pmlx_pd* pd, pmlx_dm* dm, pmlx_range range,
                   u32 access, pmlx_mkey** mkey) {
    return hand_over(Mkey::create_dm(mkey_params(provider, pd), *to_dm(dm), range, access), mkey);
}

int pmlx_advise_mr(planar_provider* provider, pmlx_pd* pd, const pmlx_advice* advice) {
    return to_errno(to_adapter(provider).paging().advise(*to_pd(pd), *advice));
}
int pmlx_rereg_user_mr(planar_provider* provider, pmlx_pd* pd, pmlx_mkey* mkey,
                       const pmlx_rereg_attr* attr, const pmlx_udata* udata,
                       pmlx_mkey** replacement) {
    return hand_over(rereg_user_mr(to_adapter(provider), *to_pd(pd), *udata, *to_mkey(mkey), *attr),
                     replacement);
}
int pmlx_dereg_mr(planar_provider* provider, pmlx_mkey* mkey, bool may_fail) {
    Registrar& registrar = registrar_of(provider);
    if (const int status = may_fail ? to_errno(registrar.revoke_or_destroy(*to_mkey(mkey))) : 0)
        return status;
    registrar.dereg_mr(Box<Mkey>{to_mkey(mkey)});
    return 0;
}
u32 pmlx_mkey_key(pmlx_mkey* mkey) { return to_mkey(mkey)->key(); }
pmlx_range pmlx_mkey_range(pmlx_mkey* mkey) { return to_mkey(mkey)->range(); }
void pmlx_mkey_begin_pages(pmlx_mkey* mkey) { to_mkey(mkey)->begin_pages(); }
void pmlx_mkey_end_pages(pmlx_mkey* mkey) { to_mkey(mkey)->end_pages(); }
int pmlx_mkey_set_page(pmlx_mkey* mkey, u64 dma) { return to_errno(to_mkey(mkey)->set_page(dma)); }

int pmlx_mkey_set_klm(pmlx_mkey* mkey, u64 dma, u32 length, u32 lkey) {
    return to_errno(to_mkey(mkey)->set_klm(dma, length, lkey));
}

int pmlx_alloc_dm(planar_provider* provider, u32 type, u64 length, u32 log_alignment,
                  pmlx_dm** dm) {
    Adapter& adapter = to_adapter(provider);
    return hand_over(Dm::create(adapter.fw(), adapter.dm_pool(), type, length, log_alignment), dm);
}

pmlx_dm_place pmlx_get_dm_place(pmlx_dm* dm) { return to_dm(dm)->place(); }

void pmlx_free_dm(pmlx_dm* dm) { destroy(to_dm(dm)); }
