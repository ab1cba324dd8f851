// SPDX-License-Identifier: GPL-2.0
// Where the shim's verbs arrive, but for those in memory_verbs.cpp. api/verbs.h declares them.
#include "adapter.hpp"
#include "identity.hpp"
#include "qp/av.hpp"
#include "qp/rss.hpp"
#include "user/devx.hpp"

using namespace planar;
using namespace planar::mlx5;

namespace {

const Firmware& fw_of(planar_provider* provider) { return to_adapter(provider).fw(); }

// For verbs whose udata can only ask for what we lack.
Result<> check_no_ucmd(const pmlx_udata* udata) {
    return udata ? check_udata_cleared(*udata, 0) : Result<>{};
}

template <typename Object> int destroy_and_free(Object* object, bool may_fail) {
    if (const int status = may_fail ? to_errno(object->destroy()) : 0)
        return status;
    destroy(object);
    return 0;
}

Result<Box<UcontextWithCache>> alloc_ucontext(Adapter& adapter, const pmlx_udata& udata) {
    auto ucontext = TRY(make_box<UcontextWithCache>(adapter.fw()));
    TRY(ucontext->init(udata, adapter.local_loopback()));
    return ucontext;
}

Result<Box<Pd>> alloc_pd(const Firmware& fw, const pmlx_udata* udata) {
    TRY(check_no_ucmd(udata));
    auto pd = TRY(Pd::create(fw));
    if (udata)
        TRY(write_resp(*udata, pd->number()));
    return pd;
}

Result<Box<Flow>> create_flow(Adapter& adapter, const Qp& qp, const pmlx_flow_attr& attr,
                              const pmlx_udata* udata) {
    const Representors* reps = adapter.representors();
    return Flow::create(adapter.fw(), adapter.flow_tables(),
                        Flow::is_egress(attr) ? 0 : TRY(qp.tirn()), attr,
                        reps ? TRY(reps->loaded(attr.port)) : nullptr, udata);
}

Result<Box<Flow>> create_matched_flow(Adapter& adapter, const pmlx_matched_flow_attr& attr) {
    const auto tirn = attr.qp ? std::optional{TRY(to_qp(attr.qp)->tirn())} : std::nullopt;
    return Flow::create_matched(adapter.fw(), adapter.flow_tables(), tirn, attr);
}

// Returns the counter's id.
Result<u32> counter_bind_qp(Adapter& adapter, Qp& qp, u32 known_id) {
    QpCounters& counters = adapter.qp_counters();
    const u32 id = known_id ?: TRY(counters.alloc(adapter.fw()));
    const Result<> bound = qp.bind_counter(counters.at(id));
    if (!bound && !known_id)
        counters.dealloc(id);
    TRY(bound);
    return id;
}

} // namespace

int pmlx_query_device(planar_provider* provider, const pmlx_udata* udata) {
    return udata ? to_errno(answer_query_device(fw_of(provider), *udata)) : 0;
}

int pmlx_devx_other(planar_provider* provider, const void* in, size_t inlen, void* out,
                    size_t outlen) {
    return to_errno(answer_devx_command(fw_of(provider), {static_cast<const u8*>(in), inlen},
                                        {static_cast<u8*>(out), outlen}));
}

int pmlx_alloc_ucontext(planar_provider* provider, const pmlx_udata* udata,
                        pmlx_ucontext** ucontext) {
    return hand_over(alloc_ucontext(to_adapter(provider), *udata), ucontext);
}
void pmlx_query_ucontext(pmlx_ucontext* ucontext, size_t outlen,
                         mlx5_ib_alloc_ucontext_resp* resp) {
    *resp = to_ucontext(ucontext)->resp(outlen);
}
int pmlx_mmap(pmlx_ucontext* ucontext, const pmlx_mmap_request* request, pmlx_mmap_target* target) {
    return to_errno(to_ucontext(ucontext)->mmap_target(*request), target);
}
int pmlx_alloc_uar(pmlx_ucontext* ucontext, u32 type, pmlx_uar_entry* entry) {
    return to_errno(to_ucontext(ucontext)->alloc_uar(type), entry);
}
void pmlx_free_uar(pmlx_ucontext* ucontext, pmlx_uar* uar) {
    to_ucontext(ucontext)->free_uar(*to_uar(uar));
}
void pmlx_dealloc_ucontext(pmlx_ucontext* ucontext) { destroy(to_ucontext(ucontext)); }

