// SPDX-License-Identifier: GPL-2.0
// Destroys that firmware refuses, and the memory that it then keeps.
#include "queue_rig.hpp"
#include "session.hpp"

using namespace planar;
using namespace planar::test;

namespace {

template <typename Object> void refuse_once(mlx5_core_dev& mdev, u16 opcode, Object& object) {
    const int before = mdev.live_objects;
    mdev.refused_opcode = opcode;
    EXPECT_ERROR(object.destroy(), Error::io);
    EXPECT_EQ(mdev.live_objects, before);
    mdev.refused_opcode = 0;
    EXPECT(object.destroy());
    EXPECT_EQ(mdev.live_objects, before - 1);
}

// Leaves one page of a process in quarantine.
Result<Box<Session>> with_stuck_region(mlx5_core_dev& mdev) {
    auto session = TRY(Session::open(mdev));
    mdev.refused_opcode = MLX5_CMD_OP_DESTROY_MKEY;
    TRY(session->reg_mr(small));
    mdev.refused_opcode = 0;
    return session;
}

} // namespace

TEST(mlx5_destroying, refusal_is_reported_and_a_later_try_frees_everything) {
    Rig rig = MUST(Rig::ready(IB_QPT_RC));
    auto srq = MUST(Srq::create(rig.adapter->fw(), rig.adapter->queue_events(),
                                {.pd = rig.pd.get(), .max_wr = 7, .max_sge = 1}));
    refuse_once(*rig.mdev, MLX5_CMD_OP_DESTROY_RMP, *srq);
    srq = {};
    refuse_once(*rig.mdev, MLX5_CMD_OP_DESTROY_QP, *rig.qp);
    rig.qp = {};
    refuse_once(*rig.mdev, MLX5_CMD_OP_DESTROY_CQ, *rig.cq);
    rig.cq = {};
    refuse_once(*rig.mdev, MLX5_CMD_OP_DEALLOC_PD, *rig.pd);
    rig.pd = {};
    rig.adapter = {};
    EXPECT(rig.mdev->live_objects == 0 && rig.mdev->live_memory == 0);
}

TEST(mlx5_destroying, verb_that_nobody_can_repeat_never_fails) {
    Rig rig = MUST(Rig::create());
    rig.mdev->refused_opcode = MLX5_CMD_OP_DESTROY_QP;
    EXPECT_EQ(pmlx_destroy_qp(rig.qp.get(), true), -PLANAR_EIO);
    EXPECT_EQ(rig.adapter->fw().quarantine().pages(), 0);
    EXPECT_EQ(pmlx_destroy_qp(rig.qp.release(), false), 0);
    EXPECT_EQ(rig.adapter->fw().quarantine().pages(), 1);
}

TEST(mlx5_destroying, key_that_a_peer_can_still_use_is_not_called_freed) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*mdev));
    Registrar& registrar = session->adapter->registrar();
    auto region = MUST(session->reg_mr(small));
    auto window =
        MUST(Mkey::create_mw(session->mkey_params(), IB_MW_TYPE_2, session->process->asks()));
    mdev->completer.opcode = 13;
    mdev->refused_opcode = MLX5_CMD_OP_DESTROY_MKEY;
    EXPECT_ERROR(registrar.revoke_or_destroy(*region), Error::io);
    EXPECT_ERROR(registrar.revoke_or_destroy(*window), Error::io);
    EXPECT(region->has_umem() && window->exists());
    mdev->refused_opcode = 0;
    EXPECT(registrar.revoke_or_destroy(*region) && registrar.revoke_or_destroy(*window));
    registrar.dereg_mr(std::move(region));
    EXPECT(session->process->pinned() == 0 && registrar.reg_pages() == 0);
}

TEST(mlx5_destroying, key_that_is_moved_but_not_revoked_stays_the_regions_own) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*mdev));
    const auto key = MUST(session->reg_mr(small));
    mdev->completer.opcode = 13;
    EXPECT_ERROR(session->adapter->registrar().rereg_user_mr(
                     session->mkey_params(), session->process->asks(), *key,
                     {.flags = IB_MR_REREG_TRANS, .range = small}),
                 Error::io);
    EXPECT(key->has_umem() && session->process->pinned() == 1);
}

