// SPDX-License-Identifier: GPL-2.0
// Listing a region's pages, and several threads on the UMR QP.
#include "../../hw/mlx5/fw/dma_blocks.hpp"
#include "session.hpp"

#include <planar/work.hpp>

using namespace planar;
using namespace planar::test;

namespace {

constexpr u8 req_err = 13;

// A thread that revokes one region, and a CQ that completes nothing by itself.
struct Revoker : Pinned {
    // It returns once the thread has its WQE in flight, and has armed the CQ to sleep.
    static Result<Box<Revoker>> start(const Session& session, Box<Mkey> mkey) {
        mlx5_core_dev& mdev = session.process->mdev;
        auto revoker = TRY(make_box<Revoker>(session, std::move(mkey)));
        mdev.completer.is_paused = true;
        const u32 arms = mdev.arms;
        revoker->thread.queue();
        if (!reaches(mdev.arms, arms + 1))
            return Error::timed_out;
        revoker->wqebb = mdev.rung[(mdev.doorbells - 1) % std::size(mdev.rung)].wqebb;
        return revoker;
    }
    Revoker(const Session& of, Box<Mkey> region) : session{of}, mkey{std::move(region)} {}

    void run() {
        result = session.adapter->registrar().umr().revoke(*mkey);
        __atomic_store_n(&finished, 1, __ATOMIC_RELEASE);
    }
    Result<> complete(u8 opcode) {
        auto& completer = session.process->mdev.completer;
        completer.opcode = opcode;
        completer.complete(wqebb);
        pmlx_umr_cq_event(completer.owner, completer.cq);
        return reaches(finished, 1) ? result : Error::timed_out;
    }

    const Session& session;
    Box<Mkey> mkey;
    u16 wqebb = 0;
    Result<> result;
    u32 finished = 0;
    Work<Revoker, &Revoker::run> thread{*this};
};

} // namespace

// A run of blocks starts and ends on a block, but for the region's two ends. Any run may be split
// into entries at any page, as an IOMMU or a limit on their size does it.
TEST(mlx5_umr, blocks_are_those_of_the_scatter_list_however_it_is_split) {
    constexpr u64 page = 4096, max_blocks = 24;
    const auto entries = MUST(Array<scatterlist>::create(max_blocks * 8));
    const auto expected = MUST(Array<u64>::create(max_blocks));
    const auto listed = MUST(Array<Be64>::create(max_blocks));
    Random random{20};
    for (int round = 0; round < 300; ++round) {
        const u32 shift = random.below(4), pages_of_block = 1U << shift;
        const u32 blocks = 1 + random.below(max_blocks), skipped = random.below(pages_of_block);
        const u32 end =
            at_least(blocks * pages_of_block - random.below(pages_of_block), skipped + 1);
        size_t count = 0;
        for (u32 index = 0; index < blocks; ++index)
            expected[index] = index && random.below(2) ? expected[index - 1] + (page << shift)
                                                       : u64{1 + random.below(999)} * page << shift;
        for (u32 index = skipped; index < end; ++index) {
            const u64 dma = expected[index >> shift] + index % pages_of_block * page;
            scatterlist* last = count ? &entries[count - 1] : nullptr;
            if (last && last->dma + last->length == dma && random.below(3)) {
                last->length += page;
                continue;
            }
            entries[count] = {dma, page};
            if (last)
                last->next = &entries[count];
            ++count;
        }
        DmaBlocks iterator{
            {.first_block = expected[0], .sg = &entries[0], .page_shift = 12 + shift}};
        const u32 first_part = random.below(blocks + 1);
        iterator.fill(listed.span().first(first_part), 3);
        iterator.fill(listed.span().subspan(first_part, blocks - first_part), 3);
        for (u32 index = 0; index < blocks; ++index)
            REQUIRE(listed[index] == (expected[index] | 3));
    }
}

TEST(mlx5_umr, region_takes_one_doorbell_for_each_full_list) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*mdev));
    constexpr u64 pages = 3 * UmrQueue::lane_list_size / mtt_size + 1;
    MUST(session->reg_mr({.length = pages << 12}));
    EXPECT(mdev->doorbells == 4 && mdev->arms == 0);
    const auto* mtts = static_cast<const Be64*>(mdev->last_descs);
    EXPECT(mtts[0] == (pages << 12 | MLX5_MTT_PERM_RW) && mtts[1] == 0 && mtts[7] == 0);
}

TEST(mlx5_umr, large_region_takes_one_list_if_there_is_memory_for_it_and_gives_that_back) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*mdev));
    MUST(session->reg_mr(small));
    const int live = mdev->live_memory;
    mdev->doorbells = 0;
    mdev->has_memory_to_spare = true;
    MUST(session->reg_mr({.length = 50'000 << 12}));
    EXPECT(mdev->doorbells == 1 && mdev->live_memory == live);
}

TEST(mlx5_umr, qp_that_cannot_be_made_leaves_no_pd_of_that_device) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*mdev));
    const int live = mdev->live_objects;
    mdev->refused_opcode = MLX5_CMD_OP_CREATE_QP;
    EXPECT_ERROR(session->reg_mr(small), Error::io);
    EXPECT_EQ(mdev->live_objects, live);
}

TEST(mlx5_umr, threads_have_wqes_in_flight_together_and_each_is_woken_for_its_own) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*mdev));
    auto one = MUST(session->reg_mr(small)), other = MUST(session->reg_mr(small));
    const auto first = MUST(Revoker::start(*session, std::move(one)));
    const auto second = MUST(Revoker::start(*session, std::move(other)));
    const u32 arms = mdev->arms;
    EXPECT(first->complete(MLX5_CQE_REQ));
    EXPECT(!second->finished && mdev->arms == arms + 1);
    EXPECT(second->complete(MLX5_CQE_REQ));
    EXPECT_EQ(mdev->arms, arms + 1);
}

TEST(mlx5_umr, failure_ends_every_wqe_in_flight_and_the_next_region_gets_a_new_qp) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*mdev));
    auto one = MUST(session->reg_mr(small)), other = MUST(session->reg_mr(small));
    const u32 qpn = mdev->completer.qp_number;
    const auto first = MUST(Revoker::start(*session, std::move(one)));
    const auto second = MUST(Revoker::start(*session, std::move(other)));
    EXPECT_ERROR(first->complete(req_err), Error::io);
    EXPECT_EQ(mdev->last_word(0) >> 16, MLX5_CMD_OP_2ERR_QP);
    EXPECT_ERROR(second->complete(req_err), Error::io);
    EXPECT(session->reg_mr(small) && mdev->completer.qp_number != qpn);
}

TEST(mlx5_umr, thread_that_sleeps_hears_of_dead_firmware) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*mdev));
    const auto revoker = MUST(Revoker::start(*session, MUST(session->reg_mr(small))));
    session->adapter->sys_error_event();
    EXPECT_EQ(mdev->wakes, 1);
    pmlx_umr_cq_event(mdev->completer.owner, mdev->completer.cq);
    REQUIRE(reaches(revoker->finished, 1));
    EXPECT_ERROR(revoker->result, Error::io);
}