int pmlx_alloc_pd(planar_provider* provider, const pmlx_udata* udata, pmlx_pd** pd) {
    return hand_over(alloc_pd(fw_of(provider), udata), pd);
}
u32 pmlx_pdn(pmlx_pd* pd) { return to_pd(pd)->number(); }
int pmlx_dealloc_pd(pmlx_pd* pd, bool may_fail) { return destroy_and_free(to_pd(pd), may_fail); }
int pmlx_alloc_xrcd(planar_provider* provider, pmlx_xrcd** xrcd) {
    return hand_over(Xrcd::create(fw_of(provider)), xrcd);
}
int pmlx_dealloc_xrcd(pmlx_xrcd* xrcd, bool may_fail) {
    return destroy_and_free(to_xrcd(xrcd), may_fail);
}

int pmlx_create_ah(planar_provider* provider, const pmlx_ah_attr* attr, const pmlx_udata* udata,
                   mlx5_av* av) {
    return to_errno(create_ah(fw_of(provider), *attr, udata), av);
}
int pmlx_set_roce_gid(planar_provider* provider, u32 index, const pmlx_gid_attr* attr) {
    return to_errno(set_roce_gid(fw_of(provider), index, *attr));
}

int pmlx_create_flow(planar_provider* provider, pmlx_qp* qp, const pmlx_flow_attr* attr,
                     const pmlx_udata* udata, pmlx_flow** flow) {
    return hand_over(create_flow(to_adapter(provider), *to_qp(qp), *attr, udata), flow);
}
int pmlx_create_matcher(const pmlx_matcher_attr* attr, pmlx_flow_matcher** matcher) {
    return hand_over(FlowMatcher::create(*attr), matcher);
}

void pmlx_destroy_matcher(pmlx_flow_matcher* matcher) { destroy(to_matcher(matcher)); }

int pmlx_create_matched_flow(planar_provider* provider, const pmlx_matched_flow_attr* attr,
                             pmlx_flow** flow) {
    return hand_over(create_matched_flow(to_adapter(provider), *attr), flow);
}

void pmlx_destroy_flow(pmlx_flow* flow) { destroy(to_flow(flow)); }

int pmlx_create_counters(pmlx_counters** counters) {
    return hand_over(make_box<FlowCounters>(), counters);
}

int pmlx_read_counters(pmlx_counters* counters, u64* values, u32 count) {
    return to_errno(to_counters(counters)->read({values, count}));
}

void pmlx_destroy_counters(pmlx_counters* counters) { destroy(to_counters(counters)); }

int pmlx_create_wq(planar_provider* provider, const pmlx_wq_init_attr* attr, pmlx_wq** wq) {
    return hand_over(Wq::create(to_adapter(provider).qp_resources(), *attr), wq);
}

u32 pmlx_wq_num(pmlx_wq* wq) { return to_wq(wq)->number(); }

int pmlx_modify_wq(pmlx_wq* wq, const pmlx_wq_attr* attr) {
    return to_errno(to_wq(wq)->modify(*attr));
}

int pmlx_destroy_wq(pmlx_wq* wq, bool may_fail) { return destroy_and_free(to_wq(wq), may_fail); }

int pmlx_create_rqt(planar_provider* provider, u32 log_size, const void* wqs,
                    const pmlx_udata* udata, pmlx_rqt** rqt) {
    return hand_over(Rqt::create(fw_of(provider), log_size, wqs, *udata), rqt);
}

u32 pmlx_rqtn(pmlx_rqt* rqt) { return to_rqt(rqt)->number(); }

int pmlx_destroy_rqt(pmlx_rqt* rqt, bool may_fail) {
    return destroy_and_free(to_rqt(rqt), may_fail);
}

int pmlx_create_cq(planar_provider* provider, const pmlx_cq_init_attr* attr, pmlx_cq** cq) {
    return hand_over(Cq::create(fw_of(provider), *attr), cq);
}
u32 pmlx_cq_cqe(pmlx_cq* cq) { return to_cq(cq)->cqe(); }
int pmlx_resize_cq(pmlx_cq* cq, u32 cqe, const pmlx_udata* udata) {
    return to_errno(to_cq(cq)->resize(cqe, udata));
}
int pmlx_modify_cq(pmlx_cq* cq, u16 cq_count, u16 cq_period) {
    return to_errno(to_cq(cq)->moderate(cq_count, cq_period));
}
u32 pmlx_poll_cq(pmlx_cq* cq, u32 num_entries, ib_wc* wc) {
    return to_cq(cq)->poll({wc, num_entries});
}
void pmlx_req_notify_cq(pmlx_cq* cq, u32 flags) {
    to_cq(cq)->arm((flags & IB_CQ_SOLICITED_MASK) == IB_CQ_SOLICITED);
}
void pmlx_pre_destroy_cq(pmlx_cq* cq) { to_cq(cq)->pre_destroy(); }
int pmlx_destroy_cq(pmlx_cq* cq, bool may_fail) { return destroy_and_free(to_cq(cq), may_fail); }

