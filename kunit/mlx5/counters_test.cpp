// SPDX-License-Identifier: GPL-2.0
// hw_counters/, and the counters of single QPs.
#include "queue_rig.hpp"
#include "session.hpp"

using namespace planar;
using namespace planar::test;

namespace {

constexpr u32 ports_id = 9, basic_counters = 5;

Result<Rig> rig_that_moves_counters(bool can_move = true) {
    auto mdev = TRY(make_box<mlx5_core_dev>());
    mdev->set_cap(CAP_GEN(rts2rts_qp_counters_set_id), can_move);
    return Rig::create(IB_QPT_RC, std::move(mdev));
}

Result<u32> bind(Adapter& adapter, Qp& qp) {
    u32 id = 0;
    TRY(from_errno(pmlx_counter_bind_qp(&adapter, &qp, &id)));
    return id;
}

u32 moved_to(const mlx5_core_dev& mdev) {
    const bool is_move = mdev.last_word(0) >> 16 == MLX5_CMD_OP_RTS2RTS_QP &&
                         mdev.last_word(16) == MLX5_QP_OPTPAR_COUNTER_SET_ID;
    return is_move ? qpc_of(mdev.last_command).get(IFC(qpc, counter_set_id)) : 0;
}

[[gnu::noinline]] Result<> move_to(Qp& qp, u32 state) {
    return qp.modify({.mask = IB_QP_STATE | (state == IB_QPS_INIT ? IB_QP_PORT : 0),
                      .qp_state = state,
                      .port_num = 1});
}

} // namespace

TEST(mlx5_counters, only_what_firmware_measures_has_a_name) {
    for (u32 present = 0; present < 8; ++present) {
        const auto mdev = MUST(make_box<mlx5_core_dev>());
        mdev->set_cap(CAP_GEN(roce_accl), present & 1);
        mdev->set_cap(CAP_GEN(cc_query_allowed), present >> 1 & 1);
        mdev->set_cap(CAP_PCAM_FEATURE(rx_icrc_encapsulated_counter), present >> 2);
        const auto adapter = MUST(Adapter::create(mdev.get()));
        const u32 of_qps = basic_counters + (present & 1 ? 5 : 0);
        EXPECT_EQ(pmlx_num_q_counters(adapter.get()), of_qps);
        EXPECT_EQ(adapter->statistic_names().size(),
                  of_qps + (present & 2 ? 4 : 0) + (present >> 2));
    }
}

TEST(mlx5_counters, bond_adds_up_its_members_and_each_read_starts_afresh) {
    constexpr size_t cnps_sent = offsetof(LAYOUT(query_cong_statistics_out), np_cnp_sent_low) / 8;
    const auto first = MUST(make_box<mlx5_core_dev>()), second = MUST(make_box<mlx5_core_dev>());
    first->make_ethernet();
    first->set_cap(CAP_GEN(cc_query_allowed), 1);
    first->lag_ports = 2;
    first->second_member = second.get();
    first->answer = {MLX5_CMD_OP_QUERY_CONG_STATISTICS, cnps_sent, 30};
    second->answer = {MLX5_CMD_OP_QUERY_CONG_STATISTICS, cnps_sent, 12};
    const auto adapter = MUST(Adapter::create(first.get()));
    u64 values[basic_counters + 4]{};
    for (u32 read = 0; read < 2; ++read) {
        MUST(adapter->read_statistics(1, values));
        EXPECT(values[basic_counters + 3] == 42 && values[basic_counters + 2] == 0);
    }
    second->refused_opcode = MLX5_CMD_OP_QUERY_CONG_STATISTICS;
    EXPECT_ERROR(adapter->read_statistics(1, values), Error::io);
}

TEST(mlx5_counters, qp_in_reset_takes_its_counter_on_the_way_to_init) {
    const Rig rig = MUST(rig_that_moves_counters(false));
    const u32 id = MUST(bind(*rig.adapter, *rig.qp));
    rig.mdev->awaited_opcode = MLX5_CMD_OP_RST2INIT_QP;
    MUST(rig.start(*rig.qp));
    EXPECT(id != ports_id && qpc_of(rig.mdev->awaited).get(IFC(qpc, counter_set_id)) == id);
    EXPECT_EQ(rig.mdev->last_word(0) >> 16, MLX5_CMD_OP_RTR2RTS_QP);
    pmlx_counter_dealloc(rig.adapter.get(), id);
}

