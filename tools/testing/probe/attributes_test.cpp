// SPDX-License-Identifier: GPL-2.0
// A QP's states and attributes, at the edges of their ranges.
#include "endpoint.h"

namespace probe {

TEST(Attributes, UnreliableQpRecoversFromAFailedSend) {
    for (const ibv_qp_type type : {IBV_QPT_UD, IBV_QPT_UC}) {
        Pair pair{{.type = type}};
        auto& [near, far] = pair;
        ibv_ah_attr ah_attr{.dlid = far.lid, .port_num = 1};
        const auto ah = own(ibv_create_ah(near.pd.get(), &ah_attr), ibv_destroy_ah, "create_ah");
        const auto send_with = [&](std::uint32_t lkey) {
            near.post_send(IBV_WR_SEND, 8, far, [&](ibv_send_wr& wr) {
                wr.wr.ud = {ah.get(), far.qp->qp_num, qkey};
                wr.sg_list->lkey = lkey;
            });
            return near.poll_cq().status;
        };
        EXPECT_EQ(send_with(near.mr->lkey + 0x10000), IBV_WC_LOC_PROT_ERR);
        EXPECT_EQ(near.query().qp_state, IBV_QPS_SQE);
        near.move_to(IBV_QPS_RTS);
        far.post_recv(1, 0, 48);
        EXPECT_EQ(send_with(near.mr->lkey), IBV_WC_SUCCESS);
        EXPECT_EQ(far.poll_cq().status, IBV_WC_SUCCESS);
    }
}

TEST(Attributes, ValueThatIsTooWideIsCutShortOnlyByStock) {
    // Returns the error number, and what the QP has then.
    const auto connect_with = [](const std::function<void(ibv_qp_attr&)>& spoil) {
        const Endpoint end{"mlx5_0"};
        ibv_qp_attr attr{.qp_state = IBV_QPS_RTR,
                         .path_mtu = IBV_MTU_1024,
                         .ah_attr = {.dlid = end.lid, .port_num = 1}};
        spoil(attr);
        int error =
            ibv_modify_qp(end.qp.get(), &attr,
                          IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
                              IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
        attr.qp_state = IBV_QPS_RTS;
        if (error == 0)
            error = ibv_modify_qp(end.qp.get(), &attr,
                                  IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
                                      IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC);
        return std::pair{error, end.query()};
    };
    const int refusal = is_stock() ? 0 : EINVAL;
    EXPECT_EQ(connect_with([](ibv_qp_attr& attr) { attr.timeout = 32; }).first, refusal);
    EXPECT_EQ(connect_with([](ibv_qp_attr& attr) { attr.min_rnr_timer = 32; }).first, refusal);
    EXPECT_EQ(connect_with([](ibv_qp_attr& attr) { attr.dest_qp_num = 1 << 24; }).first, refusal);
    const auto [error, attr] =
        connect_with([](ibv_qp_attr& wanted) { wanted.retry_cnt = wanted.rnr_retry = 9; });
    EXPECT_EQ(error, 0);
    EXPECT_EQ(attr.retry_cnt, is_stock() ? 1 : 7);
    EXPECT_EQ(attr.rnr_retry, is_stock() ? 1 : 7);
}

TEST(Roce, PkeyIndexPastThePortsTableIsTakenOnlyByStock) {
    const Endpoint end{"mlx5_0"};
    ibv_qp_attr attr{.qp_state = IBV_QPS_INIT, .pkey_index = 1};
    EXPECT_EQ(ibv_modify_qp(end.qp.get(), &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX),
              is_stock() ? 0 : EINVAL);
}

} // namespace probe