int pmlx_create_srq(planar_provider* provider, const pmlx_srq_init_attr* attr, pmlx_srq** srq) {
    return hand_over(Srq::create(fw_of(provider), to_adapter(provider).queue_events(), *attr), srq);
}
pmlx_srq_info pmlx_get_srq_info(pmlx_srq* srq) {
    return {to_srq(srq)->srqn(), to_srq(srq)->max_wr(), to_srq(srq)->max_sge()};
}
int pmlx_modify_srq(pmlx_srq* srq, u32 mask, u32 srq_limit, const pmlx_udata* udata) {
    return to_errno(check_no_ucmd(udata)) ?: to_errno(to_srq(srq)->modify(mask, srq_limit));
}
int pmlx_query_srq_limit(pmlx_srq* srq, u32* srq_limit) {
    return to_errno(to_srq(srq)->query_limit(), srq_limit);
}
int pmlx_post_srq_recv(pmlx_srq* srq, const ib_recv_wr* wr, const ib_recv_wr** bad_wr) {
    return to_errno(to_srq(srq)->post_recv(wr, *bad_wr));
}
int pmlx_destroy_srq(pmlx_srq* srq, bool may_fail) {
    return destroy_and_free(to_srq(srq), may_fail);
}

int pmlx_create_qp(planar_provider* provider, const pmlx_qp_init_attr* attr, pmlx_qp** qp) {
    return hand_over(Qp::create(to_adapter(provider).qp_resources(), *attr), qp);
}
pmlx_qp_info pmlx_get_qp_info(pmlx_qp* qp) { return to_qp(qp)->info(); }
const char* pmlx_qp_subtype(pmlx_qp* qp) { return to_qp(qp)->subtype(); }

int pmlx_modify_qp(pmlx_qp* qp, const pmlx_qp_attr* attr) {
    return to_errno(to_qp(qp)->modify(*attr));
}
int pmlx_query_qp(pmlx_qp* qp, pmlx_qp_attr* attr) { return to_errno(to_qp(qp)->query(), attr); }
int pmlx_attach_mcast(pmlx_qp* qp, const planar_gid* mgid) {
    return to_errno(to_qp(qp)->attach_mcast(*mgid));
}
int pmlx_detach_mcast(pmlx_qp* qp, const planar_gid* mgid) {
    return to_errno(to_qp(qp)->detach_mcast(*mgid));
}
int pmlx_post_send(pmlx_qp* qp, const ib_send_wr* wr, const ib_send_wr** bad_wr) {
    return to_errno(to_qp(qp)->post_send(wr, *bad_wr));
}
int pmlx_post_recv(pmlx_qp* qp, const ib_recv_wr* wr, const ib_recv_wr** bad_wr) {
    return to_errno(to_qp(qp)->post_recv(wr, *bad_wr));
}
int pmlx_destroy_qp(pmlx_qp* qp, bool may_fail) { return destroy_and_free(to_qp(qp), may_fail); }

int pmlx_counter_bind_qp(planar_provider* provider, pmlx_qp* qp, u32* id) {
    return to_errno(counter_bind_qp(to_adapter(provider), *to_qp(qp), *id), id);
}
void pmlx_counter_unbind_qp(pmlx_qp* qp) { to_qp(qp)->unbind_counter(); }
void pmlx_counter_dealloc(planar_provider* provider, u32 id) {
    to_adapter(provider).qp_counters().dealloc(id);
}
u32 pmlx_num_q_counters(planar_provider* provider) { return QCounter::count(fw_of(provider)); }
int pmlx_counter_query(planar_provider* provider, u32 id, u64* values) {
    const Firmware& fw = fw_of(provider);
    return to_errno(
        to_adapter(provider).qp_counters().at(id).set.query(fw, {values, QCounter::count(fw)}));
}
