// SPDX-License-Identifier: GPL-2.0
// DC, memory that is not pinned in the usual way, and what a raw QP can have beyond one flow.
#include "dc.h"
#include "dmabuf.h"
#include "objects.h"

namespace actor {
namespace {

constexpr int on_demand = probe::all_access | IBV_ACCESS_ON_DEMAND;

ibv_context* context() { return the<ibv_context>("context"); }
ibv_pd* pd() { return the<ibv_pd>("pd"); }

void make_dc(ibv_srq* srq) {
    keep("qp", probe::make_dc(pd(), the<ibv_cq>("cq"), srq).release(), ibv_destroy_qp);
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

void make_wq() {
    ibv_wq_init_attr attr{
        .wq_type = IBV_WQT_RQ, .max_wr = 8, .max_sge = 1, .pd = pd(), .cq = the<ibv_cq>("cq")};
    auto wq = probe::own(ibv_create_wq(context(), &attr), ibv_destroy_wq, "wq");
    ibv_wq_attr ready{.attr_mask = IBV_WQ_ATTR_STATE, .wq_state = IBV_WQS_RDY};
    check(ibv_modify_wq(wq.get(), &ready), "modify_wq");
    keep("wq", wq.release(), ibv_destroy_wq);
}

void make_table() {
    auto* wq = the<ibv_wq>("wq");
    ibv_rwq_ind_table_init_attr attr{.ind_tbl = &wq};
    keep("table", ibv_create_rwq_ind_table(context(), &attr), ibv_destroy_rwq_ind_table);
}

void make_rss() {
    std::uint8_t key[40]{};
    ibv_qp_init_attr_ex attr{
        .qp_type = IBV_QPT_RAW_PACKET,
        .comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE | IBV_QP_INIT_ATTR_RX_HASH,
        .pd = pd(),
        .rwq_ind_tbl = the<ibv_rwq_ind_table>("table"),
        .rx_hash_conf = {IBV_RX_HASH_FUNC_TOEPLITZ, sizeof(key), key, IBV_RX_HASH_SRC_IPV4}};
    keep("qp", ibv_create_qp_ex(context(), &attr), ibv_destroy_qp);
}

void limit_rate() {
    ibv_qp_rate_limit_attr attr{.rate_limit = 1000};
    check(ibv_modify_qp_rate_limit(the<ibv_qp>("qp"), &attr), "rate limit");
}

void make_counters() {
    ibv_counters_init_attr none{};
    keep("counters", ibv_create_counters(context(), &none), ibv_destroy_counters);
    ibv_counter_attach_attr packets{IBV_COUNTER_PACKETS};
    check(ibv_attach_counters_point_flow(the<ibv_counters>("counters"), &packets, nullptr),
          "attach");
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

// Both the mask and the value are zeros, so it matches every frame.
mlx5dv_flow_match_parameters* match_all() {
    static std::size_t sized[] = {8, 0};
    return reinterpret_cast<mlx5dv_flow_match_parameters*>(sized);
}

void make_matcher() {
    mlx5dv_flow_matcher_attr attr{.type = IBV_FLOW_ATTR_NORMAL, .match_mask = match_all()};
    keep("matcher", mlx5dv_create_flow_matcher(context(), &attr), mlx5dv_destroy_flow_matcher);
}

void make_matched_flow() {
    mlx5dv_flow_action_attr action{.type = MLX5DV_FLOW_ACTION_DEST_IBV_QP, .qp = the<ibv_qp>("qp")};
    keep("flow", mlx5dv_create_flow(the<mlx5dv_flow_matcher>("matcher"), match_all(), 1, &action),
         ibv_destroy_flow);
}

} // namespace

Makers offload_makers() {
    return {{"dci", [] { make_dc(nullptr); }},
            {"dct", [] { make_dc(the<ibv_srq>("srq")); }},
            {"paged-mr",
             [] {
                 keep("mr", ibv_reg_mr(pd(), memory.data(), memory.size(), on_demand),
                      ibv_dereg_mr);
             }},
            {"implicit-mr",
             [] { keep("mr", ibv_reg_mr(pd(), nullptr, SIZE_MAX, on_demand), ibv_dereg_mr); }},
            {"pages", prefetch},
            {"dmabuf-mr", make_dmabuf_mr},
            {"dm", make_dm},
            {"dm-mr", make_dm_mr},
            {"wq", make_wq},
            {"table", make_table},
            {"rss", make_rss},
            {"rate", limit_rate},
            {"counters", make_counters},
            {"counted-flow", make_counted_egress_flow},
            {"matcher", make_matcher},
            {"matched-flow", make_matched_flow},
            {"sniffer", make_sniffer}};
}

} // namespace actor
