// SPDX-License-Identifier: GPL-2.0
// The kernel's RC queue pairs and shared queues, with entries read word by word.
#include "queue_rig.hpp"

using namespace planar;
using namespace planar::test;

namespace {

constexpr u32 sends_at = 128 / 4, send_words = 16 * 16;

Result<> post_reg(const Rig& rig, const ib_mr& mr, u32 key = 0, u32 access = 0) {
    return rig.send(
        ib_reg_wr{.wr = {.opcode = IB_WR_REG_MR}, .mr = &mr, .key = key, .access = access});
}

} // namespace

TEST(mlx5_connected, immediate_data_keeps_its_bytes_and_an_rkey_its_value) {
    Rig rig = MUST(Rig::ready(IB_QPT_RC));
    constexpr u32 value = 0x11223344, on_the_wire = std::bit_cast<u32>(Be32{value});
    MUST(rig.send({.opcode = IB_WR_SEND_WITH_IMM, .ex = on_the_wire}));
    MUST(rig.send({.opcode = IB_WR_SEND_WITH_INV, .ex = value}));
    EXPECT(rig.mdev->earlier_imm == value && rig.mdev->last_imm == value);
    for (const u8 opcode : {MLX5_CQE_RESP_SEND_IMM, MLX5_CQE_RESP_SEND_INV}) {
        MUST(receive(*rig.qp, 1));
        rig.complete(opcode, rig.qp_number, 0)[9] = value;
        EXPECT_EQ(MUST(rig.poll()).ex, opcode == MLX5_CQE_RESP_SEND_IMM ? on_the_wire : value);
    }
}

TEST(mlx5_connected, atomic_names_its_target_then_its_operands) {
    Rig rig = MUST(Rig::ready(IB_QPT_RC));
    MUST(rig.send(ib_atomic_wr{
        .wr = {.wr_id = 5, .sg_list = two_sges, .num_sge = 1, .opcode = IB_WR_ATOMIC_CMP_AND_SWP},
        .remote_addr = 0x1100000022,
        .compare_add = 3,
        .swap = 4,
        .rkey = 0x77}));
    const Be32* request = rig.words(1) + sends_at;
    EXPECT(request[0] == 0x11 && request[1] == (rig.qp_number << 8 | 4));
    EXPECT(request[4] == 0x11 && request[5] == 0x22 && request[6] == 0x77);
    EXPECT(request[9] == 4 && request[11] == 3 && request[12] == 24);
    rig.complete(sent, rig.qp_number, 0);
    const ib_wc got = MUST(rig.poll());
    EXPECT(got.wr_id == 5 && got.opcode == IB_WC_COMP_SWAP && got.byte_len == 8);
}

TEST(mlx5_connected, inline_data_of_any_size_wraps_round_the_queue) {
    Rig rig = MUST(Rig::ready(IB_QPT_RC));
    const u32 most = rig.qp->info().cap.max_inline_data;
    const auto data = MUST(Array<u8>::create(most + 1));
    Random random{9};
    for (int round = 0; round < 200; ++round) {
        for (u8& byte : data.span())
            byte = random.next();
        const u32 size = random.below(most + 2), first = random.below(size + 1);
        const ib_sge halves[] = {{std::bit_cast<size_t>(&data[0]), first},
                                 {std::bit_cast<size_t>(&data[0]) + first, size - first}};
        const u32 block = rig.counter(1, 1);
        const auto outcome = rig.send(
            {.sg_list = halves, .num_sge = 2, .opcode = IB_WR_SEND, .send_flags = IB_SEND_INLINE});
        REQUIRE(outcome.has_value() == (size <= most));
        if (!outcome)
            continue;
        EXPECT_EQ(rig.words(1)[sends_at + (block * 16 + 4) % send_words], 0x80000000 | size);
        const auto* ring = reinterpret_cast<const u8*>(rig.words(1) + sends_at);
        for (u32 index = 0; index < size; ++index)
            REQUIRE(ring[(block * 64 + 20 + index) % (4 * send_words)] == data[index]);
        rig.complete(sent, rig.qp_number, block);
        MUST(rig.poll());
    }
}

