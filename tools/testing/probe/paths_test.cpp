// SPDX-License-Identifier: GPL-2.0
// An RC QP's rarer states, and the QPs of DC.
#include "dc.h"

#include <format>

namespace probe {
namespace {

ibv_wc_status write(Pair& pair) {
    pair.near.post_send(IBV_WR_RDMA_WRITE, 8, pair.far);
    return pair.near.poll_cq().status;
}

bool succeeds(const std::string& command) { return std::system(command.c_str()) == 0; }

} // namespace

TEST(Paths, ArmedConnectionMigratesAtBothEnds) {
    Pair pair;
    auto& [near, far] = pair;
    for (const auto& [end, peer] : {std::pair{&near, &far}, {&far, &near}}) {
        ibv_qp_attr attr{.path_mig_state = IBV_MIG_REARM,
                         .alt_ah_attr = {.dlid = peer->lid, .sl = 3, .port_num = 1},
                         .alt_port_num = 1,
                         .alt_timeout = 15};
        check(ibv_modify_qp(end->qp.get(), &attr, IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE),
              "rearm");
    }
    EXPECT_EQ(write(pair), IBV_WC_SUCCESS);
    EXPECT_EQ(near.query().path_mig_state, IBV_MIG_ARMED);
    EXPECT_EQ(near.query().alt_ah_attr.sl, 3);

    ibv_qp_attr attr{.path_mig_state = IBV_MIG_MIGRATED};
    check(ibv_modify_qp(near.qp.get(), &attr, IBV_QP_PATH_MIG_STATE), "migrate");
    EXPECT_EQ(write(pair), IBV_WC_SUCCESS);
    EXPECT_EQ(far.async_event(), IBV_EVENT_PATH_MIG);
    EXPECT_TRUE(near.query().ah_attr.sl == 3 && far.query().ah_attr.sl == 3);
}

TEST(Paths, DrainedSendQueueWaitsUntilItIsBackInRts) {
    Pair pair;
    auto& [near, far] = pair;
    ASSERT_TRUE(succeeds(std::format("simctl drain mlx5_0 {}", near.qp->qp_num)));
    EXPECT_EQ(near.async_event(), IBV_EVENT_SQ_DRAINED);
    EXPECT_EQ(near.query().qp_state, IBV_QPS_SQD);
    near.memory[0] = 1;
    near.post_send(IBV_WR_RDMA_WRITE, 1, far);
    EXPECT_EQ(near.query().qp_state, IBV_QPS_SQD);
    EXPECT_EQ(far.memory[0], 0);
    near.move_to(IBV_QPS_RTS);
    EXPECT_EQ(near.poll_cq().status, IBV_WC_SUCCESS);
    EXPECT_EQ(far.memory[0], 1);
}

TEST(Paths, QpsOfDcAreListedWithTheirSubtypes) {
    const Endpoint end{"mlx5_0", {.has_srq = true}};
    const auto initiator = make_dc(end.pd.get(), end.cq.get(), nullptr),
               target = make_dc(end.pd.get(), end.cq.get(), end.srq.get());
    const auto is_listed = [](const ibv_qp& qp, const char* subtype) {
        return succeeds(std::format("rdma res show qp -dd | grep -q 'lqpn {} .*DRIVER subtype {} '",
                                    qp.qp_num, subtype));
    };
    EXPECT_TRUE(is_listed(*initiator, "DCI"));
    EXPECT_EQ(is_listed(*target, "DCT"), !is_stock());
}

} // namespace probe
