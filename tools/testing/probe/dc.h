// SPDX-License-Identifier: GPL-2.0
// A DC initiator or target, made with libmlx5.
#pragma once

#include "endpoint.h"

#include <infiniband/mlx5dv.h>

namespace probe {

// With an SRQ it is a target. It is left in RTR.
inline Owned<ibv_qp> make_dc(ibv_pd* pd, ibv_cq* cq, ibv_srq* srq) {
    ibv_qp_init_attr_ex init_attr{.send_cq = cq,
                                  .recv_cq = cq,
                                  .srq = srq,
                                  .cap = {.max_send_wr = srq ? 0U : 8U},
                                  .qp_type = IBV_QPT_DRIVER,
                                  .comp_mask = IBV_QP_INIT_ATTR_PD,
                                  .pd = pd};
    mlx5dv_qp_init_attr dc{.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_DC,
                           .dc_init_attr = {srq ? MLX5DV_DCTYPE_DCT : MLX5DV_DCTYPE_DCI}};
    auto qp = own(mlx5dv_create_qp(pd->context, &init_attr, &dc), ibv_destroy_qp, "qp");
    ibv_qp_attr attr{.qp_state = IBV_QPS_INIT,
                     .path_mtu = IBV_MTU_256,
                     .ah_attr = {.port_num = 1},
                     .port_num = 1};
    check(ibv_modify_qp(qp.get(), &attr,
                        IBV_QP_STATE | IBV_QP_PORT | IBV_QP_PKEY_INDEX |
                            (srq ? IBV_QP_ACCESS_FLAGS : 0)),
          "to INIT");
    attr.qp_state = IBV_QPS_RTR;
    check(ibv_modify_qp(qp.get(), &attr,
                        IBV_QP_STATE | IBV_QP_PATH_MTU | IBV_QP_AV |
                            (srq ? IBV_QP_MIN_RNR_TIMER : 0)),
          "to RTR");
    return qp;
}

} // namespace probe
