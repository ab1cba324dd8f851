// SPDX-License-Identifier: GPL-2.0
// The kernel's RC queue pairs and shared queues, with entries read word by word.
#include "queue_rig.hpp"

using namespace planar;
using namespace planar::test;

namespace {

constexpr u32 sends_at = 128 / 4, send_words = 16 * 16;

} // namespace

TEST(mlx5_connected, atomic_names_its_target_then_its_operands) {
    Rig rig = MUST(Rig::ready(PLANAR_QPT_RC));
    MUST(rig.send({.id = 5,
                   .segments = two_segments,
                   .segment_count = 1,
                   .operation = PMLX_WR_ATOMIC_CMP_AND_SWP,
                   .remote_key = 0x77,
                   .remote_address = 0x1100000022,
                   .compare_or_add = 3,
                   .swap = 4}));
    const Be32* request = rig.words(1) + sends_at;
    EXPECT(request[0] == 0x11 && request[1] == (rig.qp_number << 8 | 4));
    EXPECT(request[4] == 0x11 && request[5] == 0x22 && request[6] == 0x77);
    EXPECT(request[9] == 4 && request[11] == 3 && request[12] == 24);
    rig.complete(sent, rig.qp_number, 0);
    const pmlx_completion got = MUST(rig.poll());
    EXPECT(got.id == 5 && got.result == PMLX_WC_COMP_SWAP && got.length == 8);
}

TEST(mlx5_connected, inline_data_of_any_size_wraps_round_the_queue) {
    Rig rig = MUST(Rig::ready(PLANAR_QPT_RC));
    const u32 most = rig.qp->facts().sizes.inline_size;
    const auto data = MUST(Array<u8>::create(most + 1));
    Random random{9};
    for (int round = 0; round < 200; ++round) {
        for (u8& byte : data.span())
            byte = random.next();
        const u32 size = random.below(most + 2), first = random.below(size + 1);
        const pmlx_segment halves[] = {{std::bit_cast<size_t>(&data[0]), first},
                                       {std::bit_cast<size_t>(&data[0]) + first, size - first}};
        const u32 block = rig.counter(1, 1);
        const auto outcome = rig.send({.segments = halves,
                                       .segment_count = 2,
                                       .operation = PMLX_WR_SEND,
                                       .flags = PMLX_SEND_INLINE});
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
    Rig rig = MUST(Rig::ready(PLANAR_QPT_RC));
    const auto key = MUST(Mkey::create_fast({rig.adapter->firmware(), *rig.pd, 1}, 3));
    for (u32 page = 0; page < 8; ++page)
        MUST(key->add_page(page << 12));
    EXPECT_ERROR(key->add_page(0), Error::no_memory);
    MUST(rig.send(
        {.operation = PMLX_WR_REG_MR,
         .region = {key.get(), 0x1234, PMLX_ACCESS_REMOTE_READ, 4096, 0x99, 0x5008, 777}}));
    MUST(rig.send(plain_send));
    const Be32* request = rig.words(1) + sends_at;
    EXPECT(request[0] == 0x25 && request[3] == 0x1234 && request[5] == 4U << 16);
    EXPECT(request[17] == 0xffffff34 && request[21] == 0x5008 && request[23] == 777);
    EXPECT(request[32] == 64 && request[33] == 0x99);
    EXPECT_EQ(request[48 + 2] & 0xe0, 0x20);
}

TEST(mlx5_connected, operation_that_the_type_lacks_is_refused_unless_it_will_be_flushed) {
    const Rig rig = MUST(Rig::ready());
    EXPECT_ERROR(rig.send({.operation = PMLX_WR_RDMA_WRITE}), Error::invalid);
    MUST(rig.qp->modify({.mask = PMLX_QP_STATE, .state = PLANAR_QPS_ERR}));
    EXPECT(rig.send({.operation = PMLX_WR_RDMA_WRITE}));
}

TEST(mlx5_connected, qp_of_dead_firmware_reaches_its_last_shared_receive_once) {
    Rig rig = MUST(Rig::ready(PLANAR_QPT_RC));
    const auto srq = MUST(Srq::create(rig.adapter->firmware(), rig.adapter->events(),
                                      {.pd = rig.pd.get(), .receives = 7, .segments = 1}));
    pmlx_event heard = PMLX_EVENT_COMM_EST;
    const auto qp = MUST(rig.make_qp({4, 2}, srq.get(), &heard));
    MUST(rig.start(*qp));
    rig.function->is_down = true;
    for (const pmlx_event expected : {PMLX_EVENT_QP_LAST_WQE_REACHED, PMLX_EVENT_COMM_EST}) {
        MUST(qp->modify({.mask = PMLX_QP_STATE, .state = PLANAR_QPS_ERR}));
        EXPECT(std::exchange(heard, PMLX_EVENT_COMM_EST) == expected);
    }
}

TEST(mlx5_connected, shared_receives_complete_in_any_order_and_none_is_lost) {
    Rig rig = MUST(Rig::ready(PLANAR_QPT_RC));
    const auto srq = MUST(Srq::create(rig.adapter->firmware(), rig.adapter->events(),
                                      {.pd = rig.pd.get(), .receives = 7, .segments = 1}));
    const u32 number = rig.function->next_number;
    auto qp = MUST(rig.make_qp({4, 2}, srq.get()));
    MUST(rig.start(*qp));
    const auto post = [&](u64 id) {
        const pmlx_work work{.id = id, .segments = two_segments, .segment_count = 1};
        const void* chain = &work;
        return srq->post(chain);
    };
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
        REQUIRE(MUST(rig.poll()).id == id);
        MUST(post(id));
        held[id] = take();
    }
    rig.complete(received, number, held[0]);
    qp = {};
    EXPECT(post(0));
}

