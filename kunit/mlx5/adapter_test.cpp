// SPDX-License-Identifier: GPL-2.0
#include "../../hw/mlx5/mr/mkey.hpp"
#include "../fakes/fake_mdev.hpp"

using namespace planar;
using namespace planar::mlx5;

namespace {

Result<PortFacts> facts_of(mlx5_core_dev& mdev) { return TRY(Adapter::create(&mdev))->facts(1); }

Result<> build_all_that_ib_mad_needs(const Box<Adapter>& adapter) {
    const auto pd = TRY(Pd::create(adapter->fw()));
    const auto key = TRY(Mkey::create_dma({adapter->fw(), *pd, 1}, IB_ACCESS_LOCAL_WRITE));
    const auto cq = TRY(Cq::create(adapter->fw(), {.cqe = 16}));
    const auto qp = TRY(Qp::create(adapter->qp_resources(), {.path = {1, 2},
                                                             .pd = pd.get(),
                                                             .send_cq = cq.get(),
                                                             .recv_cq = cq.get(),
                                                             .cap = {4, 2, 4, 1}}));
    return {};
}

Result<> bind_and_build(mlx5_core_dev& mdev) {
    return build_all_that_ib_mad_needs(TRY(Adapter::create(&mdev)));
}

// The first build makes the placeholders, so that firmware refuses only what ib_mad asked for.
Result<> build_while_firmware_refuses(mlx5_core_dev& mdev, u16 opcode) {
    const auto adapter = TRY(Adapter::create(&mdev));
    TRY(build_all_that_ib_mad_needs(adapter));
    mdev.refused_opcode = opcode;
    const Result<> outcome = build_all_that_ib_mad_needs(adapter);
    mdev.refused_opcode = 0;
    return outcome;
}

} // namespace

TEST(mlx5_adapter, planes_need_ib_virt_the_capability_and_a_count) {
    for (u32 present = 0; present < 8; ++present) {
        const auto mdev = MUST(make_box<mlx5_core_dev>());
        mdev->set_cap(CAP_GEN(ib_virt), present & 1);
        mdev->set_cap(CAP_GEN_2(multiplane), present >> 1 & 1);
        mdev->planes = present & 4;
        EXPECT_EQ(MUST(facts_of(*mdev)).planes, present == 7 ? 4 : 0);
    }
}

TEST(mlx5_adapter, planes_past_the_four_bit_field_get_no_qp0) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    for (const u8 planes : {2, 9, 15, 16, 255}) {
        mdev->planes = planes;
        EXPECT_EQ(MUST(facts_of(*mdev)).planes_have_qp0, planes < 16);
    }
    mdev->planes = 4;
    mdev->set_cap(CAP_GEN_2(multiplane_qp_ud), 0);
    EXPECT(!MUST(facts_of(*mdev)).planes_have_qp0);
}

TEST(mlx5_adapter, multiport_and_absurd_tables_are_not_taken) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    mdev->set_cap(CAP_GEN(log_bf_reg_size), 13);
    EXPECT_ERROR(facts_of(*mdev), Error::invalid);
    mdev->set_cap(CAP_GEN(log_bf_reg_size), 9);
    mdev->set_cap(CAP_GEN(pkey_table_size), 40);
    EXPECT_ERROR(facts_of(*mdev), Error::invalid);
    mdev->set_cap(CAP_GEN(num_vhca_ports), 2);
    EXPECT_ERROR(facts_of(*mdev), Error::no_device);
    EXPECT_EQ(mdev->commands, 0);
}

TEST(mlx5_adapter, every_failure_unwinds_and_keeps_its_cause) {
    fail_each_step(12, make_box<mlx5_core_dev>, bind_and_build);
}

TEST(mlx5_adapter, memory_of_a_queue_that_firmware_keeps_is_not_freed) {
    for (const u16 opcode : {MLX5_CMD_OP_DESTROY_QP, MLX5_CMD_OP_DESTROY_CQ}) {
        const auto mdev = MUST(make_box<mlx5_core_dev>());
        EXPECT(build_while_firmware_refuses(*mdev, opcode));
        EXPECT_EQ(mdev->live_memory, 2); // its entries and its doorbell record
    }
}

TEST(mlx5_adapter, destroy_that_is_refused_twice_leaves_nothing) {
    for (const u16 opcode :
         {MLX5_CMD_OP_DESTROY_QP, MLX5_CMD_OP_DESTROY_CQ, MLX5_CMD_OP_DEALLOC_PD}) {
        const auto mdev = MUST(make_box<mlx5_core_dev>());
        mdev->refusals_left = 2;
        EXPECT(build_while_firmware_refuses(*mdev, opcode));
        EXPECT_EQ(mdev->live_objects + mdev->live_memory + mdev->refusals_left, 0);
    }
}

TEST(mlx5_adapter, command_that_times_out_is_not_repeated_and_keeps_its_memory) {
    for (const u16 opcode : {MLX5_CMD_OP_CREATE_QP, MLX5_CMD_OP_CREATE_CQ, MLX5_CMD_OP_DESTROY_QP,
                             MLX5_CMD_OP_DESTROY_CQ}) {
        const auto mdev = MUST(make_box<mlx5_core_dev>());
        mdev->refusal = Error::timed_out;
        mdev->refusals_left = 2;
        static_cast<void>(build_while_firmware_refuses(*mdev, opcode));
        EXPECT_EQ(mdev->refusals_left, 1);
        EXPECT_EQ(mdev->live_memory, 2);
    }
}

