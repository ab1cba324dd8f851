// SPDX-License-Identifier: GPL-2.0
#include "session.hpp"

using namespace planar;
using namespace planar::test;

TEST(mlx5_user, every_failure_of_a_process_unwinds_and_keeps_its_cause) {
    for (int step = 0;; ++step) {
        const auto mdev = MUST(make_box<mlx5_core_dev>());
        auto session = MUST(Session::open(*mdev));
        mdev->steps_to_failure = step;
        const Result<> outcome = session->use_everything();
        const bool failed = std::exchange(mdev->steps_to_failure, -1) < 0;
        if (failed)
            EXPECT_ERROR(outcome, mlx5_core_dev::injected);
        EXPECT(session->use_everything());
        EXPECT_EQ(session->process->pinned(), 0);
        session = {};
        REQUIRE(mdev->live_objects == 0 && mdev->live_memory == 0);
        if (!failed) {
            EXPECT(outcome && step > 40);
            return;
        }
    }
}

TEST(mlx5_user, page_outlives_its_mapping_while_a_queue_names_it) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*mdev));
    const int before = mdev->live_objects;
    auto cq = MUST(session->make_cq());
    session->free_uar();
    EXPECT_EQ(mdev->live_objects, before + 1);
    EXPECT_ERROR(session->make_cq(), Error::invalid);
    cq = {};
    EXPECT_EQ(mdev->live_objects, before - 1);
}

TEST(mlx5_user, uar_is_of_a_known_type_that_the_host_can_map) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*mdev));
    // This host has no write combining.
    EXPECT_ERROR(session->ucontext->alloc_uar(MLX5_IB_UAPI_UAR_ALLOC_TYPE_BF), Error::unsupported);
    EXPECT_ERROR(session->ucontext->alloc_uar(2), Error::unsupported);
}

TEST(mlx5_user, user_index_lies_below_the_one_that_means_none) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*mdev));
    EXPECT_EQ(MUST(session->ucontext->user_index(default_uidx - 1)), default_uidx - 1);
    EXPECT_ERROR(session->ucontext->user_index(default_uidx), Error::invalid);
}

TEST(mlx5_user, mapping_is_one_shared_page_and_the_clock_is_not_written) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*mdev));
    const auto map = [&](pmlx_mmap_request request) {
        return session->ucontext->mmap_target(request);
    };
    constexpr u64 doorbells = PMLX_FIRST_UAR_PGOFF, clock = MLX5_IB_MMAP_CORE_CLOCK << 8;
    EXPECT_EQ(MUST(map({doorbells, 1, true, false})).kind, PMLX_MMAP_ENTRY);
    EXPECT_ERROR(map({doorbells, 2, true, false}), Error::invalid);
    EXPECT_ERROR(map({doorbells, 1, false, false}), Error::invalid);
    EXPECT_EQ(MUST(map({clock, 1, true, true})).kind, PMLX_MMAP_CORE_CLOCK);
    EXPECT_ERROR(map({clock, 1, true, false}), Error::not_permitted);
    EXPECT_ERROR(map({clock + 1, 1, true, true}), Error::invalid);
}

TEST(mlx5_user, queue_pair_of_a_process_has_no_privilege) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*mdev));
    const auto cq = MUST(session->make_cq());
    const auto qp = MUST(session->make_qp(IB_QPT_RC, *cq));
    const auto context =
        Reader<LAYOUT(create_qp_in)>{mdev->last_command}.at(IFC(create_qp_in, qpc));
    EXPECT(context.get(IFC(qpc, uar_page)) == session->uar.index && !context.get(IFC(qpc, rlky)) &&
           !context.get(IFC(qpc, fre)));
}

TEST(mlx5_user, region_that_firmware_keeps_stays_pinned) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*mdev));
    mdev->refused_opcode = MLX5_CMD_OP_DESTROY_MKEY;
    MUST(session->reg_mr(small));
    EXPECT_EQ(session->process->pinned(), 1);
}

