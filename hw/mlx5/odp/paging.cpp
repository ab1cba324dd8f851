// SPDX-License-Identifier: GPL-2.0
#include "paging.hpp"

using namespace planar;
using namespace planar::mlx5;

// The ranges of one advice. Each holds its region until the pages are mapped.
struct pmlx_prefetch {
    struct Range {
        PagedMrTable::Hold region;
        u64 iova, length;
    };

    Result<> run() const {
        for (const Range& range : ranges.span())
            if (range.length != 0)
                TRY(range.region->fault(range.iova, range.length, access));
        return {};
    }

    pmlx_odp_access access;
    Array<Range> ranges;
};

namespace planar::mlx5 {

namespace {

u32 to_odp_caps(Reader<LAYOUT(odp_per_transport_service_cap)> caps) {
#define HAS(member) caps.get(IFC(odp_per_transport_service_cap, member))
    return (HAS(send) ? IB_ODP_SUPPORT_SEND : 0) | (HAS(receive) ? IB_ODP_SUPPORT_RECV : 0) |
           (HAS(write) ? IB_ODP_SUPPORT_WRITE : 0) | (HAS(read) ? IB_ODP_SUPPORT_READ : 0) |
           (HAS(atomic) ? IB_ODP_SUPPORT_ATOMIC : 0) |
           (HAS(srq_receive) ? IB_ODP_SUPPORT_SRQ_RECV : 0);
#undef HAS
}

Result<pmlx_odp_access> access_for(u32 advice) {
    constexpr std::pair<u32, pmlx_odp_access> kinds[] = {
        {IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH, PMLX_ODP_READ},
        {IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_WRITE, PMLX_ODP_WRITE},
        {IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT, PMLX_ODP_AS_PRESENT}};
    for (const auto& [known, access] : kinds)
        if (known == advice)
            return access;
    return REFUSE(Error::unsupported, "advice %u is unknown", advice);
}

Result<> check_prefetch(const PagedMr* region, const Pd& pd, const ib_sge& sge,
                        pmlx_odp_access access) {
    if (!region || region->key() != sge.lkey)
        return REFUSE(Error::not_found, "lkey %#x is no region with on-demand paging", sge.lkey);
    if (&region->pd() != &pd || (access == PMLX_ODP_WRITE && !region->is_writable()))
        return REFUSE(Error::not_permitted, "lkey %#x is of another PD, or not writable", sge.lkey);
    if (!region->contains(sge.addr, sge.length))
        return REFUSE(Error::bad_address, "%u bytes at %#llx are outside lkey %#x", sge.length,
                      sge.addr, sge.lkey);
    return {};
}

} // namespace

planar_odp_caps Paging::caps(const Firmware& fw) {
    if (!fw.info().has_odp || !fw.cap(CAP_GEN(pg)) || !fw.cap(CAP_ODP(mem_page_fault)))
        return {};
    const auto scheme =
        Reader<LAYOUT(odp_cap)>{fw.info().odp_caps}.at(CAP_ODP(memory_page_fault_scheme_cap));
    return {.general_caps =
                IB_ODP_SUPPORT | (ImplicitMr::is_supported(fw) ? IB_ODP_SUPPORT_IMPLICIT : 0),
            .rc_odp_caps = to_odp_caps(scheme.at(IFC(odp_scheme_cap, rc_odp_caps))),
            .ud_odp_caps = to_odp_caps(scheme.at(IFC(odp_scheme_cap, ud_odp_caps))),
            .xrc_odp_caps = to_odp_caps(scheme.at(IFC(odp_scheme_cap, xrc_odp_caps)))};
}

Result<Box<Mkey>> Paging::reg_mr(const Mkey::Params& params, const pmlx_udata& udata,
                                 pmlx_range range, u32 access) {
    if (!caps(fw_).general_caps)
        return REFUSE(Error::unsupported, "on-demand paging needs mem_page_fault");
    TRY(check_udata_cleared(udata, 0));
    if (auto eq = eq_.lock(); !eq->eq)
        TRY(adopt(eq->eq, pmlx_fault_eq_create, fw_.mdev(), static_cast<pmlx_paging*>(this)));
    const PagingResources resources{fw_, umr_, *TRY(umr_.prepare(fw_, udata.device)), table_,
                                    udata.device};
    return ImplicitMr::is_asked_for(range) ? ImplicitMr::create(resources, params, range, access)
                                           : ExplicitMr::create(resources, params, range, access);
}

Result<> Paging::advise(const Pd& pd, const pmlx_advice& advice) {
    auto prefetch = TRY(make_box<pmlx_prefetch>());
    prefetch->access = TRY(access_for(advice.advice));
    prefetch->ranges = TRY(Array<pmlx_prefetch::Range>::create(advice.num_sge));
    for (u32 index = 0; index < advice.num_sge; ++index) {
        const ib_sge& sge = advice.sg_list[index];
        prefetch->ranges[index] = {table_.find(sge.lkey), sge.addr, sge.length};
        TRY(check_prefetch(prefetch->ranges[index].region.get(), pd, sge, prefetch->access));
    }
    if (advice.flags & IB_UVERBS_ADVISE_MR_FLAG_FLUSH || advice.num_sge == 0)
        return prefetch->run();
    // A region exists, and so the EQ does.
    TRY(from_errno(pmlx_fault_eq_defer(eq_.lock()->eq.get(), prefetch.get())));
    static_cast<void>(prefetch.release());
    return {};
}

// The event does not say whether the adapter wants to write, so a writable region's pages must be.
Result<> Paging::resolve(const pmlx_page_fault& fault) {
    // The mkey has gone since. When the adapter tries again, it finds what has taken its place.
    const PagedMrTable::Hold region = table_.find(fault.mkey);
    if (!region)
        return {};
    constexpr u64 page = MLX5_ADAPTER_PAGE_SIZE;
    const pmlx_odp_access access = region->is_writable() ? PMLX_ODP_WRITE : PMLX_ODP_READ;
    const u64 before = at_most(fault.pages_before * page, fault.va), length = fault.pages * page;
    const u64 suggested = before + length + fault.pages_after * page;
    if (suggested != length && region->fault(fault.va - before, suggested, access))
        return {};
    return region->fault(fault.va, length, access);
}

Result<> Paging::resume(u64 token, bool has_failed) const {
    COMMAND(page_fault_resume, PAGE_FAULT_RESUME) command;
    const auto info =
        command.in().at(IFC(page_fault_resume_in, page_fault_info.mem_page_fault_info));
    info.set(IFC(mem_page_fault_info, fault_token_47_32), token >> 32);
    info.set(IFC(mem_page_fault_info, fault_token_31_0), static_cast<u32>(token));
    info.set(IFC(mem_page_fault_info, error), has_failed);
    return fw_.ok_if_dead(run_with_retry([&] { return command.exec(fw_); }));
}

// One access may raise several events. It waits for the answer to its last, or to one that failed.
void Paging::handle(const pmlx_page_fault& fault) {
    const Result<> resolved = resolve(fault);
    if ((fault.is_last || !resolved) && !resume(fault.token, !resolved))
        planar_warn(fw_.info().device, "a queue waits for ever for a page of mkey %#x", fault.mkey);
}

} // namespace planar::mlx5

void pmlx_handle_page_fault(pmlx_paging* paging, const pmlx_page_fault* fault) {
    static_cast<Paging*>(paging)->handle(*fault);
}

// It is only advice, so nobody hears of a failure.
void pmlx_run_prefetch(pmlx_prefetch* prefetch) {
    static_cast<void>(Box<pmlx_prefetch> { prefetch } -> run());
}
