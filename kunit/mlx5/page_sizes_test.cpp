// SPDX-License-Identifier: GPL-2.0
// Whatever depends on the host's page size, for 4, 16 and 64 KiB.
#include "session.hpp"

using namespace planar;
using namespace planar::mlx5;
using planar::test::Session;

namespace {

constexpr u64 memic_start = 0x100000, base = 0x7f0000000000;

// `check` gets a session, and the page size.
template <typename Check> void for_each_page_size(Check check, bool has_uar_4k = true) {
    for (const u32 page_shift : {12, 14, 16}) {
        const auto mdev = MUST(make_box<mlx5_core_dev>());
        mdev->page_shift = page_shift;
        mdev->set_cap(CAP_GEN(uar_4k), has_uar_4k && page_shift > 12);
        mdev->set_cap(CAP_GEN(pg), 1);
        mdev->set_cap(CAP_ODP(mem_page_fault), 1);
        mdev->set_cap(CAP_GEN(device_memory), 1);
        mdev->set_cap(CAP_DEV_MEM(memic), 1);
        mdev->set_cap(CAP_DEV_MEM(memic_bar_start_addr), memic_start);
        mdev->set_cap(CAP_DEV_MEM(memic_bar_size), 256 << 10);
        mdev->set_cap(CAP_DEV_MEM(max_memic_size), 128 << 10);
        check(*MUST(Session::open(*mdev)), u64{1} << page_shift);
    }
}

mlx5_ib_alloc_ucontext_resp fresh_response(const Session& session) {
    EXPECT(session.alloc_ucontext());
    return session.process->response<mlx5_ib_alloc_ucontext_resp>();
}

} // namespace

TEST(mlx5_page_sizes, with_uar_4k_a_page_is_full_of_uars) {
    for_each_page_size([](const Session& session, u64 page) {
        const u32 count = page / 4096;
        const auto response = fresh_response(session);
        EXPECT(response.log_uar_size == 12 && response.num_uars_per_page == count);
        session.process->mdev.next_number = 20 * count;
        const pmlx_uar_entry uar =
            MUST(session.ucontext->alloc_uar(MLX5_IB_UAPI_UAR_ALLOC_TYPE_NC));
        EXPECT_EQ(uar.bar_page, 20);
        EXPECT(session.ucontext->get_uar(21 * count - 1));
        for (const u32 neighbour : {20 * count - 1, 21 * count})
            EXPECT_ERROR(session.ucontext->get_uar(neighbour), Error::invalid);
        session.ucontext->free_uar(*to_uar(uar.uar));
    });
}

TEST(mlx5_page_sizes, without_uar_4k_a_page_is_one_uar) {
    const auto check = [](const Session& session, u64 page) {
        const auto response = fresh_response(session);
        EXPECT(u64{1} << response.log_uar_size == page && response.num_uars_per_page == 1);
        EXPECT_EQ(session.uar.bar_page, session.uar.index);
        EXPECT_ERROR(session.ucontext->get_uar(session.uar.index + 1), Error::invalid);
    };
    for_each_page_size(check, false);
}

TEST(mlx5_page_sizes, clock_is_not_mapped_if_its_page_has_the_command_queue_too) {
    for_each_page_size([](const Session& session, u64 page) {
        const u32 mask = fresh_response(session).comp_mask;
        const auto mapped =
            session.ucontext->mmap_target({MLX5_IB_MMAP_CORE_CLOCK << 8, 1, true, true});
        EXPECT_EQ(bool(mask & MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_CORE_CLOCK_OFFSET), page == 4096);
        EXPECT_EQ(bool(mapped), page == 4096);
    });
}

TEST(mlx5_page_sizes, doorbell_records_share_the_pin_of_their_page) {
    for_each_page_size([](const Session& session, u64 page) {
        const auto pin = [&](u64 address) {
            return session.ucontext->get_db_page(session.process->asks(), address);
        };
        const auto first = MUST(pin(base)), last = MUST(pin(base + page - 8));
        EXPECT(session.process->pinned() == 1 && session.process->last_pgsz_bitmap == page);
        const auto next = MUST(pin(base + page));
        EXPECT_EQ(session.process->pinned(), 2);
    });
}

TEST(mlx5_page_sizes, kernel_queue_tells_firmware_the_size_of_its_pages) {
    for_each_page_size([](const Session& session, u64 page) {
        const auto cq = MUST(Cq::create(session.fw(), {.cqe = 255}));
        const Reader<LAYOUT(create_cq_in)> command{session.process->mdev.last_command};
        EXPECT_EQ(u64{4096} << command.get(IFC(create_cq_in, cq_context.log_page_size)), page);
    });
}

TEST(mlx5_page_sizes, blocks_of_device_memory_start_at_pages_of_the_host) {
    for_each_page_size([](const Session& session, u64 page) {
        const auto alloc = [&](u64 length) {
            return Dm::create(session.fw(), session.adapter->dm_pool(), MLX5_IB_UAPI_DM_TYPE_MEMIC,
                              length, 0);
        };
        const auto first = MUST(alloc(page + 1)), second = MUST(alloc(1));
        EXPECT_EQ(second->bar_offset(), memic_start + 2 * page);
    });
}

// The event counts in 4 KiB, whatever the host does.
TEST(mlx5_page_sizes, fault_maps_the_pages_of_the_host_that_it_touches) {
    for_each_page_size([](const Session& session, u64 page) {
        Paging& paging = session.adapter->paging();
        const auto mkey =
            MUST(paging.reg_mr(session.mkey_params(), session.process->asks(),
                               {base + 100, 6 * page, base + 100}, IB_ACCESS_ON_DEMAND));
        paging.handle(
            {.va = base + 3 * page - 4096, .mkey = mkey->key(), .pages = 2, .is_last = true});
        const auto* mtts = static_cast<const Be64*>(session.process->mdev.last_descs);
        for (u64 index = 0; index < 7; ++index)
            EXPECT_EQ(u64{mtts[index]}, index == 2 || index == 3 ? (base + index * page) | 1 : 0);
    });
}
