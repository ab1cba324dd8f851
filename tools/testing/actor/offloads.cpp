// SPDX-License-Identifier: GPL-2.0
// DC, memory that is not pinned in the usual way, and what a raw QP can have beyond one flow.
#include "offloads.h"
#include "dc.h"
#include "dmabuf.h"
#include "objects.h"

namespace actor {
namespace {

constexpr int on_demand = probe::all_access | IBV_ACCESS_ON_DEMAND;

ibv_context* context() { return the<ibv_context>("context"); }
ibv_pd* pd() { return the<ibv_pd>("pd"); }

ibv_cq* cq() { return the<ibv_cq>("cq"); }

using actor::keep;

template <typename T> void keep(const char* name, probe::Owned<T> made) {
    const auto destroy = made.get_deleter();
    keep(name, made.release(), destroy);
}

void prefetch() {
    ibv_sge sge{reinterpret_cast<std::uintptr_t>(memory.data()), 8192, the<ibv_mr>("mr")->lkey};
    check(
        ibv_advise_mr(pd(), IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, IBV_ADVISE_MR_FLAG_FLUSH, &sge, 1),
        "advise_mr");
}

void make_dmabuf_mr() {
    static const probe::Dmabuf buffer{8192};
    keep("mr", ibv_reg_dmabuf_mr(pd(), 0, buffer.size, 0, buffer.fd, probe::all_access),
         ibv_dereg_mr);
}

void make_dm() {
    ibv_alloc_dm_attr attr{.length = 4096};
    keep("dm", ibv_alloc_dm(context(), &attr), ibv_free_dm);
}

void make_dm_mr() {
    keep("mr", ibv_reg_dm_mr(pd(), the<ibv_dm>("dm"), 0, 64, IBV_ACCESS_ZERO_BASED), ibv_dereg_mr);
}

void limit_rate() {
    ibv_qp_rate_limit_attr attr{.rate_limit = 1000};
    check(ibv_modify_qp_rate_limit(the<ibv_qp>("qp"), &attr), "rate limit");
}

void make_counted_egress_flow() {
    struct {
        ibv_flow_attr head{.size = sizeof(*this),
                           .num_of_specs = 1,
                           .port = 1,
                           .flags = IBV_FLOW_ATTR_FLAGS_EGRESS};
        [[gnu::packed]] ibv_flow_spec_counter_action count{
            IBV_FLOW_SPEC_ACTION_COUNT, sizeof(count), the<ibv_counters>("counters")};
    } attr;
    keep("flow", ibv_create_flow(the<ibv_qp>("qp"), &attr.head), ibv_destroy_flow);
}

void make_sniffer() {
    ibv_flow_attr attr{.type = IBV_FLOW_ATTR_SNIFFER, .size = sizeof(attr), .port = 1};
    keep("flow", ibv_create_flow(the<ibv_qp>("qp"), &attr), ibv_destroy_flow);
}

} // namespace

Makers offload_makers() {
    return {
        {"dci", [] { keep("qp", probe::make_dc(pd(), cq(), nullptr)); }},
        {"dct", [] { keep("qp", probe::make_dc(pd(), cq(), the<ibv_srq>("srq"))); }},
        {"paged-mr",
         [] {
             keep("mr", ibv_reg_mr(pd(), memory.data(), memory.size(), on_demand), ibv_dereg_mr);
         }},
        {"implicit-mr",
         [] { keep("mr", ibv_reg_mr(pd(), nullptr, SIZE_MAX, on_demand), ibv_dereg_mr); }},
        {"pages", prefetch},
        {"dmabuf-mr", make_dmabuf_mr},
        {"dm", make_dm},
        {"dm-mr", make_dm_mr},
        {"wq", [] { keep("wq", probe::make_wq(pd(), cq())); }},
        {"table", [] { keep("table", probe::make_table({the<ibv_wq>("wq")})); }},
        {"rss", [] { keep("qp", probe::make_rss(pd(), the<ibv_rwq_ind_table>("table"))); }},
        {"rate", limit_rate},
        {"counters",
         [] { keep("counters", probe::make_counters(context(), {IBV_COUNTER_PACKETS})); }},
        {"counted-flow", make_counted_egress_flow},
        {"matcher", [] { keep("matcher", probe::make_matcher(context())); }},
        {"matched-flow",
         [] {
             keep("flow",
                  probe::make_matched_flow(the<mlx5dv_flow_matcher>("matcher"), the<ibv_qp>("qp")));
         }},
        {"sniffer", make_sniffer}};
}

} // namespace actor
