// SPDX-License-Identifier: GPL-2.0
// The fields of commands. Each gets a value of its own, so that two which are swapped show.
#include "../../hw/mlx5/port/link.hpp"
#include "../../hw/mlx5/qp/av.hpp"
#include "session.hpp"

using namespace planar;
using namespace planar::test;

#define AWAITED(command)                                                                           \
    Reader<LAYOUT(command)> { mdev->awaited }

TEST(mlx5_commands, xrc_queue_names_its_memory_and_its_domains) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*mdev));
    const auto cq = MUST(session->make_cq());
    const auto xrcd = MUST(Xrcd::create(session->fw()));
    mdev->awaited_opcode = MLX5_CMD_OP_CREATE_XRC_SRQ;
    const mlx5_ib_create_srq own{.buf_addr = 5 * 64, .db_addr = 24, .uidx = 9};
    MUST(Srq::create(session->fw(), session->adapter->queue_events(),
                     {IB_SRQT_XRC, session->pd.get(), xrcd.get(), cq.get(), 7, 3, nullptr,
                      &session->process->asks(own)}));
    const auto queue = AWAITED(create_xrc_srq_in).at(IFC(create_xrc_srq_in, xrc_srq_context_entry));
    EXPECT_EQ(queue.get(IFC(xrc_srqc, log_xrc_srq_size)), 3);
    EXPECT_EQ(queue.get(IFC(xrc_srqc, log_rq_stride)), 2);
    EXPECT_EQ(queue.get(IFC(xrc_srqc, log_page_size)), 0);
    EXPECT_EQ(queue.get(IFC(xrc_srqc, page_offset)), 5);
    EXPECT_EQ(queue.get(IFC(xrc_srqc, pd)), session->pd->number());
    EXPECT_EQ(queue.get(IFC(xrc_srqc, xrcd)), xrcd->number());
    EXPECT_EQ(queue.get(IFC(xrc_srqc, cqn)), cq->cqn());
    EXPECT_EQ(queue.get(IFC(xrc_srqc, user_index)), 9);
    EXPECT_EQ(queue.get(IFC(xrc_srqc, db_record_addr_l)), (0x1000 + 24) / 4);
}

TEST(mlx5_commands, shared_queue_is_armed_with_its_limit) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*mdev));
    const auto srq = MUST(Srq::create(session->fw(), session->adapter->queue_events(),
                                      {.pd = session->pd.get(), .max_wr = 7}));
    mdev->awaited_opcode = MLX5_CMD_OP_MODIFY_RMP;
    EXPECT_ERROR(srq->modify(IB_SRQ_LIMIT, 8), Error::invalid);
    MUST(srq->modify(IB_SRQ_LIMIT, 5));
    const auto command = AWAITED(modify_rmp_in);
    EXPECT_EQ(command.get(IFC(modify_rmp_in, rmpn)), srq->srqn());
    EXPECT_EQ(command.get(IFC(modify_rmp_in, ctx.wq.lwm)), 5);
    EXPECT(command.get(IFC(modify_rmp_in, bitmask.lwm)));
}

TEST(mlx5_commands, umr_qp_is_made_without_a_pd) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*mdev));
    mdev->awaited_opcode = MLX5_CMD_OP_CREATE_QP;
    MUST(session->reg_mr(small));
    const auto context = AWAITED(create_qp_in).at(IFC(create_qp_in, qpc));
    EXPECT_EQ(context.get(IFC(qpc, pd)), 0);
    EXPECT(context.get(IFC(qpc, latency_sensitive)) && context.get(IFC(qpc, fre)));
}

TEST(mlx5_commands, raw_qp_receives_through_its_own_queue_and_domain) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    mdev->make_ethernet();
    const auto session = MUST(Session::open(*mdev));
    const auto cq = MUST(session->make_cq());
    mdev->awaited_opcode = MLX5_CMD_OP_CREATE_TIR;
    const auto qp = MUST(session->make_raw_qp(*cq));
    const auto context = AWAITED(create_tir_in).at(IFC(create_tir_in, ctx));
    EXPECT_EQ(context.get(IFC(tirc, transport_domain)),
              MUST(session->ucontext->transport_domain()));
    EXPECT_EQ(context.get(IFC(tirc, inline_rqn)), MUST(qp->tirn()) - 1); // made just before
}

TEST(mlx5_commands, link_of_a_plane_is_asked_by_port_and_plane) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto adapter = MUST(Adapter::create(mdev.get()));
    mdev->awaited_opcode = MLX5_CMD_OP_ACCESS_REG;
    PortStatus status{};
    MUST(IbLinkQuery{adapter->fw(), {1, 3}}.finish(status));
    const Reader<LAYOUT(ptys_reg)> ptys{
        AWAITED(access_register_in).addr_of(IFC(access_register_in, register_data))};
    EXPECT_EQ(ptys.get(IFC(ptys_reg, local_port)), 1);
    EXPECT_EQ(ptys.get(IFC(ptys_reg, plane_ind)), 3);
}

TEST(mlx5_commands, path_has_each_part_of_its_route_in_its_place) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto adapter = MUST(Adapter::create(mdev.get()));
    u32 words[bytes_of<LAYOUT(ads)> / 4]{};
    Result<> fits;
    const pmlx_ah_attr to{.dlid = 1,
                          .sl = 2,
                          .src_path_bits = 3,
                          .has_grh = true,
                          .sgid_index = 4,
                          .hop_limit = 5,
                          .traffic_class = 6,
                          .flow_label = 7};
    MUST(set_ads(adapter->fw(), to, 0, 0, {words, fits}));
    const Reader<LAYOUT(ads)> path{words};
    EXPECT(path.get(IFC(ads, rlid)) == 1 && path.get(IFC(ads, sl)) == 2);
    EXPECT(path.get(IFC(ads, mlid)) == 3 && path.get(IFC(ads, src_addr_index)) == 4);
    EXPECT(path.get(IFC(ads, hop_limit)) == 5 && path.get(IFC(ads, tclass)) == 6);
    EXPECT_EQ(path.get(IFC(ads, flow_label)), 7);
    const pmlx_ah_attr back = get_ads(adapter->fw(), path);
    EXPECT(back.dlid == 1 && back.sl == 2 && back.src_path_bits == 3 && back.sgid_index == 4);
    EXPECT(back.hop_limit == 5 && back.traffic_class == 6 && back.flow_label == 7);
}

TEST(mlx5_commands, qp_without_an_srq_names_the_placeholders) {
    for (const bool has_xrc : {false, true}) {
        const auto mdev = MUST(make_box<mlx5_core_dev>());
        mdev->set_cap(CAP_GEN(xrc), has_xrc);
        const auto session = MUST(Session::open(*mdev));
        const auto cq = MUST(session->make_cq());
        mdev->awaited_opcode = MLX5_CMD_OP_CREATE_QP;
        const auto qp = MUST(session->make_qp(IB_QPT_UD, *cq));
        const auto qpc = AWAITED(create_qp_in).at(IFC(create_qp_in, qpc));
        EXPECT(qpc.get(IFC(qpc, srqn_rmpn_xrqn)) != 0);
        EXPECT_EQ(qpc.get(IFC(qpc, xrcd)) != 0, has_xrc);
    }
}
