// SPDX-License-Identifier: GPL-2.0
#include "rig.h"

namespace sim::test {
namespace {

constexpr Field plane_index = IFC(rst2init_qp_in, qpc.primary_address_path.plane_index);

struct Commands : Rig {
    Commands() : Rig{4} {}
};

u8 status(const Bytes& reply) { return reply.at(0); }

} // namespace

TEST_F(Commands, UnknownIsToldFromUnmodelled) {
    EXPECT_EQ(status(run(0x7777)), 0x02);
    EXPECT_EQ(status(run(MLX5_CMD_OP_FPGA_CREATE_QP)), 0x02);
    EXPECT_EQ(broken(), "unknown-opcode unmodelled-command");
}

TEST_F(Commands, ObjectInUseStays) {
    const TestQp qp{*this, ud};
    EXPECT_EQ(status(run(MLX5_CMD_OP_DESTROY_CQ, {{IFC(destroy_cq_in, cqn), cq}})), 0x06);
    EXPECT_EQ(status(run(MLX5_CMD_OP_DESTROY_QP, {{IFC(destroy_qp_in, qpn), qp.number}})), 0);
    EXPECT_EQ(status(run(MLX5_CMD_OP_DESTROY_CQ, {{IFC(destroy_cq_in, cqn), cq}})), 0);
    EXPECT_EQ(status(run(MLX5_CMD_OP_DESTROY_CQ, {{IFC(destroy_cq_in, cqn), cq}})), 0x05);
    EXPECT_EQ(broken(), "object-in-use unknown-object");
}

TEST_F(Commands, QpTakesItsStatesInOrder) {
    TestQp qp{*this, ud};
    EXPECT_EQ(status(qp.modify(MLX5_CMD_OP_INIT2RTR_QP)), 0x10);
    qp.post_send(nop, {});
    EXPECT_EQ(broken(), "qp-transition doorbell");
}

TEST_F(Commands, EachPlaneHasOneQp0) {
    for (const u64 plane : {0, 5, 2, 2}) {
        TestQp qp{*this, qp0};
        qp.modify(MLX5_CMD_OP_RST2INIT_QP);
        rules.push_back(
            std::to_string(status(qp.modify(MLX5_CMD_OP_INIT2RTR_QP, {{plane_index, plane}}))));
    }
    EXPECT_EQ(broken(), "plane 3 plane 3 0 plane 3");
}

TEST_F(Commands, SmpNeedsAPlane) {
    for (const u64 plane : {0, 1})
        run(MLX5_CMD_OP_MAD_IFC, {{IFC(mad_ifc_in, port), 1},
                                  {IFC(mad_ifc_in, plane_index), plane},
                                  {{IFC(mad_ifc_in, mad).offset, 32}, 0x01010101}});
    EXPECT_EQ(broken(), "no-smi");
}

TEST_F(Commands, QueueOutsideTheGuestOrWithoutItsPagesIsRefused) {
    const TestQp outside{*this, ud, {{IFC(create_qp_in, pas[0]), 1ULL << 40}}};
    run(MLX5_CMD_OP_CREATE_QP, {}, 64);
    EXPECT_EQ(broken(), "dma-range input-length");
    EXPECT_EQ(function->objects().census().at("qp"), 0);
}

TEST_F(Commands, InjectedFailureHitsOnlyTheNthAndBreaksNoRule) {
    function->firmware().inject(Firmware::Fault{MLX5_CMD_OP_ALLOC_PD, 2});
    std::vector<u8> statuses;
    for (const u16 opcode :
         {MLX5_CMD_OP_ALLOC_PD, MLX5_CMD_OP_NOP, MLX5_CMD_OP_ALLOC_PD, MLX5_CMD_OP_ALLOC_PD})
        statuses.push_back(status(run(opcode)));
    EXPECT_THAT(statuses, ElementsAre(0, 0, 1, 0));
    function->firmware().inject(Firmware::Fault{.hang = true});
    EXPECT_THAT(run(MLX5_CMD_OP_NOP), IsEmpty());
    EXPECT_EQ(broken(), "");
}

TEST_F(Commands, InjectedFailureCanLastOrCutAReplyShort) {
    Firmware& firmware = function->firmware();
    firmware.inject(Firmware::Fault{.nth = 2, .times = 2});
    std::vector<u8> statuses(4);
    std::ranges::generate(statuses, [&] { return status(run(MLX5_CMD_OP_NOP)); });
    EXPECT_THAT(statuses, ElementsAre(0, 1, 1, 0));
    EXPECT_EQ(firmware.struck(), "NOP");
    const Bytes whole = run(MLX5_CMD_OP_QUERY_ADAPTER);
    firmware.inject(Firmware::Fault{.cut_short = true});
    EXPECT_EQ(run(MLX5_CMD_OP_QUERY_ADAPTER), Bytes(whole.size()));
    EXPECT_NE(whole, Bytes(whole.size()));
}

TEST_F(Commands, AnAnswerWaitsOutItsLatencyUnlessFirmwareIsReset) {
    using namespace std::chrono_literals;
    spec.default_latency = 1us;
    spec.latencies[MLX5_CMD_OP_NOP] = 100us;
    CommandQueue queue{function->firmware(), function->objects().queue};
    const u64 address = new_page();
    const Span entry = dma(address, IFC_BYTES(cmd_queue_entry));
    const auto is_answered_after = [&](auto time) {
        fabric.timers().advance_to(fabric.timers().now() + time);
        return !get(entry, IFC(cmd_queue_entry, ownership));
    };
    set(entry, IFC(cmd_queue_entry, type), MLX5_CMD_QUEUE_ENTRY_TYPE_PCIE_CMD_IF_TRANSPORT);
    set(entry, IFC(cmd_queue_entry, input_length), 16);
    set(entry, IFC(cmd_queue_entry, output_length), 16);
    set(edit(entry, IFC(cmd_queue_entry, command_input_inline_data)), IFC(nop_in, opcode),
        MLX5_CMD_OP_NOP);
    set(entry, IFC(cmd_queue_entry, ownership), 1);
    queue.ring(address, 0);
    EXPECT_FALSE(is_answered_after(99us));
    EXPECT_TRUE(is_answered_after(1us));
    set(entry, IFC(cmd_queue_entry, ownership), 1);
    queue.ring(address, 0);
    queue.reset();
    EXPECT_FALSE(is_answered_after(1s));
    EXPECT_EQ(broken(), "");
}

TEST_F(Commands, StrayCqesReachOnlyTheCqsOfQpsAndOverrunNone) {
    function->send_strays();
    EXPECT_EQ(completed, 0);
    const TestQp qp{*this, ud};
    function->send_strays();
    EXPECT_EQ(completed, 3);
    for (int round = 0; round < 30; ++round)
        function->send_strays();
    EXPECT_EQ(completed, 64);
    EXPECT_EQ(broken(), "");
}

TEST_F(Commands, GarbageIsNeverRefusedInSilence) {
    std::mt19937_64 random{6};
    for (int round = 0; round < 20'000; ++round) {
        const u16 opcode = 0x200 + random() % 0x700;
        const std::size_t size = 16 + 4 * (random() % 100);
        Values noise;
        for (int fields = 0; fields < 6; ++fields)
            noise.emplace_back(Field{48 + random() % (8 * size - 64), 16},
                               random() >> random() % 64);
        const bool refused = status(run(opcode, noise, size)) != 0;
        ASSERT_EQ(refused, !broken().empty()) << opcode;
    }
}

} // namespace sim::test