TEST(mlx5_adapter, short_reply_is_never_taken_for_a_port_a_table_or_a_mad) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    mdev->cuts_next_reply_short = true;
    EXPECT_ERROR(facts_of(*mdev), Error::io);
    const auto adapter = MUST(Adapter::create(mdev.get()));
    u16 pkeys[128]{};
    mdev->cuts_next_reply_short = true;
    EXPECT(adapter->read_pkeys(1, pkeys) && pkeys[127] == 0x807f);
    Gid gids[8]{};
    mdev->commands = 0;
    EXPECT(adapter->read_gids(1, gids));
    EXPECT_EQ(mdev->commands, 9);
    Mad mad{.header = {.method = MadMethod::get}};
    mdev->cuts_next_reply_short = true;
    EXPECT_ERROR(adapter->answer({1, 4}, true, false, mad, mad), Error::io);
}

TEST(mlx5_adapter, pkeys_take_one_command_or_else_one_each) {
    for (const bool whole : {true, false}) {
        const auto mdev = MUST(make_box<mlx5_core_dev>());
        const auto adapter = MUST(Adapter::create(mdev.get()));
        mdev->gives_whole_tables = whole;
        mdev->commands = 0;
        u16 table[128]{};
        EXPECT(adapter->read_pkeys(1, table));
        EXPECT(table[0] == 0x8000 && table[127] == 0x807f);
        EXPECT_EQ(mdev->commands, whole ? 1 : 129);
    }
}

TEST(mlx5_adapter, any_refusal_of_a_whole_table_but_a_time_out_leads_to_single_reads) {
    for (const Error refusal : {Error::io, Error::not_permitted, Error::timed_out}) {
        const auto mdev = MUST(make_box<mlx5_core_dev>());
        const auto adapter = MUST(Adapter::create(mdev.get()));
        mdev->refused_opcode = MLX5_CMD_OP_QUERY_HCA_VPORT_PKEY;
        mdev->refusal = refusal;
        mdev->refusals_left = 1;
        u16 table[128]{};
        EXPECT_EQ(adapter->read_pkeys(1, table).has_value(), refusal != Error::timed_out);
    }
}

TEST(mlx5_adapter, port_can_be_queried_without_its_mtu) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto adapter = MUST(Adapter::create(mdev.get()));
    mdev->steps_to_failure = 1; // PTYS comes first.
    const PortStatus status = MUST(adapter->status({1, 0}));
    EXPECT(status.state == 1 && status.max_mtu == 0 && mdev->steps_to_failure < 0);
}

TEST(mlx5_adapter, port_query_has_its_three_commands_out_at_once_or_else_in_turn) {
    for (const bool is_refused : {false, true}) {
        const auto mdev = MUST(make_box<mlx5_core_dev>());
        const auto adapter = MUST(Adapter::create(mdev.get()));
        mdev->commands = 0;
        mdev->refuses_to_start = is_refused;
        EXPECT(adapter->status({1, 0}) && mdev->commands == 3);
        EXPECT_EQ(mdev->most_started_commands, is_refused ? 0 : 2);
        mdev->refused_opcode = MLX5_CMD_OP_QUERY_HCA_VPORT_CONTEXT;
        EXPECT(!adapter->status({1, 0}) && mdev->started_commands == 0);
    }
}

TEST(mlx5_adapter, link_of_a_plane_is_in_its_port_info) {
    constexpr u32 phys_state_word = 16 + 64 + 32;
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto adapter = MUST(Adapter::create(mdev.get()));
    for (const u32 phys_state : {2, 5}) {
        mdev->answer = {MLX5_CMD_OP_MAD_IFC, phys_state_word, phys_state << 20};
        EXPECT_EQ(MUST(adapter->is_link_up({1, 3})), phys_state == 5);
        EXPECT_EQ(mdev->last_word(8), 0x0301);
    }
}

TEST(mlx5_adapter, counters_and_mads_name_their_plane) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto adapter = MUST(Adapter::create(mdev.get()));
    EXPECT(adapter->errors({1, 3}));
    EXPECT_EQ(mdev->last_word(8), 0x5008);
    EXPECT_EQ(mdev->last_word(16), 0x00010020);
    EXPECT_EQ(mdev->last_word(20), 3U << 8);
    EXPECT(adapter->traffic({1, 3}));
    EXPECT_EQ(mdev->last_word(16), 0x00010021);
    EXPECT(adapter->traffic({1, 0}));
    EXPECT_EQ(mdev->last_word(0) >> 16, MLX5_CMD_OP_QUERY_VPORT_COUNTER);
    Mad mad{};
    EXPECT(adapter->answer({1, 4}, true, false, mad, mad));
    EXPECT_EQ(mdev->last_word(4), 2);
    EXPECT_EQ(mdev->last_word(8), 0x0401);
}
