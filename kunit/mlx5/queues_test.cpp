// SPDX-License-Identifier: GPL-2.0
// These cases play the hardware, with entries that they lay out byte by byte.
#include "queue_rig.hpp"

using namespace planar;
using namespace planar::mlx5;
using namespace planar::test;

TEST(mlx5_queues, plane_is_named_from_init_to_rtr_only) {
    const Rig rig = MUST(Rig::create());
    const auto plane = [&] { return rig.mdev->last_word(24 + 24 + 4) >> 24; };
    MUST(rig.qp->modify(
        {.mask = IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_QKEY, .qp_state = IB_QPS_INIT}));
    EXPECT_EQ(plane(), 0);
    MUST(rig.qp->modify({.mask = IB_QP_STATE, .qp_state = IB_QPS_RTR}));
    EXPECT_EQ(rig.mdev->last_word(0) >> 16, 0x503);
    EXPECT_EQ(plane(), 3);
}

TEST(mlx5_queues, wrong_transition_sends_no_command) {
    const Rig rig = MUST(Rig::create());
    constexpr u32 to_init = IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_QKEY;
    rig.mdev->commands = 0;
    EXPECT_ERROR(rig.qp->modify({.mask = IB_QP_STATE, .qp_state = IB_QPS_RTR}), Error::invalid);
    EXPECT_ERROR(rig.qp->modify({.mask = IB_QP_STATE, .qp_state = IB_QPS_INIT}), Error::invalid);
    EXPECT_ERROR(rig.qp->modify({.mask = to_init | IB_QP_SQ_PSN, .qp_state = IB_QPS_INIT}),
                 Error::invalid);
    EXPECT_ERROR(rig.qp->modify({.mask = to_init, .qp_state = IB_QPS_INIT, .pkey_index = 128}),
                 Error::invalid);
    EXPECT_ERROR(rig.send(plain_send), Error::invalid);
    EXPECT_ERROR(receive(*rig.qp, 1), Error::invalid);
    EXPECT_EQ(rig.mdev->commands + rig.mdev->doorbells, 0);
}

TEST(mlx5_queues, sizes_are_at_least_what_was_asked_or_are_refused) {
    const Rig rig = MUST(Rig::create());
    Random random{3};
    for (int round = 0; round < 300; ++round) {
        const pmlx_qp_cap wanted{random.below(300), random.below(16), random.below(300),
                                 random.below(10)};
        const auto sizes =
            WqSizes::for_kernel(rig.adapter->fw(), *find_qp_traits(IB_QPT_UD), wanted);
        if (wanted.max_send_wr > 256 || wanted.max_recv_wr > 256 || wanted.max_send_sge > 12 ||
            wanted.max_recv_sge > 8)
            EXPECT_ERROR(sizes, Error::invalid);
        else if (wanted.max_send_wr > 0 && wanted.max_send_wr <= 64 && wanted.max_recv_wr > 0)
            EXPECT(sizes);
        if (!sizes)
            continue;
        const pmlx_qp_cap& got = sizes->cap;
        EXPECT(got.max_send_wr >= wanted.max_send_wr && got.max_send_sge >= wanted.max_send_sge);
        EXPECT(got.max_recv_wr >= wanted.max_recv_wr &&
               (!got.max_recv_wr || got.max_recv_sge >= wanted.max_recv_sge));
        EXPECT(got.max_send_wr * ((4 + got.max_send_sge + 3) / 4) <= sizes->sq_wqebbs &&
               sizes->rq_bytes() % 64 == 0);
    }
    EXPECT_ERROR(Cq::create(rig.adapter->fw(), {.cqe = 256}), Error::invalid);
    EXPECT_ERROR(Cq::create(rig.adapter->fw(), {.cqe = 1, .comp_vector = 2}), Error::invalid);
}

