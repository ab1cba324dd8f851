// SPDX-License-Identifier: GPL-2.0
// Destroys that firmware refuses, and the memory that it then keeps.
#include "queue_rig.hpp"
#include "session.hpp"

using namespace planar;
using namespace planar::test;

namespace {

template <typename Object> void refuse_once(mlx5_core_dev& function, u16 opcode, Object& object) {
    const int before = function.live_objects;
    function.refused_opcode = opcode;
    EXPECT_ERROR(object.try_destroy(), Error::io);
    EXPECT_EQ(function.live_objects, before);
    function.refused_opcode = 0;
    EXPECT(object.try_destroy());
    EXPECT_EQ(function.live_objects, before - 1);
}

// Leaves one page of a process in quarantine.
Result<Box<Session>> with_stuck_region(mlx5_core_dev& function) {
    auto session = TRY(Session::open(function));
    function.refused_opcode = MLX5_CMD_OP_DESTROY_MKEY;
    TRY(session->make_region(small));
    function.refused_opcode = 0;
    return session;
}

} // namespace

TEST(mlx5_destroying, refusal_is_reported_and_a_later_try_frees_everything) {
    Rig rig = MUST(Rig::ready(PLANAR_QPT_RC));
    auto srq = MUST(Srq::create(rig.adapter->firmware(), rig.adapter->events(),
                                {.pd = rig.pd.get(), .receives = 7, .segments = 1}));
    refuse_once(*rig.function, MLX5_CMD_OP_DESTROY_RMP, *srq);
    srq = {};
    refuse_once(*rig.function, MLX5_CMD_OP_DESTROY_QP, *rig.qp);
    rig.qp = {};
    refuse_once(*rig.function, MLX5_CMD_OP_DESTROY_CQ, *rig.cq);
    rig.cq = {};
    refuse_once(*rig.function, MLX5_CMD_OP_DEALLOC_PD, *rig.pd);
    rig.pd = {};
    rig.adapter = {};
    EXPECT(rig.function->live_objects == 0 && rig.function->live_memory == 0);
}

TEST(mlx5_destroying, verb_that_nobody_can_repeat_never_fails) {
    Rig rig = MUST(Rig::create());
    rig.function->refused_opcode = MLX5_CMD_OP_DESTROY_QP;
    EXPECT_EQ(pmlx_qp_destroy(rig.qp.get(), true), -PLANAR_EIO);
    EXPECT_EQ(rig.adapter->firmware().quarantine().pages(), 0);
    EXPECT_EQ(pmlx_qp_destroy(rig.qp.release(), false), 0);
    EXPECT_EQ(rig.adapter->firmware().quarantine().pages(), 1);
}

TEST(mlx5_destroying, key_that_a_peer_can_still_use_is_not_called_freed) {
    const auto function = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*function));
    KeyLoader& keys = session->adapter->keys();
    auto region = MUST(session->make_region(small));
    auto window = MUST(Mkey::create_window(session->owner(), true, session->process->asks()));
    function->completer.opcode = 13;
    function->refused_opcode = MLX5_CMD_OP_DESTROY_MKEY;
    EXPECT_ERROR(keys.disable(*region), Error::io);
    EXPECT_ERROR(keys.disable(*window), Error::io);
    EXPECT(region->has_memory() && window->exists());
    function->refused_opcode = 0;
    EXPECT(keys.disable(*region) && keys.disable(*window));
    keys.deregister(std::move(region));
    EXPECT(session->process->pinned() == 0 && keys.registered_pages() == 0);
}

TEST(mlx5_destroying, key_that_is_moved_but_not_revoked_stays_the_regions_own) {
    const auto function = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*function));
    const auto key = MUST(session->make_region(small));
    function->completer.opcode = 13;
    EXPECT_ERROR(session->adapter->keys().reregister(session->owner(), session->process->asks(),
                                                     *key,
                                                     {.flags = PMLX_MR_REREG_TRANS, .span = small}),
                 Error::io);
    EXPECT(key->has_memory() && session->process->pinned() == 1);
}

TEST(mlx5_destroying, quarantine_outlasts_an_unbind_and_ends_with_a_reset) {
    const auto function = MUST(make_box<mlx5_core_dev>());
    EXPECT_EQ(MUST(with_stuck_region(*function))->firmware().quarantine().pages(), 1);
    EXPECT_EQ(MUST(with_stuck_region(*function))->firmware().quarantine().pages(), 2);
    ++function->starts;
    const auto session = MUST(Session::open(*function));
    EXPECT(session->firmware().quarantine().pages() == 0 && session->process->pinned() == 0);
}

TEST(mlx5_destroying, dead_firmware_keeps_nothing) {
    const auto function = MUST(make_box<mlx5_core_dev>());
    auto session = MUST(with_stuck_region(*function));
    auto cq = MUST(session->make_cq());
    auto qp = MUST(session->make_qp(PLANAR_QPT_RC, *cq));
    MUST(qp->modify(
        {.mask = PMLX_QP_STATE | PMLX_QP_PKEY_INDEX | PMLX_QP_PORT | PMLX_QP_ACCESS_FLAGS,
         .state = PLANAR_QPS_INIT,
         .port = 1}));
    function->is_down = true;
    function->refusal = Error::timed_out;
    function->refused_opcode = MLX5_CMD_OP_2ERR_QP;
    EXPECT(qp->modify({.mask = PMLX_QP_STATE, .state = PLANAR_QPS_ERR}));
    function->refused_opcode = MLX5_CMD_OP_DESTROY_QP;
    qp = {};
    function->refused_opcode = MLX5_CMD_OP_DESTROY_CQ;
    cq = {};
    EXPECT_EQ(session->firmware().quarantine().pages(), 1);
    session = {};
    EXPECT(!function->kept && function->pins[0].holders == 0);
}

TEST(mlx5_destroying, page_of_records_stays_pinned_for_a_queue_that_firmware_keeps) {
    const auto function = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*function));
    auto kept = MUST(session->make_cq()), freed = MUST(session->make_cq());
    function->refused_opcode = MLX5_CMD_OP_DESTROY_CQ;
    kept = {};
    function->refused_opcode = 0;
    freed = {};
    EXPECT(session->process->pinned() == 2 && session->firmware().quarantine().pages() == 2);
}

TEST(mlx5_destroying, silenced_cq_wakes_nobody_and_can_still_be_polled) {
    Rig rig = MUST(Rig::ready());
    rig.cq->arm(false);
    rig.cq->silence();
    rig.adapter->firmware_died();
    MUST(rig.send(plain_send));
    rig.cq->arm(false);
    EXPECT_EQ(rig.function->wakes, 0);
    EXPECT_EQ(MUST(rig.poll()).status, PMLX_WC_WR_FLUSH_ERR);
}