TEST(mlx5_connected, shared_queue_past_the_adapters_limits_is_refused) {
    const Rig rig = MUST(Rig::create(PLANAR_QPT_RC));
    const auto make = [&](u32 receives, u32 segments) {
        return Srq::create(rig.adapter->firmware(), rig.adapter->events(),
                           {.pd = rig.pd.get(), .receives = receives, .segments = segments});
    };
    EXPECT(make(255, 7));
    EXPECT_ERROR(make(256, 1), Error::invalid);
    EXPECT_ERROR(make(1, 8), Error::invalid);
}

TEST(mlx5_connected, shared_receive_that_was_never_posted_does_not_complete) {
    const Rig rig = MUST(Rig::create(PLANAR_QPT_RC));
    const auto srq = MUST(Srq::create(rig.adapter->firmware(), rig.adapter->events(),
                                      {.pd = rig.pd.get(), .receives = 7, .segments = 1}));
    EXPECT_ERROR(srq->retire(3), Error::invalid);
    EXPECT_ERROR(srq->retire(8), Error::invalid);
}

TEST(mlx5_connected, qp_leaves_the_state_that_a_query_found_it_in) {
    constexpr u8 sq_error = 4, error = 6;
    const Rig rig = MUST(Rig::ready());
    rig.function->qp_state = sq_error;
    EXPECT_EQ(MUST(rig.qp->query()).state, PLANAR_QPS_SQE);
    MUST(rig.qp->modify({.mask = PMLX_QP_STATE, .state = PLANAR_QPS_RTS}));
    EXPECT_EQ(rig.function->last_word(0) >> 16, MLX5_CMD_OP_SQERR2RTS_QP);
    rig.function->qp_state = error;
    EXPECT_EQ(MUST(rig.qp->query()).state, PLANAR_QPS_ERR);
    EXPECT_ERROR(rig.qp->modify({.mask = PMLX_QP_STATE, .state = PLANAR_QPS_RTS}), Error::invalid);
}

TEST(mlx5_connected, firmware_hears_of_a_group_once_however_often_it_is_joined) {
    Rig rig = MUST(Rig::create(PLANAR_QPT_UD));
    const int before = rig.function->live_objects;
    Random random{11};
    u32 joins[3]{};
    for (int round = 0; round < 200; ++round) {
        const u8 group = random.below(3);
        const bool joins_now = random.below(2);
        const bool is_right = joins_now || joins[group] > 0;
        REQUIRE(rig.qp->set_membership({{0xff, group}}, joins_now).has_value() == is_right);
        joins[group] += is_right ? (joins_now ? 1 : -1) : 0;
        REQUIRE(rig.function->live_objects == before + !!joins[0] + !!joins[1] + !!joins[2]);
    }
    MUST(rig.qp->set_membership({{0xff, 3}}, true));
    rig.function->refused_opcode = MLX5_CMD_OP_DETACH_FROM_MCG;
    MUST(rig.qp->set_membership({{0xff, 3}}, false));
    rig.function->refused_opcode = 0;
    rig.qp = {};
    EXPECT_EQ(rig.function->live_objects, before - 1);
}