TEST(mlx5_connected, registration_lists_its_pages_and_fences_what_follows) {
    Rig rig = MUST(Rig::ready(IB_QPT_RC));
    const auto key =
        MUST(Mkey::create_fast_reg({rig.adapter->fw(), *rig.pd, 1}, IB_MR_TYPE_MEM_REG, 11));
    for (u32 page = 0; page < 16; ++page)
        MUST(key->set_page(page << 12));
    EXPECT_ERROR(key->set_page(0), Error::no_memory);
    MUST(post_reg(rig, {{key.get(), 4096, 0x99, 0x5008, 777}}, 0x1234, IB_ACCESS_REMOTE_READ));
    MUST(rig.send(plain_send));
    const Be32* request = rig.words(1) + sends_at;
    EXPECT(request[0] == 0x25 && request[3] == 0x1234 && request[5] == 8U << 16);
    EXPECT(request[17] == 0xffffff34 && request[21] == 0x5008 && request[23] == 777);
    EXPECT(request[32] == 128 && request[33] == 0x99);
    EXPECT_EQ(request[48 + 2] & 0xe0, 0x20);
}

TEST(mlx5_connected, registration_of_eight_pages_has_them_inline) {
    Rig rig = MUST(Rig::ready(IB_QPT_RC));
    const auto key =
        MUST(Mkey::create_fast_reg({rig.adapter->fw(), *rig.pd, 1}, IB_MR_TYPE_MEM_REG, 100));
    key->begin_pages();
    EXPECT(rig.mdev->cpu_owns_descs);
    for (u32 page = 1; page <= 8; ++page)
        MUST(key->set_page(page << 12));
    key->end_pages();
    EXPECT(!rig.mdev->cpu_owns_descs);
    MUST(post_reg(rig, {{.mkey = key.get(), .page_size = 4096}}));
    const Be32* request = rig.words(1) + sends_at;
    EXPECT((request[1] & 0xff) == 12 && request[4] >> 31 && request[5] == 4U << 16);
    EXPECT(request[33] == 0x1003 && request[47] == 0x8003);
}

TEST(mlx5_connected, registration_with_gaps_lists_each_piece_with_its_length) {
    Rig rig = MUST(Rig::ready(IB_QPT_RC));
    const auto key =
        MUST(Mkey::create_fast_reg({rig.adapter->fw(), *rig.pd, 1}, IB_MR_TYPE_SG_GAPS, 3));
    for (u32 piece = 1; piece <= 4; ++piece)
        MUST(key->set_klm(0x1001 * piece, piece, 0x99));
    EXPECT_ERROR(key->set_klm(0, 1, 0x99), Error::no_memory);
    MUST(post_reg(rig, {{.mkey = key.get(), .length = 10}}));
    const Be32* request = rig.words(1) + sends_at;
    EXPECT(request[5] == 4U << 16 && (request[16] >> 8 & 3) == MLX5_MKC_ACCESS_MODE_KLMS);
    EXPECT(request[36] == 2 && request[37] == 0x99 && request[39] == 0x2002);
}

TEST(mlx5_connected, send_of_xrc_has_a_segment_for_its_srq) {
    Rig rig = MUST(Rig::create(IB_QPT_RC));
    rig.type = IB_QPT_XRC_INI;
    const auto qp = MUST(rig.make_qp({4, 1}));
    rig.type = IB_QPT_RC;
    MUST(qp->modify({.mask = IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS,
                     .qp_state = IB_QPS_INIT,
                     .port_num = 1}));
    MUST(
        qp->modify({.mask = IB_QP_STATE | IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN,
                    .qp_state = IB_QPS_RTR,
                    .path_mtu = IB_MTU_256}));
    MUST(qp->modify({.mask = IB_QP_STATE | IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY |
                             IB_QP_SQ_PSN | IB_QP_MAX_QP_RD_ATOMIC,
                     .qp_state = IB_QPS_RTS}));
    MUST(post(*qp, {.sg_list = two_sges, .num_sge = 1, .opcode = IB_WR_SEND}));
    const Be32* request = rig.words(2);
    EXPECT((request[1] & 0xff) == 3 && request[8] == 24 && request[9] == 0x11);
}

