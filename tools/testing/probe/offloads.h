// SPDX-License-Identifier: GPL-2.0
// The objects that a raw QP's receiver can have beyond one flow.
#pragma once

#include "endpoint.h"

#include <array>
#include <bit>
#include <infiniband/mlx5dv.h>

namespace probe {

// It is left ready, with room for 16 receives.
inline Owned<ibv_wq> make_wq(ibv_pd* pd, ibv_cq* cq, std::uint32_t flags = 0) {
    ibv_wq_init_attr attr{.wq_type = IBV_WQT_RQ,
                          .max_wr = 16,
                          .max_sge = 1,
                          .pd = pd,
                          .cq = cq,
                          .comp_mask = IBV_WQ_INIT_ATTR_FLAGS,
                          .create_flags = flags};
    auto wq = own(ibv_create_wq(pd->context, &attr), ibv_destroy_wq, "create_wq");
    ibv_wq_attr ready{.attr_mask = IBV_WQ_ATTR_STATE, .wq_state = IBV_WQS_RDY};
    check(ibv_modify_wq(wq.get(), &ready), "modify_wq");
    return wq;
}

inline Owned<ibv_rwq_ind_table> make_table(std::vector<ibv_wq*> wqs) {
    ibv_rwq_ind_table_init_attr attr{.log_ind_tbl_size =
                                         static_cast<std::uint32_t>(std::countr_zero(wqs.size())),
                                     .ind_tbl = wqs.data()};
    return own(ibv_create_rwq_ind_table(wqs[0]->context, &attr), ibv_destroy_rwq_ind_table,
               "create_rwq_ind_table");
}

// With this key, the lowest bit of the hash is that of the UDP destination port.
inline Owned<ibv_qp> make_rss(ibv_pd* pd, ibv_rwq_ind_table* table) {
    std::array<std::uint8_t, 40> key{0, 0, 0, 0, 0, 0x02};
    ibv_qp_init_attr_ex attr{.qp_type = IBV_QPT_RAW_PACKET,
                             .comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE |
                                          IBV_QP_INIT_ATTR_RX_HASH,
                             .pd = pd,
                             .rwq_ind_tbl = table,
                             .rx_hash_conf = {IBV_RX_HASH_FUNC_TOEPLITZ, key.size(), key.data(),
                                              IBV_RX_HASH_DST_PORT_UDP}};
    return own(ibv_create_qp_ex(pd->context, &attr), ibv_destroy_qp, "RSS");
}

// They count the given things, in that order.
inline Owned<ibv_counters> make_counters(ibv_context* context,
                                         std::initializer_list<ibv_counter_description> things) {
    ibv_counters_init_attr none{};
    auto counters = own(ibv_create_counters(context, &none), ibv_destroy_counters, "counters");
    for (std::uint32_t index = 0; const ibv_counter_description thing : things) {
        ibv_counter_attach_attr attr{thing, index++};
        check(ibv_attach_counters_point_flow(counters.get(), &attr, nullptr), "attach");
    }
    return counters;
}

// Both the mask and the value are zeros, so it matches every frame.
inline mlx5dv_flow_match_parameters* match_all() {
    static std::size_t sized[] = {8, 0};
    return reinterpret_cast<mlx5dv_flow_match_parameters*>(sized);
}

inline Owned<mlx5dv_flow_matcher> make_matcher(ibv_context* context) {
    mlx5dv_flow_matcher_attr attr{.type = IBV_FLOW_ATTR_NORMAL, .match_mask = match_all()};
    return own(mlx5dv_create_flow_matcher(context, &attr), mlx5dv_destroy_flow_matcher, "matcher");
}

inline Owned<ibv_flow> make_matched_flow(mlx5dv_flow_matcher* matcher, ibv_qp* qp) {
    mlx5dv_flow_action_attr action{.type = MLX5DV_FLOW_ACTION_DEST_IBV_QP, .qp = qp};
    return own(mlx5dv_create_flow(matcher, match_all(), 1, &action), ibv_destroy_flow, "flow");
}

} // namespace probe
