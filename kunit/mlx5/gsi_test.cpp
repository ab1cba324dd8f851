// SPDX-License-Identifier: GPL-2.0
// QP1 with a sender for each P_Key index.
#include "queue_rig.hpp"

using namespace planar;
using namespace planar::test;

namespace {

constexpr u32 depth = 8, valid_pkeys = 3;

struct Gsi : Pinned {
    static Result<Box<Gsi>> create(u8 lag_ports = 0) {
        auto mdev = TRY(make_box<mlx5_core_dev>());
        mdev->set_cap(CAP_GEN(set_deth_sqpn), 1);
        if (lag_ports)
            mdev->make_ethernet();
        mdev->lag_ports = lag_ports;
        auto gsi = TRY(make_box<Gsi>());
        gsi->rig = TRY(Rig::create(IB_QPT_UD, std::move(mdev)));
        TRY(gsi->make_qp1());
        TRY(gsi->rig.start(*gsi->qp));
        return gsi;
    }
    [[gnu::noinline]] Result<> make_qp1() {
        qp = TRY(Qp::create(rig.adapter->qp_resources(), {.qp_type = IB_QPT_GSI,
                                                          .path = {1},
                                                          .pd = rig.pd.get(),
                                                          .send_cq = rig.cq.get(),
                                                          .recv_cq = rig.cq.get(),
                                                          .cap = {depth, 2, 4, 1},
                                                          .sq_sig_all = true,
                                                          .ibqp = &ibqp}));
        return {};
    }

    [[gnu::noinline]] Result<> send(u64 wr_id, u16 pkey_index, u8 xmit_port = 0) const {
        const ib_ah ah{.xmit_port = xmit_port};
        ib_ud_wr ud = plain_send;
        ud.wr.wr_id = wr_id;
        ud.ah = &ah;
        ud.pkey_index = pkey_index;
        return post(*qp, ud.wr);
    }
    u32 doorbells() const { return __atomic_load_n(&rig.mdev->doorbells, __ATOMIC_ACQUIRE); }
    // The worker may have to make the WQE's sender first.
    Result<mlx5_core_dev::Rung> next_wqe() {
        if (!reaches(rig.mdev->doorbells, seen + 1))
            return Error::timed_out;
        return rig.mdev->rung[seen++ % std::size(rig.mdev->rung)];
    }
    Result<ib_wc> finish(mlx5_core_dev::Rung wqe, u8 opcode = sent) {
        rig.complete(opcode, wqe.qpn, wqe.wqebb);
        return rig.poll();
    }
    [[gnu::noinline]] Result<> modify(u32 from, u32 to) const {
        return qp->modify({.mask = IB_QP_STATE | (from == IB_QPS_SQE ? IB_QP_CUR_STATE : 0),
                           .qp_state = to,
                           .cur_qp_state = from});
    }

    Rig rig;
    ib_qp ibqp{.valid_pkeys = valid_pkeys};
    Box<Qp> qp;
    u32 seen = 0;
};

} // namespace

TEST(mlx5_gsi, sender_is_a_ud_qp_that_sends_as_qp1_with_its_index) {
    const auto gsi = MUST(Gsi::create());
    mlx5_core_dev& mdev = *gsi->rig.mdev;
    EXPECT_EQ(gsi->qp->info().qp_num, 1);
    const u32 qpn = mdev.next_number;
    mdev.awaited_opcode = MLX5_CMD_OP_RST2INIT_QP;
    MUST(gsi->send(7, 2));
    const auto wqe = MUST(gsi->next_wqe());
    EXPECT(wqe.qpn == qpn && wqe.opcode == MLX5_OPCODE_SEND);
    const auto qpc = qpc_of(mdev.awaited);
    EXPECT(qpc.get(IFC(qpc, st)) == MLX5_QPC_ST_UD && qpc.get(IFC(qpc, deth_sqpn)) == 1);
    EXPECT_EQ(qpc.get(IFC(qpc, primary_address_path.pkey_index)), 2);
    EXPECT_EQ(qpc.get(IFC(qpc, q_key)), 0x80010000);
    const ib_wc wc = MUST(gsi->finish(wqe));
    EXPECT(wc.wr_id == 7 && wc.qp == &gsi->ibqp);
}

TEST(mlx5_gsi, mads_leave_by_their_own_senders_and_complete_in_order) {
    const auto gsi = MUST(Gsi::create());
    Random random{15};
    u16 indices[depth];
    u32 senders[valid_pkeys]{};
    for (u32 posted = 0, done = 0; done < 300;) {
        if (posted == done || (posted - done < depth && random.below(2))) {
            indices[posted % depth] = random.below(9) ? random.below(valid_pkeys + 1) : 4000;
            MUST(gsi->send(posted, indices[posted % depth]));
            ++posted;
            continue;
        }
        const u16 index = indices[done % depth];
        const auto wqe = MUST(gsi->next_wqe());
        // Whatever else the hardware has is on the same queue, so it cannot overtake this.
        for (u32 later = gsi->seen; later != gsi->doorbells(); ++later)
            REQUIRE(gsi->rig.mdev->rung[later % 32].qpn == wqe.qpn);
        REQUIRE(wqe.opcode == (index < valid_pkeys ? MLX5_OPCODE_SEND : MLX5_OPCODE_NOP));
        if (index < valid_pkeys)
            REQUIRE(std::exchange(senders[index], wqe.qpn) % wqe.qpn == 0);
        REQUIRE(MUST(gsi->finish(wqe)).wr_id == done++);
    }
    EXPECT(senders[0] != senders[1] && senders[1] != senders[2] && senders[0] != senders[2]);
}