TEST(mlx5_connected, resized_cq_keeps_the_completions_that_were_not_polled) {
    constexpr u8 resized = 5;
    Rig rig = MUST(Rig::ready(IB_QPT_RC));
    for (u16 id = 0; id < 3; ++id) {
        MUST(receive(*rig.qp, id));
        rig.complete(received, rig.qp_number, id);
    }
    EXPECT_EQ(MUST(rig.poll()).wr_id, 0);
    rig.complete(resized, 0, 0);
    MUST(rig.cq->resize(40, nullptr));
    EXPECT_EQ(rig.cq->cqe(), 63);
    for (const u64 id : {1, 2})
        EXPECT_EQ(MUST(rig.poll()).wr_id, id);
    EXPECT(!rig.poll());
    EXPECT_EQ(rig.counter(0, 0), 4);
}

TEST(mlx5_connected, registration_has_as_many_pages_as_firmware_allows) {
    for (const u32 log_max : {9, 16, 20}) {
        const auto mdev = MUST(make_box<mlx5_core_dev>());
        mdev->set_cap(CAP_GEN(log_max_klm_list_size), log_max);
        const auto adapter = MUST(Adapter::create(mdev.get()));
        const auto pd = MUST(Pd::create(adapter->fw()));
        const u32 max = 1U << at_most(log_max, 16U);
        EXPECT_EQ(adapter->identity().max_fast_reg_pages, max);
        EXPECT(Mkey::create_fast_reg({adapter->fw(), *pd, 1}, IB_MR_TYPE_MEM_REG, max));
        EXPECT_ERROR(Mkey::create_fast_reg({adapter->fw(), *pd, 1}, IB_MR_TYPE_MEM_REG, max + 1),
                     Error::invalid);
    }
}

TEST(mlx5_connected, operation_that_the_type_lacks_is_refused_unless_it_will_be_flushed) {
    const Rig rig = MUST(Rig::ready());
    EXPECT_ERROR(rig.send({.opcode = IB_WR_RDMA_WRITE}), Error::invalid);
    MUST(rig.qp->modify({.mask = IB_QP_STATE, .qp_state = IB_QPS_ERR}));
    EXPECT(rig.send({.opcode = IB_WR_RDMA_WRITE}));
}

TEST(mlx5_connected, qp_of_dead_firmware_reaches_its_last_shared_receive_once) {
    Rig rig = MUST(Rig::ready(IB_QPT_RC));
    const auto srq = MUST(Srq::create(rig.adapter->fw(), rig.adapter->queue_events(),
                                      {.pd = rig.pd.get(), .max_wr = 7, .max_sge = 1}));
    ib_qp ibqp{};
    const auto qp = MUST(rig.make_qp({4, 2}, srq.get(), &ibqp));
    MUST(rig.start(*qp));
    rig.mdev->in_internal_error = true;
    for (const u32 expected : {IB_EVENT_QP_LAST_WQE_REACHED, 0U}) {
        MUST(qp->modify({.mask = IB_QP_STATE, .qp_state = IB_QPS_ERR}));
        EXPECT_EQ(std::exchange(ibqp.last_event, 0), expected);
    }
}

