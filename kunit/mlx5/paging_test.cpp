// SPDX-License-Identifier: GPL-2.0
#include "session.hpp"

using namespace planar;
using namespace planar::mlx5;
using planar::test::Session;

namespace {

constexpr u64 page = 4096, base = 0x7f0000000000, gib = 1 << 30;
constexpr u32 on_demand = IB_ACCESS_ON_DEMAND, writable = on_demand | IB_ACCESS_LOCAL_WRITE;
constexpr pmlx_range sixteen_pages{base, 16 * page, base}, everything{.length = ~u64{0}};

Result<Box<mlx5_core_dev>> paging_mdev() {
    auto mdev = TRY(make_box<mlx5_core_dev>());
    mdev->set_cap(CAP_GEN(pg), 1);
    mdev->set_cap(CAP_ODP(mem_page_fault), 1);
    mdev->set_cap(CAP_GEN(fixed_buffer_size), 1);
    mdev->set_cap(CAP_GEN(null_mkey), 1);
    mdev->set_cap(CAP_GEN(umr_extended_translation_offset), 1);
    return mdev;
}

Result<Box<Mkey>> reg_mr(const Session& session, pmlx_range range, u32 access = writable) {
    return session.adapter->paging().reg_mr(session.mkey_params(), session.process->asks(), range,
                                            access);
}

Result<> prefetch(const Session& session, ib_sge sge,
                  u32 advice = IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_WRITE) {
    return session.adapter->paging().advise(*session.pd,
                                            {advice, IB_UVERBS_ADVISE_MR_FLAG_FLUSH, &sge, 1});
}

// Returns whether the adapter was told to go on.
bool resolves(const Session& session, pmlx_page_fault fault) {
    fault.token = 0x123400005678;
    fault.is_last = true;
    session.adapter->paging().handle(fault);
    const auto info = Reader<LAYOUT(page_fault_resume_in)>{session.process->mdev.last_command}.at(
        IFC(page_fault_resume_in, page_fault_info.mem_page_fault_info));
    EXPECT_EQ(info.get(IFC(mem_page_fault_info, fault_token_47_32)), 0x1234);
    EXPECT_EQ(info.get(IFC(mem_page_fault_info, fault_token_31_0)), 0x5678);
    return !info.get(IFC(mem_page_fault_info, error));
}

// An entry of the list that the last WQE loaded.
u64 loaded(const mlx5_core_dev& mdev, u32 index) {
    return static_cast<const Be64*>(mdev.last_descs)[index];
}

} // namespace

TEST(mlx5_paging, every_failure_of_paging_unwinds_and_keeps_its_cause) {
    fail_each_step(35, paging_mdev, [](mlx5_core_dev& mdev) -> Result<> {
        const auto session = TRY(Session::open(mdev));
        for (const pmlx_range range : {sixteen_pages, everything}) {
            const auto mkey = TRY(reg_mr(*session, range));
            TRY(prefetch(*session, {base, page, mkey->key()}));
        }
        mdev.spare_the_remaining_steps();
        return {};
    });
}

TEST(mlx5_paging, fault_takes_the_suggested_pages_that_the_region_and_the_process_have) {
    const auto mdev = MUST(paging_mdev());
    const auto session = MUST(Session::open(*mdev));
    const auto mkey = MUST(reg_mr(*session, sixteen_pages));
    const auto fault_at = [&](u64 index) {
        return resolves(*session, {.va = base + index * page,
                                   .mkey = mkey->key(),
                                   .pages = 1,
                                   .pages_before = 2,
                                   .pages_after = 2});
    };
    EXPECT(fault_at(0));
    EXPECT(loaded(*mdev, 0) == (base | 3) && loaded(*mdev, 2) && !loaded(*mdev, 3));
    session->process->brk = base + 7 * page;
    EXPECT(fault_at(6));
    EXPECT(!loaded(*mdev, 5) && loaded(*mdev, 6) == ((base + 6 * page) | 3));
    EXPECT(!fault_at(7));
    EXPECT(!fault_at(100));
}

TEST(mlx5_paging, region_that_is_not_writable_asks_only_to_read) {
    const auto mdev = MUST(paging_mdev());
    const auto session = MUST(Session::open(*mdev));
    const auto mkey = MUST(reg_mr(*session, sixteen_pages, on_demand));
    EXPECT(resolves(*session, {.va = base, .mkey = mkey->key(), .pages = 1}));
    EXPECT_EQ(loaded(*mdev, 0), base | 1);
    EXPECT_ERROR(prefetch(*session, {base, 1, mkey->key()}), Error::not_permitted);
}

