// SPDX-License-Identifier: GPL-2.0
// Device memory, dma-buf, and what a process may ask through DEVX.
#include "../../hw/mlx5/user/devx.hpp"
#include "session.hpp"

using namespace planar;
using namespace planar::mlx5;
using planar::test::Session;

namespace {

constexpr u64 memic_start = 0x100000, page = 4096;

Result<Box<mlx5_core_dev>> with_four_pages() {
    auto mdev = TRY(make_box<mlx5_core_dev>());
    mdev->set_cap(CAP_GEN(device_memory), 1);
    mdev->set_cap(CAP_DEV_MEM(memic), 1);
    mdev->set_cap(CAP_DEV_MEM(memic_bar_start_addr), memic_start);
    mdev->set_cap(CAP_DEV_MEM(memic_bar_size), 4 * page);
    mdev->set_cap(CAP_DEV_MEM(max_memic_size), 2 * page);
    return mdev;
}

Result<Box<Dm>> alloc_dm(const Session& session, u64 length, u32 log_alignment = 0) {
    return Dm::create(session.fw(), session.adapter->dm_pool(), MLX5_IB_UAPI_DM_TYPE_MEMIC, length,
                      log_alignment);
}

} // namespace

TEST(mlx5_memory, every_failure_of_device_memory_unwinds_and_keeps_its_cause) {
    fail_each_step(20, with_four_pages, [](mlx5_core_dev& mdev) -> Result<> {
        const auto session = TRY(Session::open(mdev));
        const auto dm = TRY(alloc_dm(*session, 100));
        TRY(Mkey::create_dm(session->mkey_params(), *dm, {.length = 100}, IB_ZERO_BASED));
        TRY(session->adapter->registrar().reg_dmabuf_mr(
            session->mkey_params(), session->process->asks(), 3, test::small, 0));
        mdev.spare_the_remaining_steps();
        return {};
    });
}

TEST(mlx5_memory, blocks_are_cleared_and_share_no_page) {
    const auto mdev = MUST(with_four_pages());
    const auto session = MUST(Session::open(*mdev));
    auto first = MUST(alloc_dm(*session, 1));
    const auto second = MUST(alloc_dm(*session, page + 1));
    EXPECT(first->bar_offset() == memic_start && second->bar_offset() == memic_start + page);
    EXPECT_EQ(mdev->cleared_bytes, 64 + page + 64);
    first = {};
    EXPECT_ERROR(alloc_dm(*session, 2 * page), Error::no_memory);
    EXPECT_EQ(MUST(alloc_dm(*session, page))->bar_offset(), memic_start);
}

TEST(mlx5_memory, block_of_no_size_or_beyond_a_limit_is_refused) {
    const auto mdev = MUST(with_four_pages());
    const auto session = MUST(Session::open(*mdev));
    for (const u64 length : {u64{0}, 2 * page + 1, ~u64{0}})
        EXPECT_ERROR(alloc_dm(*session, length), Error::invalid);
    EXPECT_ERROR(alloc_dm(*session, 1, 7), Error::invalid);
}

TEST(mlx5_memory, devx_answers_capabilities_without_what_needs_a_devx_context) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    mdev->set_cap(CAP_GEN(log_max_ra_req_dc), 4);
    mdev->set_cap(CAP_GEN(log_max_uctx), 10);
    const Firmware fw{mdev.get()};
    const auto out = MUST(Array<u8>::create(bytes_of<LAYOUT(query_hca_cap_out)>));
    const auto ask = [&](u32 opcode, u32 op_mod, u32 function) {
        const Be32 in[4]{opcode << 16, op_mod, function};
        return answer_devx_command(fw, {reinterpret_cast<const u8*>(in), sizeof(in)}, out.span());
    };
    MUST(ask(MLX5_CMD_OP_QUERY_HCA_CAP, 1, 0));
    const Reader<LAYOUT(cmd_hca_cap)> caps{&out[16]};
    EXPECT(caps.get(CAP_GEN(log_max_ra_req_dc)) == 4 && caps.get(CAP_GEN(log_max_uctx)) == 0);
    EXPECT_ERROR(ask(MLX5_CMD_OP_SET_HCA_CAP, 1, 0), Error::invalid);
    EXPECT_ERROR(ask(MLX5_CMD_OP_QUERY_HCA_CAP, 1, 1U << 31), Error::not_permitted);
    EXPECT_ERROR(ask(MLX5_CMD_OP_QUERY_HCA_CAP, 0xfff, 0), Error::unsupported);
    EXPECT_EQ(mdev->commands, 0);
}