TEST(mlx5_queues, send_is_laid_out_as_the_hardware_reads_it) {
    const Rig rig = MUST(Rig::ready());
    ib_ud_wr ud = plain_send;
    ud.remote_qpn = 1;
    ud.remote_qkey = 0x80010000;
    MUST(rig.send(ud));
    MUST(rig.send(ud));
    const Be32* second = rig.words(1) + (128 + 128) / 4;
    EXPECT_EQ(second[0], 0x0000020a);
    EXPECT_EQ(second[1], rig.qp_number << 8 | 6);
    EXPECT_EQ(second[2], 8);
    EXPECT_EQ(second[4], 0x80010000);
    EXPECT_EQ(second[6], 0x80000001);
    EXPECT(second[16] == 24 && second[17] == 0x11 && second[19] == 0x1000 && second[20] == 232);
    EXPECT_EQ(rig.counter(1, 1), 4);
    EXPECT(rig.mdev->doorbells == 2 && rig.mdev->last_bf_offset == 256);
}

TEST(mlx5_queues, qp0_of_a_port_without_smi_sends_nothing) {
    Rig rig = MUST(Rig::create());
    rig.qp = {};
    rig.cq = {};
    rig.pd = {};
    rig.mdev->has_smi = false;
    rig.mdev->planes = 0;
    rig.adapter = MUST(Adapter::create(rig.mdev.get()));
    rig.pd = MUST(Pd::create(rig.adapter->fw()));
    rig.cq = MUST(Cq::create(rig.adapter->fw(), {.cqe = 1}));
    rig.qp = MUST(Qp::create(rig.adapter->qp_resources(), {.path = {1, 0},
                                                           .pd = rig.pd.get(),
                                                           .send_cq = rig.cq.get(),
                                                           .recv_cq = rig.cq.get(),
                                                           .cap = {4, 2, 4, 2}}));
    MUST(rig.start(*rig.qp));
    EXPECT_ERROR(rig.send(plain_send), Error::not_permitted);
    EXPECT_EQ(rig.mdev->doorbells, 0);
}

TEST(mlx5_queues, chain_stops_at_the_request_that_does_not_fit) {
    const Rig rig = MUST(Rig::ready());
    const auto uds = MUST(Array<ib_ud_wr>::create(5));
    for (size_t index = 0; index < 5; ++index)
        (uds[index] = plain_send).wr.next = index < 4 ? &uds[index + 1].wr : nullptr;
    const ib_send_wr* bad_wr = nullptr;
    EXPECT_ERROR(rig.qp->post_send(&uds[0].wr, bad_wr), Error::no_memory);
    EXPECT(bad_wr == &uds[4].wr && rig.mdev->doorbells == 1);
    EXPECT_EQ(rig.counter(1, 1), 8);
}

TEST(mlx5_queues, sends_of_any_size_complete_in_order_over_many_laps) {
    Rig rig = MUST(Rig::ready());
    Random random{5};
    u16 block = 0;
    for (u64 id = 0; id < 70'000;) { // past the counter's 16 bits
        u16 last_block = 0;
        for (u32 burst = 1 + random.below(4); burst > 0; --burst) {
            ib_ud_wr ud = plain_send;
            ud.wr.wr_id = ++id;
            ud.wr.num_sge = random.below(3);
            ud.wr.send_flags = burst == 1 ? IB_SEND_SIGNALED : 0;
            MUST(rig.send(ud));
            last_block = std::exchange(block, block + (ud.wr.num_sge ? 2 : 1));
        }
        REQUIRE(rig.counter(1, 1) == block && !rig.poll());
        rig.complete(sent, rig.qp_number, last_block);
        REQUIRE(MUST(rig.poll()).wr_id == id);
    }
    EXPECT_EQ(rig.counter(0, 0), rig.produced);
}