TEST(mlx5_connected, shared_receives_complete_in_any_order_and_none_is_lost) {
    Rig rig = MUST(Rig::ready(IB_QPT_RC));
    const auto srq = MUST(Srq::create(rig.adapter->fw(), rig.adapter->queue_events(),
                                      {.pd = rig.pd.get(), .max_wr = 7, .max_sge = 1}));
    const u32 number = rig.mdev->next_number;
    auto qp = MUST(rig.make_qp({4, 2}, srq.get()));
    MUST(rig.start(*qp));
    const auto post = [&](u64 id) { return receive(*srq, id); };
    // The hardware follows the links, and holds all seven.
    u16 head = 0, held[7];
    const auto take = [&] { return std::exchange(head, rig.words(2)[head * 8] & 0xffff); };
    for (u32 id = 0; id < 7; ++id) {
        MUST(post(id));
        held[id] = take();
    }
    Random random{10};
    for (int round = 0; round < 100; ++round) {
        EXPECT_ERROR(post(99), Error::no_memory);
        const u32 id = random.below(7);
        rig.complete(received, number, held[id]);
        REQUIRE(MUST(rig.poll()).wr_id == id);
        MUST(post(id));
        held[id] = take();
    }
    rig.complete(received, number, held[0]);
    qp = {};
    EXPECT(post(0));
}

TEST(mlx5_connected, shared_queue_past_the_adapters_limits_is_refused) {
    const Rig rig = MUST(Rig::create(IB_QPT_RC));
    const auto make = [&](u32 receives, u32 segments) {
        return Srq::create(rig.adapter->fw(), rig.adapter->queue_events(),
                           {.pd = rig.pd.get(), .max_wr = receives, .max_sge = segments});
    };
    EXPECT(make(255, 7));
    EXPECT_ERROR(make(256, 1), Error::invalid);
    EXPECT_ERROR(make(1, 8), Error::invalid);
}

TEST(mlx5_connected, shared_receive_that_was_never_posted_does_not_complete) {
    const Rig rig = MUST(Rig::create(IB_QPT_RC));
    const auto srq = MUST(Srq::create(rig.adapter->fw(), rig.adapter->queue_events(),
                                      {.pd = rig.pd.get(), .max_wr = 7, .max_sge = 1}));
    ib_wc wc{};
    EXPECT(!srq->complete(3, wc));
    EXPECT(!srq->complete(8, wc));
}

TEST(mlx5_connected, qp_leaves_the_state_that_a_query_found_it_in) {
    constexpr u8 sq_error = 4, error = 6;
    const Rig rig = MUST(Rig::ready());
    rig.mdev->qp_state = sq_error;
    EXPECT_EQ(MUST(rig.qp->query()).qp_state, IB_QPS_SQE);
    MUST(rig.qp->modify({.mask = IB_QP_STATE, .qp_state = IB_QPS_RTS}));
    EXPECT_EQ(rig.mdev->last_word(0) >> 16, MLX5_CMD_OP_SQERR2RTS_QP);
    rig.mdev->qp_state = error;
    EXPECT_EQ(MUST(rig.qp->query()).qp_state, IB_QPS_ERR);
    EXPECT_ERROR(rig.qp->modify({.mask = IB_QP_STATE, .qp_state = IB_QPS_RTS}), Error::invalid);
}

TEST(mlx5_connected, firmware_hears_of_a_group_once_however_often_it_is_joined) {
    Rig rig = MUST(Rig::create(IB_QPT_UD));
    const int before = rig.mdev->live_objects;
    Random random{11};
    u32 joins[3]{};
    for (int round = 0; round < 200; ++round) {
        const u8 group = random.below(3);
        const bool joins_now = random.below(2);
        const bool is_right = joins_now || joins[group] > 0;
        const Gid mgid{{0xff, group}};
        const Result<> result = joins_now ? rig.qp->attach_mcast(mgid) : rig.qp->detach_mcast(mgid);
        REQUIRE(result.has_value() == is_right);
        joins[group] += is_right ? (joins_now ? 1 : -1) : 0;
        REQUIRE(rig.mdev->live_objects == before + !!joins[0] + !!joins[1] + !!joins[2]);
    }
    MUST(rig.qp->attach_mcast({{0xff, 3}}));
    rig.mdev->refused_opcode = MLX5_CMD_OP_DETACH_FROM_MCG;
    MUST(rig.qp->detach_mcast({{0xff, 3}}));
    rig.mdev->refused_opcode = 0;
    rig.qp = {};
    EXPECT_EQ(rig.mdev->live_objects, before - 1);
}