TEST(mlx5_user, change_of_rights_keeps_the_pages_that_were_pinned) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*mdev));
    const auto key = MUST(session->reg_mr(small));
    const auto change_to = [&](u32 access) {
        return session->adapter->registrar().rereg_user_mr(
            session->mkey_params(), session->process->asks(), *key,
            {.flags = IB_MR_REREG_ACCESS, .access = access});
    };
    EXPECT(!MUST(change_to(IB_ACCESS_REMOTE_READ)));
    EXPECT_ERROR(change_to(IB_ACCESS_LOCAL_WRITE), Error::no_access);
    EXPECT_EQ(key->access(), IB_ACCESS_REMOTE_READ);
    const pmlx_umem* pages = &key->umem();
    const auto successor = MUST(change_to(IB_ACCESS_RELAXED_ORDERING));
    REQUIRE(successor);
    EXPECT(&successor->umem() == pages && !key->has_umem());
    EXPECT_EQ(session->adapter->registrar().reg_pages(), 1);
}

TEST(mlx5_user, registered_pages_are_counted) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*mdev));
    Registrar& registrar = session->adapter->registrar();
    auto first = MUST(session->reg_mr(large));
    session->process->ucontext = nullptr; // so that this one is destroyed, and not kept
    auto second = MUST(session->reg_mr(small));
    EXPECT_EQ(registrar.reg_pages(), 601);
    session->dereg_mr(std::move(first));
    EXPECT_EQ(registrar.reg_pages(), 1);
    session->dereg_mr(std::move(second));
    EXPECT_EQ(registrar.reg_pages(), 0);
}

TEST(mlx5_user, queues_of_one_process_share_the_page_of_their_doorbell_records) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*mdev));
    auto first = MUST(session->make_cq()), second = MUST(session->make_cq());
    EXPECT_EQ(session->process->pinned(), 2 + 1);
    ++mdev->caller;
    const auto of_a_child = MUST(session->make_cq());
    EXPECT_EQ(session->process->pinned(), 3 + 2);
    first = {};
    EXPECT_EQ(session->process->pinned(), 2 + 2);
    second = {};
    EXPECT_EQ(session->process->pinned(), 1 + 1);
}

TEST(mlx5_user, update_that_fails_costs_the_qp_and_the_next_one_works) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*mdev));
    MUST(session->reg_mr(small));
    mdev->completer.opcode = 13;
    EXPECT_ERROR(session->reg_mr(large), Error::io);
    EXPECT_EQ(session->process->pinned(), 0);
    EXPECT(session->reg_mr(large));
}

TEST(mlx5_user, freed_key_serves_a_like_region_under_a_new_value) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    auto session = MUST(Session::open(*mdev));
    auto key = MUST(session->reg_mr(small));
    const u32 value = key->key();
    session->dereg_mr(std::move(key));
    EXPECT_EQ(session->process->pinned(), 0);
    EXPECT(MUST(session->reg_mr({.length = 9 << 12}))->key() >> 8 != value >> 8);
    EXPECT(MUST(session->reg_mr(small, IB_ACCESS_RELAXED_ORDERING))->key() >> 8 != value >> 8);
    mdev->refused_opcode = MLX5_CMD_OP_CREATE_MKEY;
    key = MUST(session->reg_mr({.length = 8 << 12}, IB_ACCESS_LOCAL_WRITE));
    EXPECT(key->key() >> 8 == value >> 8 && key->key() != value);
    session->dereg_mr(std::move(key));
    session = {};
    EXPECT_EQ(mdev->live_objects, 0);
}

// Firmware may count an mkey in the PD that it was made in, and then refuse DEALLOC_PD.
TEST(mlx5_user, key_that_may_be_cached_is_never_made_in_a_pd_of_the_process) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*mdev));
    for (const pmlx_range& range : {small, large}) {
        const auto key = MUST(session->reg_mr(range, IB_ACCESS_REMOTE_READ));
        const auto mkc = Reader<LAYOUT(create_mkey_in)>{mdev->last_command}.at(
            IFC(create_mkey_in, memory_key_mkey_entry));
        EXPECT(key->cache && mkc.get(IFC(mkc, free)) && !mkc.get(IFC(mkc, rr)));
        EXPECT(mkc.get(IFC(mkc, pd)) != session->pd->number());
    }
}