TEST(mlx5_gsi, held_mads_count_against_the_depth) {
    const auto gsi = MUST(Gsi::create());
    for (u32 count = 0; count < depth; ++count)
        MUST(gsi->send(count, count > 2));
    EXPECT_ERROR(gsi->send(depth, 0), Error::no_memory);
}

TEST(mlx5_gsi, index_that_becomes_valid_needs_no_event) {
    const auto gsi = MUST(Gsi::create());
    for (const u8 opcode : {MLX5_OPCODE_NOP, MLX5_OPCODE_SEND}) {
        MUST(gsi->send(1, valid_pkeys));
        const auto wqe = MUST(gsi->next_wqe());
        EXPECT_EQ(wqe.opcode, opcode);
        MUST(gsi->finish(wqe));
        ++gsi->ibqp.valid_pkeys;
    }
}

TEST(mlx5_gsi, sender_that_cannot_be_made_loses_one_mad_and_leaks_nothing) {
    for (int step = 0; step < 6; ++step) {
        const auto gsi = MUST(Gsi::create());
        mlx5_core_dev& mdev = *gsi->rig.mdev;
        const int live = mdev.live_objects + mdev.live_memory;
        mdev.steps_to_failure = step;
        MUST(gsi->send(1, 1));
        const auto lost = MUST(gsi->next_wqe());
        EXPECT(lost.opcode == MLX5_OPCODE_NOP && mdev.live_objects + mdev.live_memory == live);
        MUST(gsi->finish(lost));
        MUST(gsi->send(2, 1));
        EXPECT_EQ(MUST(gsi->next_wqe()).opcode, MLX5_OPCODE_SEND);
    }
}

TEST(mlx5_gsi, recovery_from_sqe_reaches_the_sender) {
    const auto gsi = MUST(Gsi::create());
    mlx5_core_dev& mdev = *gsi->rig.mdev;
    MUST(gsi->send(1, 0));
    const auto wqe = MUST(gsi->next_wqe());
    MUST(gsi->finish(wqe, send_error));
    mdev.qp_state = MLX5_QP_STATE_SQER;
    MUST(gsi->modify(IB_QPS_SQE, IB_QPS_RTS));
    EXPECT(mdev.last_word(0) >> 16 == MLX5_CMD_OP_SQERR2RTS_QP && mdev.last_word(8) == wqe.qpn);
}

TEST(mlx5_gsi, dead_firmware_loses_held_mads_too_and_in_order) {
    const auto gsi = MUST(Gsi::create());
    MUST(gsi->send(0, 1));
    MUST(gsi->finish(MUST(gsi->next_wqe())));
    for (u32 wr_id = 1; wr_id <= 3; ++wr_id)
        MUST(gsi->send(wr_id, wr_id % 2));
    gsi->rig.adapter->sys_error_event();
    MUST(gsi->send(4, 2));
    for (u32 wr_id = 1; wr_id <= 4; ++wr_id) {
        MUST(gsi->next_wqe());
        const ib_wc wc = MUST(gsi->rig.poll());
        EXPECT(wc.wr_id == wr_id && wc.status == IB_WC_SUCCESS && wc.opcode == IB_WC_SEND);
    }
}

TEST(mlx5_gsi, error_state_flushes_any_request_and_reset_frees_the_senders) {
    const auto gsi = MUST(Gsi::create());
    mlx5_core_dev& mdev = *gsi->rig.mdev;
    const int with_one_sender = mdev.live_objects;
    MUST(gsi->modify(IB_QPS_RTS, IB_QPS_ERR));
    EXPECT_EQ(mdev.last_word(8), mdev.next_number - 1);
    MUST(gsi->send(1, 2));
    EXPECT_EQ(MUST(gsi->next_wqe()).opcode, MLX5_OPCODE_NOP);
    MUST(gsi->modify(IB_QPS_ERR, IB_QPS_RESET));
    EXPECT_EQ(mdev.live_objects, with_one_sender - 1);
    EXPECT_ERROR(gsi->send(2, 0), Error::invalid);
}

TEST(mlx5_gsi, bond_has_a_sender_for_each_port) {
    const auto gsi = MUST(Gsi::create(2));
    mlx5_core_dev& mdev = *gsi->rig.mdev;
    mdev.awaited_opcode = MLX5_CMD_OP_RST2INIT_QP;
    MUST(gsi->send(1, 0, 2));
    EXPECT_EQ(MUST(gsi->next_wqe()).opcode, MLX5_OPCODE_SEND);
    EXPECT_EQ(qpc_of(mdev.awaited).get(IFC(qpc, lag_tx_port_affinity)), 2);
    EXPECT_EQ(qpc_of(mdev.awaited).get(IFC(qpc, primary_address_path.pkey_index)), 0);
}
