// SPDX-License-Identifier: GPL-2.0
// What the driver does under capabilities that differ between adapters.
#include "queue_rig.hpp"
#include "session.hpp"

using namespace planar;
using namespace planar::test;

namespace {

constexpr u8 free_running = 0, by_default = 1;
constexpr u8 only_free_running = 0, only_real_time = 1, both_clocks = 2;

Result<Rig> rig_with(u32 type, auto cap, u64 value) {
    auto mdev = TRY(make_box<mlx5_core_dev>());
    mdev->set_cap(cap, value);
    return Rig::create(type, std::move(mdev));
}

// Inlined, each request would take its own room on the stack.
[[gnu::noinline]] Result<u32> fence_of(const Rig& rig, u32 opcode, u32 flags, Mkey* mkey) {
    const ib_mr mr{{.mkey = mkey, .page_size = 4096}};
    TRY(rig.send(ib_reg_wr{.wr = {.opcode = opcode, .send_flags = flags}, .mr = &mr}));
    return rig.mdev->last_fence;
}

} // namespace

TEST(mlx5_capabilities, only_a_registration_takes_the_umr_fence) {
    constexpr std::pair<u8, u32> fences[] = {{0, 0x60}, {1, 0x20}, {2, 0}};
    for (const auto& [cap, fence] : fences) {
        const Rig rig = MUST(rig_with(IB_QPT_RC, CAP_GEN(umr_fence), cap));
        MUST(rig.start(*rig.qp));
        const auto mkey =
            MUST(Mkey::create_fast_reg({rig.adapter->fw(), *rig.pd, 1}, IB_MR_TYPE_MEM_REG, 1));
        MUST(mkey->set_page(0));
        EXPECT_EQ(MUST(fence_of(rig, IB_WR_REG_MR, 0, mkey.get())), fence);
        EXPECT_EQ(MUST(fence_of(rig, IB_WR_LOCAL_INV, 0, nullptr)), 0x20);
        EXPECT_EQ(MUST(fence_of(rig, IB_WR_LOCAL_INV, IB_SEND_FENCE, nullptr)), 0x40);
        EXPECT_EQ(MUST(fence_of(rig, IB_WR_LOCAL_INV, 0, nullptr)), 0);
    }
}

TEST(mlx5_capabilities, umr_qp_always_has_the_small_fence) {
    for (const u8 cap : {0, 1, 2}) {
        const auto mdev = MUST(make_box<mlx5_core_dev>());
        mdev->set_cap(CAP_GEN(umr_fence), cap);
        const auto session = MUST(Session::open(*mdev));
        MUST(session->reg_mr(large));
        EXPECT_EQ(mdev->last_fence, 0x20);
    }
}

TEST(mlx5_capabilities, umr_qp_is_latency_sensitive_on_the_fast_path_or_neither) {
    for (const bool is_disabled : {false, true}) {
        const auto mdev = MUST(make_box<mlx5_core_dev>());
        mdev->set_cap(qp_latency_sensitive_disable, is_disabled);
        const auto session = MUST(Session::open(*mdev));
        mdev->awaited_opcode = MLX5_CMD_OP_CREATE_QP;
        MUST(session->reg_mr(large));
        const u32 uar = is_disabled ? 0 : mlx5_core_dev::fast_path_uar;
        EXPECT_EQ(qpc_of(mdev->awaited).get(IFC(qpc, latency_sensitive)), !is_disabled);
        EXPECT_EQ(qpc_of(mdev->awaited).get(IFC(qpc, uar_page)), uar);
        EXPECT_EQ(mdev->last_doorbell_uar, uar);
    }
}

TEST(mlx5_capabilities, kernel_qp_without_roce_follows_sq_ts_format) {
    for (const u8 cap : {only_free_running, only_real_time, both_clocks}) {
        const Rig rig = MUST(rig_with(IB_QPT_SMI, CAP_GEN(sq_ts_format), cap));
        EXPECT_EQ(qpc_of(rig.mdev->last_command).get(IFC(qpc, ts_format)),
                  cap == only_free_running ? free_running : by_default);
    }
}

TEST(mlx5_capabilities, process_gets_the_free_running_clock_or_no_timestamps) {
    for (const u8 cap : {only_free_running, only_real_time, both_clocks}) {
        const auto mdev = MUST(make_box<mlx5_core_dev>());
        mdev->set_cap(CAP_GEN(sq_ts_format), cap);
        const auto session = MUST(Session::open(*mdev));
        const auto plain = MUST(session->make_cq());
        const auto timed = MUST(session->make_cq(IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION));
        const auto qp = MUST(session->make_qp(IB_QPT_RC, *plain));
        EXPECT_EQ(qpc_of(mdev->last_command).get(IFC(qpc, ts_format)),
                  cap == only_real_time ? by_default : free_running);
        if (cap == only_real_time)
            EXPECT_ERROR(session->make_qp(IB_QPT_RC, *timed), Error::unsupported);
        else
            EXPECT(session->make_qp(IB_QPT_RC, *timed));
    }
}

TEST(mlx5_capabilities, reads_are_relaxed_if_firmware_or_else_pcie_allows_it) {
    for (u32 present = 0; present < 8; ++present) {
        const auto mdev = MUST(make_box<mlx5_core_dev>());
        mdev->set_cap(CAP_GEN(relaxed_ordering_read), present & 1);
        mdev->set_cap(CAP_GEN(relaxed_ordering_read_pci_enabled), present >> 1 & 1);
        mdev->has_relaxed_ordering = present & 4;
        const auto session = MUST(Session::open(*mdev));
        const auto mkey = MUST(Mkey::create_dma(session->mkey_params(), 0));
        EXPECT_EQ(Reader<LAYOUT(create_mkey_in)>{mdev->last_command}.get(
                      IFC(create_mkey_in, memory_key_mkey_entry.relaxed_ordering_read)),
                  present & 1 || present == 6);
    }
}