TEST(mlx5_queues, receive_tells_where_it_came_from) {
    Rig rig = MUST(Rig::ready());
    for (u64 id = 1; id <= 4; ++id)
        MUST(receive(*rig.qp, id));
    EXPECT_ERROR(receive(*rig.qp, 5), Error::no_memory);
    EXPECT(rig.counter(1, 0) == 4 && rig.words(1)[0] == 24 && rig.words(1)[5] == 0x100);
    Be32* entry = rig.complete(received, rig.qp_number, 0);
    entry[4] = 0x00030000;
    entry[5] = 0x1234;
    entry[6] = 0x25000042;
    entry[11] = 296;
    const ib_wc got = MUST(rig.poll());
    EXPECT(got.wr_id == 1 && got.opcode == IB_WC_RECV && got.status == IB_WC_SUCCESS &&
           got.byte_len == 296 && got.wc_flags == IB_WC_GRH);
    EXPECT(got.slid == 0x1234 && got.src_qp == 0x42 && got.sl == 5 && got.dlid_path_bits == 3);
    MUST(receive(*rig.qp, 5));
}

TEST(mlx5_queues, error_keeps_its_syndrome) {
    Rig rig = MUST(Rig::ready());
    MUST(rig.send(plain_send));
    rig.complete(send_error, rig.qp_number, 0)[13] = 0x5104;
    const ib_wc got = MUST(rig.poll());
    EXPECT(got.status == IB_WC_LOC_PROT_ERR && got.vendor_err == 0x51 && got.opcode == IB_WC_SEND);
}

TEST(mlx5_queues, completion_of_nothing_is_dropped) {
    Rig rig = MUST(Rig::ready());
    rig.complete(received, 0xbad, 0);
    rig.complete(received, rig.qp_number, 0);
    rig.complete(sent, rig.qp_number, 3);
    EXPECT(!rig.poll());
    EXPECT_EQ(rig.counter(0, 0), 3);
}

TEST(mlx5_queues, destroying_a_qp_takes_only_its_own_completions) {
    Rig rig = MUST(Rig::ready());
    for (u32 lap = 0; lap < 5; ++lap) { // so that some straddle the CQ's end
        const u32 other_number = rig.mdev->next_number;
        auto other = MUST(rig.make_qp({4, 2, 4, 2}));
        MUST(rig.start(*other));
        for (u16 id = 0; id < 3; ++id) {
            MUST(receive(*rig.qp, id));
            MUST(receive(*other, 100 + id));
            rig.complete(received, rig.qp_number, id);
            rig.complete(received, other_number, id);
        }
        other = {};
        EXPECT_EQ(rig.counter(0, 0), rig.produced - 3);
        for (u64 id = 0; id < 3; ++id)
            EXPECT_EQ(MUST(rig.poll()).wr_id, id);
        EXPECT(!rig.poll());
    }
}

TEST(mlx5_queues, qp_that_cannot_be_reset_leaves_no_completion_for_its_successor) {
    Rig rig = MUST(Rig::ready());
    EXPECT(rig.send(plain_send));
    rig.complete(sent, rig.qp_number, 0);
    rig.mdev->refused_opcode = MLX5_CMD_OP_2RST_QP;
    rig.qp = {};
    rig.mdev->next_number = rig.qp_number;
    rig.qp = MUST(rig.make_qp({4, 2, 4, 2}));
    EXPECT(rig.start(*rig.qp) && rig.send(plain_send));
    EXPECT(!rig.poll());
}

TEST(mlx5_queues, completion_goes_to_the_qp_that_has_its_number_now) {
    Rig rig = MUST(Rig::ready());
    MUST(receive(*rig.qp, 1));
    rig.complete(received, rig.qp_number, 0);
    MUST(rig.poll());
    MUST(rig.qp->destroy());
    rig.mdev->next_number = rig.qp_number;
    const auto successor = MUST(rig.make_qp({4, 2, 4, 2}));
    MUST(rig.start(*successor));
    MUST(receive(*successor, 2));
    rig.complete(received, rig.qp_number, 0);
    EXPECT_EQ(MUST(rig.poll()).wr_id, 2);
}

TEST(mlx5_queues, completion_of_a_qp_that_has_gone_finds_no_queue) {
    Rig rig = MUST(Rig::ready());
    MUST(receive(*rig.qp, 1));
    rig.complete(received, rig.qp_number, 0);
    MUST(rig.poll());
    rig.qp = {};
    rig.complete(received, rig.qp_number, 0);
    rig.complete(sent, rig.qp_number, 0);
    EXPECT(!rig.poll());
}