TEST(mlx5_destroying, quarantine_outlasts_an_unbind_and_ends_with_a_reset) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    EXPECT_EQ(MUST(with_stuck_region(*mdev))->fw().quarantine().pages(), 1);
    EXPECT_EQ(MUST(with_stuck_region(*mdev))->fw().quarantine().pages(), 2);
    ++mdev->init_hca_count;
    const auto session = MUST(Session::open(*mdev));
    EXPECT(session->fw().quarantine().pages() == 0 && session->process->pinned() == 0);
}

TEST(mlx5_destroying, dead_firmware_keeps_nothing) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    auto session = MUST(with_stuck_region(*mdev));
    auto cq = MUST(session->make_cq());
    auto qp = MUST(session->make_qp(IB_QPT_RC, *cq));
    MUST(qp->modify({.mask = IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS,
                     .qp_state = IB_QPS_INIT,
                     .port_num = 1}));
    mdev->in_internal_error = true;
    mdev->refusal = Error::timed_out;
    mdev->refused_opcode = MLX5_CMD_OP_2ERR_QP;
    EXPECT(qp->modify({.mask = IB_QP_STATE, .qp_state = IB_QPS_ERR}));
    mdev->refused_opcode = MLX5_CMD_OP_DESTROY_QP;
    qp = {};
    mdev->refused_opcode = MLX5_CMD_OP_DESTROY_CQ;
    cq = {};
    EXPECT_EQ(session->fw().quarantine().pages(), 1);
    session = {};
    EXPECT(!mdev->kept && mdev->umems[0].refcount == 0);
}

TEST(mlx5_destroying, page_of_records_stays_pinned_for_a_queue_that_firmware_keeps) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*mdev));
    auto kept = MUST(session->make_cq()), freed = MUST(session->make_cq());
    mdev->refused_opcode = MLX5_CMD_OP_DESTROY_CQ;
    kept = {};
    mdev->refused_opcode = 0;
    freed = {};
    EXPECT(session->process->pinned() == 2 && session->fw().quarantine().pages() == 2);
}

TEST(mlx5_destroying, silenced_cq_wakes_nobody_and_can_still_be_polled) {
    Rig rig = MUST(Rig::ready());
    rig.cq->arm(false);
    rig.cq->pre_destroy();
    rig.adapter->sys_error_event();
    MUST(rig.send(plain_send));
    rig.cq->arm(false);
    EXPECT_EQ(rig.mdev->wakes, 0);
    EXPECT_EQ(MUST(rig.poll()).status, IB_WC_WR_FLUSH_ERR);
}

TEST(mlx5_destroying, mtts_of_a_fast_registration_that_firmware_keeps_are_not_freed) {
    const Rig rig = MUST(Rig::create());
    rig.mdev->refused_opcode = MLX5_CMD_OP_DESTROY_MKEY;
    MUST(Mkey::create_fast_reg({rig.adapter->fw(), *rig.pd, 1}, IB_MR_TYPE_MEM_REG, 8));
    EXPECT_EQ(rig.adapter->fw().quarantine().pages(), 1);
}

TEST(mlx5_destroying, mkey_whose_destroy_timed_out_is_never_called_freed) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*mdev));
    const auto mw =
        MUST(Mkey::create_mw(session->mkey_params(), IB_MW_TYPE_2, session->process->asks()));
    mdev->refused_opcode = MLX5_CMD_OP_DESTROY_MKEY;
    mdev->refusal = Error::timed_out;
    mdev->refusals_left = 1;
    EXPECT_ERROR(mw->destroy(), Error::timed_out);
    mdev->commands = 0;
    EXPECT_ERROR(mw->destroy(), Error::timed_out);
    EXPECT_EQ(mdev->commands, 0);
}
