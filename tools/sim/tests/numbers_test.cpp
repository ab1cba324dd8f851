// SPDX-License-Identifier: GPL-2.0
// Which numbers firmware gives to new objects.
#include "rig.h"

namespace sim::test {
namespace {

struct Numbers : Rig {
    Numbers() : Rig{0, true} {}

    // Every such command has its object's number at the same offset.
    void destroy(u16 opcode, u32 number) { run(opcode, {{IFC(destroy_qp_in, qpn), number}}); }
    u32 new_qp() { return TestQp{*this, ud}.number; }
};

struct Successors : Rig {};

} // namespace

TEST_F(Numbers, LowestFreeOneComesFirst) {
    const u32 first = new_qp(), second = new_qp(), third = new_qp();
    destroy(MLX5_CMD_OP_DESTROY_QP, second);
    destroy(MLX5_CMD_OP_DESTROY_QP, first);
    EXPECT_THAT((std::array{new_qp(), new_qp(), new_qp()}), ElementsAre(first, second, third + 1));
    destroy(MLX5_CMD_OP_DESTROY_MKEY, mkey >> 8);
    EXPECT_EQ(
        create(MLX5_CMD_OP_CREATE_MKEY, {{IFC(create_mkey_in, memory_key_mkey_entry.pd), pd}}),
        mkey >> 8);
    EXPECT_EQ(broken(), "");
}

TEST_F(Numbers, RefusedCommandNeitherTakesNorFreesOne) {
    const u32 first = new_qp();
    const TestQp without_pd{*this, ud, {{IFC(create_qp_in, qpc.pd), 0x777}}};
    destroy(MLX5_CMD_OP_DEALLOC_PD, pd);
    EXPECT_EQ(broken(), "unknown-object object-in-use");
    EXPECT_EQ(new_qp(), first + 1);
    EXPECT_EQ(create(MLX5_CMD_OP_ALLOC_PD), pd + 1);
}

TEST_F(Numbers, SqTakesAQpsOnlyOnceItIsFreeButAnRqAtAnyTime) {
    const u32 qp = new_qp();
    EXPECT_EQ(create_nic_queue(MLX5_CMD_OP_CREATE_RQ), qp);
    EXPECT_EQ(create_nic_queue(MLX5_CMD_OP_CREATE_SQ), qp + 1);
    destroy(MLX5_CMD_OP_DESTROY_QP, qp);
    EXPECT_EQ(create_nic_queue(MLX5_CMD_OP_CREATE_SQ), qp);
    EXPECT_EQ(broken(), "");
}

TEST_F(Numbers, StrayEventDiffersFromALiveQueuesOnlyInItsType) {
    create(MLX5_CMD_OP_CREATE_EQ, {{IFC(create_eq_in, eq_context_entry.uar_page), uar},
                                   {IFC(create_eq_in, eq_context_entry.log_eq_size), 6},
                                   {IFC(create_eq_in, event_bitmask[0]), 1U << 5},
                                   {IFC(create_eq_in, pas[0]), new_page()}});
    const u32 qp = new_qp(), sq = create_nic_queue(MLX5_CMD_OP_CREATE_SQ);
    eqes.clear();
    function->send_strays();
    std::set<std::pair<u32, u32>> named;
    for (const Bytes& event : eqes) // at the offsets of struct mlx5_eqe_qp_srq
        if (event.at(1) == 5 && get(event, {8 * 56, 32}) <= sq)
            named.emplace(event.at(52), get(event, {8 * 56, 32}));
    EXPECT_THAT(named, ElementsAre(std::pair{0U, sq}, std::pair{1U, qp}, std::pair{2U, qp}));
}

TEST_F(Successors, RetryOfADestroyedQpLeavesTheNextOfItsNumberAlone) {
    const auto sending_to_nobody = [&](u64 timeout) {
        TestQp qp{*this, rc};
        qp.start({{IFC(create_qp_in, qpc.primary_address_path.rlid), lid},
                  {IFC(create_qp_in, qpc.primary_address_path.ack_timeout), timeout},
                  {IFC(create_qp_in, qpc.remote_qpn), 0x777}});
        qp.post_send(send, {});
        return qp.number;
    };
    const u32 number = sending_to_nobody(1);
    run(MLX5_CMD_OP_DESTROY_QP, {{IFC(destroy_qp_in, qpn), number}});
    ASSERT_EQ(sending_to_nobody(0), number); // it waits for ever
    fabric.timers().advance_to(fabric.timers().now() + std::chrono::seconds{9});
    fabric.run();
    EXPECT_EQ(outcomes() + broken(), "");
}

} // namespace sim::test