TEST(mlx5_counters, qp_in_rts_moves_at_once_and_back) {
    const Rig rig = MUST(rig_that_moves_counters());
    MUST(rig.start(*rig.qp));
    const int live = rig.mdev->live_objects;
    const u32 id = MUST(bind(*rig.adapter, *rig.qp));
    EXPECT_EQ(moved_to(*rig.mdev), id);
    rig.qp->unbind_counter();
    EXPECT_EQ(moved_to(*rig.mdev), ports_id);
    pmlx_counter_dealloc(rig.adapter.get(), id);
    EXPECT_EQ(rig.mdev->live_objects, live);
}

TEST(mlx5_counters, qp_between_the_two_moves_when_it_reaches_rts) {
    const Rig rig = MUST(Rig::create(IB_QPT_UD));
    rig.mdev->set_cap(CAP_GEN(rts2rts_qp_counters_set_id), 1);
    MUST(rig.qp->modify({.mask = IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_QKEY,
                         .qp_state = IB_QPS_INIT,
                         .port_num = 1}));
    const u32 id = MUST(bind(*rig.adapter, *rig.qp));
    MUST(move_to(*rig.qp, IB_QPS_RTR));
    EXPECT_EQ(moved_to(*rig.mdev), 0);
    MUST(rig.qp->modify({.mask = IB_QP_STATE | IB_QP_SQ_PSN, .qp_state = IB_QPS_RTS}));
    EXPECT_EQ(moved_to(*rig.mdev), id);
    pmlx_counter_dealloc(rig.adapter.get(), id);
}

TEST(mlx5_counters, bind_that_fails_leaves_no_counter) {
    for (const bool can_move : {false, true}) {
        const Rig rig = MUST(rig_that_moves_counters(can_move));
        MUST(rig.start(*rig.qp));
        const int live = rig.mdev->live_objects;
        rig.mdev->refused_opcode = MLX5_CMD_OP_RTS2RTS_QP;
        EXPECT_ERROR(bind(*rig.adapter, *rig.qp), can_move ? Error::io : Error::unsupported);
        EXPECT_EQ(rig.mdev->live_objects, live);
    }
}

TEST(mlx5_counters, counter_lasts_as_long_as_a_qp_context_names_it) {
    Rig rig = MUST(rig_that_moves_counters());
    const int without_qp = rig.mdev->live_objects - 1;
    const u32 id = MUST(bind(*rig.adapter, *rig.qp));
    MUST(rig.start(*rig.qp));
    MUST(move_to(*rig.qp, IB_QPS_ERR));
    rig.qp->unbind_counter();
    pmlx_counter_dealloc(rig.adapter.get(), id);
    EXPECT_EQ(rig.mdev->live_objects, without_qp + 2);
    rig.qp = {};
    EXPECT_EQ(rig.mdev->last_word(0) >> 16, MLX5_CMD_OP_DEALLOC_Q_COUNTER);
    EXPECT_EQ(rig.mdev->live_objects, without_qp);
}

TEST(mlx5_counters, raw_qp_moves_its_rq) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    mdev->make_ethernet();
    mdev->set_cap(CAP_GEN(modify_rq_counter_set_id), 1);
    const auto session = MUST(Session::open(*mdev));
    const auto cq = MUST(session->make_cq());
    const auto qp = MUST(session->make_raw_qp(*cq));
    const auto named = [&] {
        return Reader<LAYOUT(modify_rq_in)>{mdev->last_command}.get(
            IFC(modify_rq_in, ctx.counter_set_id));
    };
    const u32 id = MUST(bind(*session->adapter, *qp));
    MUST(move_to(*qp, IB_QPS_INIT));
    EXPECT_EQ(named(), id);
    qp->unbind_counter();
    EXPECT_EQ(named(), ports_id);
    pmlx_counter_dealloc(session->adapter.get(), id);
}