TEST(mlx5_user, reused_key_keeps_its_old_value_until_its_last_list) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*mdev));
    constexpr pmlx_range of_two_lists{.length = u64{UmrQueue::lane_list_size / mtt_size + 1} << 12};
    auto key = MUST(session->reg_mr(of_two_lists));
    const u32 old = key->key();
    session->dereg_mr(std::move(key));
    key = MUST(session->reg_mr(of_two_lists));
    EXPECT_EQ(mdev->earlier_imm, old);
    EXPECT(mdev->last_imm == key->key() && mdev->last_imm == old + 1);
}

TEST(mlx5_user, region_that_umr_cannot_load_is_populated_and_never_cached) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*mdev));
    const auto key = MUST(session->reg_mr({.length = 1 << 28, .iova = 1 << 30}));
    const Reader<LAYOUT(create_mkey_in)> command{mdev->last_command};
    EXPECT_EQ(command.get(IFC(create_mkey_in, memory_key_mkey_entry.start_addr)), 1 << 30);
    EXPECT_EQ(command.get(IFC(create_mkey_in, memory_key_mkey_entry.len)), 1 << 28);
    EXPECT_EQ(command.get(IFC(create_mkey_in, translations_octword_actual_size)), 1 << 15);
    EXPECT_EQ(command.get(IFC(create_mkey_in, memory_key_mkey_entry.pd)), session->pd->number());
    EXPECT(!key->cache && mdev->doorbells == 0);
}

TEST(mlx5_user, populated_region_has_only_the_rights_that_were_asked_for) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*mdev));
    for (const u32 remote :
         {IB_ACCESS_REMOTE_READ, IB_ACCESS_REMOTE_WRITE, IB_ACCESS_REMOTE_ATOMIC}) {
        const u32 local = remote == IB_ACCESS_REMOTE_READ ? 0 : IB_ACCESS_LOCAL_WRITE;
        const auto key = MUST(session->reg_mr({.length = 1 << 28}, local | remote));
        const auto mkc = Reader<LAYOUT(create_mkey_in)>{mdev->last_command}.at(
            IFC(create_mkey_in, memory_key_mkey_entry));
        EXPECT_EQ(mkc.get(IFC(mkc, lw)), local != 0);
        EXPECT_EQ(mkc.get(IFC(mkc, rr)), remote == IB_ACCESS_REMOTE_READ);
        EXPECT_EQ(mkc.get(IFC(mkc, rw)), remote == IB_ACCESS_REMOTE_WRITE);
        EXPECT_EQ(mkc.get(IFC(mkc, a)), remote == IB_ACCESS_REMOTE_ATOMIC);
    }
}

TEST(mlx5_user, process_keeps_few_keys) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*mdev));
    MUST(session->reg_mr(small));
    const int before = mdev->live_objects;
    for (u64 blocks = 1; blocks <= MkeyCache::capacity + 2; ++blocks) // each outgrows the last
        session->dereg_mr(MUST(session->reg_mr({.length = blocks * 8 << 12})));
    EXPECT_EQ(mdev->live_objects, before + static_cast<int>(MkeyCache::capacity));
}

TEST(mlx5_user, region_that_can_be_neither_revoked_nor_destroyed_stays_pinned) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*mdev));
    auto first = MUST(session->reg_mr(small)), second = MUST(session->reg_mr(small));
    mdev->completer.opcode = 13;
    session->dereg_mr(std::move(first));
    EXPECT_EQ(session->process->pinned(), 1);
    mdev->refused_opcode = MLX5_CMD_OP_DESTROY_MKEY;
    session->dereg_mr(std::move(second));
    EXPECT_EQ(session->process->pinned(), 1);
}

TEST(mlx5_user, region_without_a_context_leaves_no_key) {
    const auto mdev = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*mdev));
    session->process->ucontext = nullptr;
    auto key = MUST(session->reg_mr(small));
    const int before = mdev->live_objects;
    session->dereg_mr(std::move(key));
    EXPECT_EQ(mdev->live_objects, before - 1);
}
