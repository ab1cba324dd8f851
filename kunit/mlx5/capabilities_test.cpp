// SPDX-License-Identifier: GPL-2.0
// What the driver does under capabilities that real adapters have, and the emulator's lack.
#include "queue_rig.hpp"
#include "session.hpp"

using namespace planar;
using namespace planar::test;

namespace {

constexpr u8 free_running = 0, by_default = 1;
constexpr u8 only_free_running = 0, only_real_time = 1, both_clocks = 2;

Reader<LAYOUT(qpc)> qpc_of(const Be32* command) {
    return Reader<LAYOUT(create_qp_in)>{command}.at(IFC(create_qp_in, qpc));
}

Result<Rig> rig_with(u32 type, auto cap, u64 value) {
    auto mdev = TRY(make_box<mlx5_core_dev>());
    mdev->set_cap(cap, value);
    return Rig::create(type, std::move(mdev));
}

// Inlined, each request would take its own room on the stack.
[[gnu::noinline]] Result<u32> fence_of(const Rig& rig, u32 opcode, u32 flags, Mkey* mkey) {
    pmlx_wr wr{.opcode = opcode, .send_flags = flags};
    wr.reg = {.mkey = mkey, .page_size = 4096};
    TRY(rig.send(wr));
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