TEST(mlx5_queues, dead_firmware_never_wakes_a_consumer_that_only_polls) {
    Rig rig = MUST(Rig::ready());
    rig.adapter->sys_error_event();
    MUST(rig.send(plain_send));
    EXPECT_EQ(rig.mdev->wakes, 0);
    EXPECT(MUST(rig.poll()).status == IB_WC_WR_FLUSH_ERR);
}

TEST(mlx5_queues, dead_firmware_loses_a_send_of_qp1_and_flushes_its_receive) {
    Rig rig = MUST(Rig::ready(IB_QPT_GSI));
    MUST(receive(*rig.qp, 1));
    rig.adapter->sys_error_event();
    MUST(rig.send(plain_send));
    EXPECT_EQ(MUST(rig.poll()).status, IB_WC_SUCCESS);
    EXPECT_EQ(MUST(rig.poll()).status, IB_WC_WR_FLUSH_ERR);
}

TEST(mlx5_queues, dead_firmware_completes_an_invalidation_only_if_it_is_signaled) {
    Rig rig = MUST(Rig::ready(IB_QPT_RC));
    const auto post = [&](u64 id, u32 operation, u32 flags = 0) {
        return rig.send({.wr_id = id, .opcode = operation, .send_flags = flags});
    };
    MUST(post(1, IB_WR_LOCAL_INV));
    MUST(post(2, IB_WR_LOCAL_INV, IB_SEND_SIGNALED));
    rig.adapter->sys_error_event();
    static constexpr pmlx_qp_attr fail{.mask = IB_QP_STATE, .qp_state = IB_QPS_ERR};
    MUST(rig.qp->modify(fail));
    MUST(post(3, IB_WR_LOCAL_INV));
    MUST(post(4, IB_WR_RDMA_WRITE)); // as ib_drain_sq posts it
    EXPECT_EQ(MUST(rig.poll()).wr_id, 2);
    EXPECT_EQ(MUST(rig.poll()).wr_id, 4);
    EXPECT(!rig.poll());
}

TEST(mlx5_queues, dead_firmware_flushes_what_waits_and_what_follows_in_order) {
    Rig rig = MUST(Rig::ready());
    ib_ud_wr ud = plain_send;
    for (ud.wr.wr_id = 1; ud.wr.wr_id <= 3; ++ud.wr.wr_id) {
        ud.wr.num_sge = ud.wr.wr_id % 3; // of one block and of two
        ud.wr.send_flags = ud.wr.wr_id == 1 ? IB_SEND_SIGNALED : 0;
        MUST(rig.send(ud));
    }
    MUST(receive(*rig.qp, 4));
    rig.complete(sent, rig.qp_number, 0);
    rig.cq->arm(false);
    rig.adapter->sys_error_event();
    rig.cq->arm(false);
    EXPECT_EQ(rig.mdev->wakes, 3);
    for (u64 id = 1; id <= 4; ++id) {
        const ib_wc done = MUST(rig.poll());
        EXPECT(done.wr_id == id && done.status == (id == 1 ? IB_WC_SUCCESS : IB_WC_WR_FLUSH_ERR));
    }
    rig.cq->arm(false);
    EXPECT(!rig.poll() && rig.mdev->wakes == 3);
    ud.wr.wr_id = 5;
    MUST(rig.send(ud));
    EXPECT(rig.mdev->wakes == 4 && MUST(rig.poll()).wr_id == 5);
}

TEST(mlx5_queues, dead_firmware_flushes_an_unread_send_of_a_cq_that_is_only_polled) {
    Rig rig = MUST(Rig::ready());
    ib_ud_wr ud = plain_send;
    ud.wr.send_flags = IB_SEND_SIGNALED;
    MUST(rig.send(ud));
    rig.complete(sent, rig.qp_number, 0);
    rig.adapter->sys_error_event();
    EXPECT_EQ(MUST(rig.poll()).status, IB_WC_WR_FLUSH_ERR);
    EXPECT(!rig.poll());
}
