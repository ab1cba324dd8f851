// SPDX-License-Identifier: GPL-2.0
// A refusal names what was wrong, by the field's own name and with its value.
#include "queue_rig.hpp"
#include "session.hpp"

using namespace planar;
using namespace planar::test;

#define EXPECT_REFUSAL(result, error, reason)                                                      \
    ({                                                                                             \
        EXPECT_ERROR(result, error);                                                               \
        if (__builtin_strcmp(planar_test_last_refusal(), reason) != 0)                             \
            planar_test_fail(__FILE__, __LINE__, "The reason is \"%s\"",                           \
                             planar_test_last_refusal());                                          \
    })

TEST(mlx5_refusals, qp_attribute_is_named_with_its_range) {
    const Rig rig = MUST(Rig::create(IB_QPT_RC));
    pmlx_qp_attr attr{.mask = IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS,
                      .qp_state = IB_QPS_INIT,
                      .port_num = 1,
                      .pkey_index = 128};
    EXPECT_REFUSAL(rig.qp->modify(attr), Error::invalid,
                   "QP 0x108: pkey_index 128 is not in [0, 128)");
    attr.port_num = 2;
    EXPECT_REFUSAL(rig.qp->modify(attr), Error::invalid, "QP 0x108: port_num 2 is not in [1, 2)");
    attr.qp_state = IB_QPS_RTS;
    EXPECT_REFUSAL(rig.qp->modify(attr), Error::invalid,
                   "a QP of type RC cannot go from state 0 to 3 with mask 0x39");
}

TEST(mlx5_refusals, value_that_does_not_fit_is_named_by_its_field) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto fw = MUST(make_box<Firmware>(mdev.get()));
    Register<LAYOUT(ptys_reg)> ptys{MLX5_REG_PTYS};
    ptys.in().set(IFC(ptys_reg, plane_ind), 16);
    ptys.in().set(IFC(ptys_reg, local_port), 256);
    EXPECT_REFUSAL(ptys.read(*fw), Error::invalid, "ptys_reg.plane_ind cannot hold 0x10");
}

TEST(mlx5_refusals, size_is_named_with_its_limit) {
    const Rig rig = MUST(Rig::create());
    EXPECT_REFUSAL(rig.make_qp({257}), Error::invalid, "max_send_wr 257 is above 256");
    EXPECT_REFUSAL(rig.make_qp({1, 1, 1, 9}), Error::invalid, "max_recv_sge 9 is above 8");
    EXPECT_REFUSAL(Cq::create(rig.adapter->fw(), {.cqe = 256}), Error::invalid,
                   "cqe 256 is above max_cqe 255");
}

TEST(mlx5_refusals, post_says_what_the_qp_lacks) {
    const Rig rig = MUST(Rig::ready());
    EXPECT_REFUSAL(rig.send({.opcode = IB_WR_RDMA_READ}), Error::invalid,
                   "a QP of type SMI takes no opcode 4");
    for (int posted = 0; posted < 4; ++posted)
        MUST(rig.send(plain_send));
    EXPECT_REFUSAL(rig.send(plain_send), Error::no_memory,
                   "QP 0x108 has all its 4 sends outstanding");
}

TEST(mlx5_refusals, udata_of_a_process_is_named) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*mdev));
    const auto make_cq = [&](const mlx5_ib_create_cq& ucmd) {
        return Cq::create(session->fw(), {.cqe = 1, .udata = &session->process->asks(ucmd)});
    };
    EXPECT_REFUSAL(make_cq({.cqe_size = 96}), Error::invalid, "cqe_size 96 is neither 64 nor 128");
    EXPECT_REFUSAL(
        make_cq(
            {.cqe_size = 64, .flags = MLX5_IB_CREATE_CQ_FLAGS_UAR_PAGE_INDEX, .uar_page_index = 7}),
        Error::invalid, "UAR 7 is not this ucontext's");
}

TEST(mlx5_refusals, type_without_traits_is_no_qp_at_all) {
    Rig rig = MUST(Rig::create());
    rig.mdev->commands = 0;
    rig.type = 5;
    EXPECT_REFUSAL(rig.make_qp({1}), Error::unsupported, "there are no QPs of type 5");
    rig.type = IB_QPT_RAW_PACKET;
    EXPECT_REFUSAL(rig.make_qp({1}), Error::unsupported,
                   "only a process can have a QP of type RAW_PACKET");
    EXPECT_EQ(rig.mdev->commands, 0);
}

TEST(mlx5_refusals, kind_of_qp_refuses_a_verb_that_it_lacks) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    mdev->make_ethernet();
    const auto session = MUST(Session::open(*mdev));
    const auto cq = MUST(session->make_cq());
    const auto raw = MUST(session->make_raw_qp(*cq)), rc = MUST(session->make_qp(IB_QPT_RC, *cq));
    EXPECT_REFUSAL(raw->attach_mcast({}), Error::unsupported,
                   "this QP of type RAW_PACKET has no attach_mcast");
    EXPECT_REFUSAL(rc->tirn(), Error::unsupported, "this QP of type RC has no create_flow");
    EXPECT_REFUSAL(receive(*rc, 1), Error::unsupported, "this QP of type RC has no post_recv");
}