TEST(mlx5_capabilities, short_receive_ends_with_the_key_that_firmware_names) {
    for (const bool names_it : {false, true}) {
        auto mdev = MUST(make_box<mlx5_core_dev>());
        mdev->set_cap(CAP_GEN(terminate_scatter_list_mkey), names_it);
        mdev->answer = {MLX5_CMD_OP_QUERY_SPECIAL_CONTEXTS, 20, 0x4200};
        const Rig rig = MUST(Rig::create(IB_QPT_SMI, std::move(mdev)));
        MUST(rig.start(*rig.qp));
        MUST(receive(*rig.qp, 1));
        EXPECT_EQ(rig.words(1)[5], names_it ? 0x4200 : 0x100);
    }
}

TEST(mlx5_capabilities, pages_of_a_region_have_the_sizes_that_firmware_takes) {
    constexpr struct {
        u8 min, max, has_six_bits;
        u64 sizes;
    } rows[] = {{0, 0, 0, 0xffff'f000},
                {0, 0, 1, 0xffff'f000},
                {16, 21, 0, 0x3f'0000},
                {0, 35, 0, 0xffff'f000},
                {0, 35, 1, 0xf'ffff'f000}};
    for (const auto& row : rows) {
        const auto mdev = MUST(make_box<mlx5_core_dev>());
        mdev->set_cap(CAP_GEN_2(log_min_mkey_entity_size), row.min);
        mdev->set_cap(CAP_GEN_2(max_mkey_log_entity_size_mtt), row.max);
        mdev->set_cap(CAP_GEN_2(umr_log_entity_size_5), row.has_six_bits);
        const auto session = MUST(Session::open(*mdev));
        MUST(session->reg_mr(small));
        EXPECT_EQ(session->process->last_pgsz_bitmap, row.sizes);
    }
}

TEST(mlx5_capabilities, atomic_mode_covers_the_largest_operand) {
    static constexpr struct {
        u16 operations, sizes;
        u8 mode;
    } rows[] = {{3, 60, 1}, {15, 60, 5}, {15, 4, 3}, {15, 0x700, 8}, {15, 0, 1}, {1, 8, 0}};
    static constexpr pmlx_qp_attr with_atomics{.mask = IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_PORT |
                                                       IB_QP_ACCESS_FLAGS,
                                               .qp_state = IB_QPS_INIT,
                                               .port_num = 1,
                                               .qp_access_flags = IB_ACCESS_REMOTE_ATOMIC};
    static constexpr pmlx_qp_attr with_depth{.mask = IB_QP_STATE | IB_QP_AV | IB_QP_PATH_MTU |
                                                     IB_QP_DEST_QPN | IB_QP_RQ_PSN |
                                                     IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER,
                                             .qp_state = IB_QPS_RTR,
                                             .path_mtu = IB_MTU_256,
                                             .max_dest_rd_atomic = 1};
    for (const auto& row : rows) {
        const Rig rig = MUST(rig_with(IB_QPT_RC, CAP_GEN(atomic), 1));
        rig.mdev->set_cap(CAP_ATOMIC(atomic_operations), row.operations);
        rig.mdev->set_cap(CAP_ATOMIC(atomic_size_qp), row.sizes);
        if (row.mode == 0) {
            EXPECT_ERROR(rig.qp->modify(with_atomics), Error::unsupported);
            continue;
        }
        MUST(rig.qp->modify(with_atomics));
        MUST(rig.qp->modify(with_depth));
        EXPECT_EQ(qpc_of(rig.mdev->last_command).get(IFC(qpc, atomic_mode)), row.mode);
    }
}

TEST(mlx5_capabilities, connection_moves_to_the_port_that_the_bond_would_choose) {
    static constexpr pmlx_qp_attr to_init{.mask = IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_PORT |
                                                  IB_QP_ACCESS_FLAGS,
                                          .qp_state = IB_QPS_INIT,
                                          .port_num = 1};
    static constexpr pmlx_qp_attr to_rtr{.mask = IB_QP_STATE | IB_QP_AV | IB_QP_PATH_MTU |
                                                 IB_QP_DEST_QPN | IB_QP_RQ_PSN |
                                                 IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER,
                                         .qp_state = IB_QPS_RTR,
                                         .path_mtu = IB_MTU_256,
                                         .xmit_port = 3};
    for (const bool can_move : {false, true}) {
        auto mdev = MUST(make_box<mlx5_core_dev>());
        mdev->make_ethernet();
        mdev->lag_ports = 4;
        mdev->set_cap(CAP_GEN(init2_lag_tx_port_affinity), can_move);
        const Rig rig = MUST(Rig::create(IB_QPT_RC, std::move(mdev)));
        MUST(rig.qp->modify(to_init));
        EXPECT_EQ(qpc_of(rig.mdev->last_command).get(IFC(qpc, lag_tx_port_affinity)), 2);
        MUST(rig.qp->modify(to_rtr));
        EXPECT_EQ(qpc_of(rig.mdev->last_command).get(IFC(qpc, lag_tx_port_affinity)), 3);
        EXPECT_EQ(rig.mdev->last_word(16) >> 15 & 1, can_move);
    }
}