TEST(mlx5_paging, invalidation_clears_its_pages_and_keeps_their_neighbours) {
    test::Random random{17};
    const auto mdev = MUST(paging_mdev());
    const auto session = MUST(Session::open(*mdev));
    const auto mkey = MUST(reg_mr(*session, sixteen_pages));
    for (int round = 0; round < 50; ++round) {
        MUST(prefetch(*session, {base, 16 * page, mkey->key()}));
        const u32 first = random.below(8), count = 1 + random.below(8 - first);
        session->process->invalidate(first, count);
        for (u32 index = 0; index < 8; ++index)
            REQUIRE(loaded(*mdev, index) ==
                    (index - first < count ? 0 : (base + index * page) | 3));
        const u32 doorbells = mdev->doorbells;
        session->process->invalidate(first, count);
        REQUIRE(mdev->doorbells == doorbells);
    }
}

TEST(mlx5_paging, prefetch_without_faults_adds_the_present_pages_to_those_that_are_mapped) {
    test::Random random{18};
    const auto mdev = MUST(paging_mdev());
    const auto session = MUST(Session::open(*mdev));
    const auto mkey = MUST(reg_mr(*session, sixteen_pages));
    for (int round = 0; round < 50; ++round) {
        const u32 mapped = random.below(256), present = random.below(256);
        session->process->invalidate(0, 8);
        for (u32 index = 0; index < 8; ++index)
            if (mapped >> index & 1)
                MUST(prefetch(*session, {base + index * page, page, mkey->key()}));
        session->process->present_pages = present;
        MUST(prefetch(*session, {base, 8 * page, mkey->key()},
                      IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT));
        for (u32 index = 0; index < 8; ++index) {
            const u64 rights = mapped >> index & 1 ? 3 : present >> index & 1;
            REQUIRE(loaded(*mdev, index) == (rights ? (base + index * page) | rights : 0));
        }
    }
}

TEST(mlx5_paging, mkey_that_cannot_drop_its_pages_is_destroyed_before_they_go) {
    const auto mdev = MUST(paging_mdev());
    const auto session = MUST(Session::open(*mdev));
    const auto mkey = MUST(reg_mr(*session, sixteen_pages));
    MUST(prefetch(*session, {base, page, mkey->key()}));
    mdev->completer.opcode = 13;
    session->process->invalidate(0, 1);
    EXPECT_EQ(mdev->last_word(0) >> 16, MLX5_CMD_OP_DESTROY_MKEY);
    EXPECT_ERROR(prefetch(*session, {base, page, mkey->key()}), Error::bad_address);
}

TEST(mlx5_paging, advice_is_checked) {
    const auto mdev = MUST(paging_mdev());
    const auto session = MUST(Session::open(*mdev));
    const auto paged = MUST(reg_mr(*session, sixteen_pages));
    const auto pinned = MUST(session->reg_mr(test::small));
    EXPECT_ERROR(prefetch(*session, {base, 1, paged->key()}, 3), Error::unsupported);
    EXPECT_ERROR(prefetch(*session, {0, 1, pinned->key()}), Error::not_found);
    EXPECT_ERROR(prefetch(*session, {base, 1, paged->key() ^ 1}), Error::not_found);
    EXPECT_ERROR(prefetch(*session, {base + 16 * page - 1, 2, paged->key()}), Error::bad_address);
    EXPECT_ERROR(prefetch(*session, {~u64{0}, 2, paged->key()}), Error::bad_address);
    const auto other = MUST(Pd::create(session->fw()));
    const ib_sge sge{base, 1, paged->key()};
    EXPECT_ERROR(session->adapter->paging().advise(*other, {.sg_list = &sge, .num_sge = 1}),
                 Error::not_permitted);
}

TEST(mlx5_paging, implicit_region_keeps_a_child_only_for_each_gib_with_pages) {
    const auto mdev = MUST(paging_mdev());
    const auto session = MUST(Session::open(*mdev));
    const auto mkey = MUST(reg_mr(*session, everything));
    for (const u64 va : {base, base + page, base + gib})
        EXPECT(resolves(*session, {.va = va, .mkey = mkey->key(), .pages = 1}));
    EXPECT_EQ(session->process->odp_umems, 3); // with the root
    session->process->invalidate(0, 1);
    EXPECT(resolves(*session, {.va = base + 2 * gib, .mkey = mkey->key(), .pages = 1}));
    EXPECT_EQ(session->process->odp_umems, 3);
    EXPECT(!resolves(*session, {.va = u64{1} << 48, .mkey = mkey->key(), .pages = 1}));
}

TEST(mlx5_paging, older_scheme_of_faults_is_not_offered) {
    const auto mdev = MUST(paging_mdev());
    mdev->set_cap(CAP_ODP(mem_page_fault), 0);
    const auto session = MUST(Session::open(*mdev));
    EXPECT_EQ(Paging::caps(session->fw()).general_caps, 0);
    EXPECT_ERROR(reg_mr(*session, sixteen_pages), Error::unsupported);
}
