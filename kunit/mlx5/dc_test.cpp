// SPDX-License-Identifier: GPL-2.0
#include "session.hpp"

using namespace planar;
using namespace planar::mlx5;
using planar::test::Session;

namespace {

constexpr u64 access_key = 0x1122334455667788;

Result<Box<mlx5_core_dev>> dc_mdev() {
    auto mdev = TRY(make_box<mlx5_core_dev>());
    mdev->set_cap(CAP_GEN(dct), 1);
    return mdev;
}

struct Queues {
    [[gnu::noinline]] static Result<Queues> create(mlx5_core_dev& mdev) {
        Queues made{TRY(Session::open(mdev))};
        const Session& session = *made.session;
        made.cq = TRY(session.make_cq());
        made.srq = TRY(Srq::create(session.fw(), session.adapter->queue_events(),
                                   {.pd = session.pd.get(),
                                    .max_wr = 3,
                                    .udata = &session.process->asks(mlx5_ib_create_srq{})}));
        return made;
    }

    [[gnu::noinline]] Result<Box<Qp>> make(u32 flags) const {
        const bool is_target = flags & MLX5_QP_FLAG_TYPE_DCT;
        const mlx5_ib_create_qp own{.sq_wqe_count = is_target ? 0U : 4U,
                                    .flags = flags | (is_target ? 0 : MLX5_QP_FLAG_UAR_PAGE_INDEX),
                                    .bfreg_index = session->uar.index,
                                    .sq_buf_addr = is_target ? access_key : 0};
        return Qp::create(session->adapter->qp_resources(),
                          {.qp_type = IB_QPT_DRIVER,
                           .pd = session->pd.get(),
                           .send_cq = cq.get(),
                           .recv_cq = cq.get(),
                           .srq = is_target ? srq.get() : nullptr,
                           .udata = &session->process->asks(own)});
    }

    [[gnu::noinline]] Result<> start(Qp& target) const {
        TRY(target.modify({.mask = IB_QP_STATE | IB_QP_ACCESS_FLAGS | IB_QP_PKEY_INDEX | IB_QP_PORT,
                           .qp_state = IB_QPS_INIT,
                           .port_num = 1}));
        return target.modify({.mask = IB_QP_STATE | IB_QP_MIN_RNR_TIMER | IB_QP_AV | IB_QP_PATH_MTU,
                              .qp_state = IB_QPS_RTR,
                              .path_mtu = IB_MTU_256,
                              .ah_attr = {.hop_limit = 5, .traffic_class = 6, .flow_label = 7},
                              .udata = &session->process->asks(mlx5_ib_modify_qp{})});
    }

    Box<Session> session;
    Box<Cq> cq;
    Box<Srq> srq;
};

} // namespace

TEST(mlx5_dc, every_failure_of_dc_unwinds_and_keeps_its_cause) {
    fail_each_step(25, dc_mdev, [](mlx5_core_dev& mdev) -> Result<> {
        const Queues queues = TRY(Queues::create(mdev));
        TRY(queues.make(MLX5_QP_FLAG_TYPE_DCI));
        return queues.start(*TRY(queues.make(MLX5_QP_FLAG_TYPE_DCT)));
    });
}

TEST(mlx5_dc, target_is_made_on_its_way_to_rtr_and_drained_before_it_goes) {
    const auto mdev = MUST(dc_mdev());
    const Queues queues = MUST(Queues::create(*mdev));
    const auto target = MUST(queues.make(MLX5_QP_FLAG_TYPE_DCT));
    EXPECT(target->info().qp_num != MUST(queues.make(MLX5_QP_FLAG_TYPE_DCT))->info().qp_num);
    const u32 dctn = mdev->next_number;
    MUST(queues.start(*target));
    const auto dctc =
        Reader<LAYOUT(create_dct_in)>{mdev->last_command}.at(IFC(create_dct_in, dct_context_entry));
    EXPECT_EQ(dctc.get(IFC(dctc, dc_access_key)), access_key);
    EXPECT(dctc.get(IFC(dctc, hop_limit)) == 5 && dctc.get(IFC(dctc, tclass)) == 6);
    EXPECT_EQ(dctc.get(IFC(dctc, flow_label)), 7);
    EXPECT_EQ(queues.session->process->response<mlx5_ib_modify_qp_resp>().dctn, dctn);
    EXPECT_EQ(target->info().qp_num, dctn);

    const int live = mdev->live_objects;
    mdev->refused_opcode = MLX5_CMD_OP_DRAIN_DCT;
    EXPECT_ERROR(target->destroy(), Error::io);
    EXPECT_EQ(mdev->live_objects, live);
    mdev->refused_opcode = 0;
    MUST(target->destroy());
    EXPECT_EQ(mdev->live_objects, live - 1);
}

TEST(mlx5_dc, driver_qp_must_be_of_one_type_that_firmware_has) {
    const auto mdev = MUST(dc_mdev());
    const Queues queues = MUST(Queues::create(*mdev));
    EXPECT_ERROR(queues.make(0), Error::invalid);
    EXPECT_ERROR(queues.make(MLX5_QP_FLAG_TYPE_DCI | MLX5_QP_FLAG_TYPE_DCT), Error::invalid);
    EXPECT_ERROR(MUST(queues.make(MLX5_QP_FLAG_TYPE_DCT))
                     ->modify({.mask = IB_QP_STATE, .qp_state = IB_QPS_RTS}),
                 Error::invalid);
    mdev->set_cap(CAP_GEN(dct), 0);
    EXPECT_ERROR(queues.make(MLX5_QP_FLAG_TYPE_DCI), Error::unsupported);
}
