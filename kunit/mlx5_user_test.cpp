// SPDX-License-Identifier: GPL-2.0
#include "session.hpp"

using namespace planar;
using namespace planar::test;

TEST(mlx5_user, every_failure_of_a_process_unwinds_and_keeps_its_cause) {
    for (int step = 0;; ++step) {
        const auto function = MUST(make_box<mlx5_core_dev>());
        auto session = MUST(Session::open(*function));
        function->steps_to_failure = step;
        const Result<> outcome = session->use_everything();
        const bool failed = std::exchange(function->steps_to_failure, -1) < 0;
        if (failed)
            EXPECT_ERROR(outcome, mlx5_core_dev::injected);
        EXPECT(session->use_everything());
        EXPECT_EQ(session->process->pinned(), 0);
        session = {};
        REQUIRE(function->live_objects == 0 && function->live_memory == 0);
        if (!failed) {
            EXPECT(outcome && step > 40);
            return;
        }
    }
}

TEST(mlx5_user, page_outlives_its_mapping_while_a_queue_names_it) {
    const auto function = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*function));
    const int before = function->live_objects;
    auto cq = MUST(session->make_cq());
    session->drop_page();
    EXPECT_EQ(function->live_objects, before + 1);
    EXPECT_ERROR(session->make_cq(), Error::invalid);
    cq = {};
    EXPECT_EQ(function->live_objects, before - 1);
}

TEST(mlx5_user, mapping_is_one_shared_page_and_the_clock_is_not_written) {
    const auto function = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*function));
    const auto map = [&](pmlx_mapping_wish wish) { return session->context->mapping_for(wish); };
    constexpr u64 doorbells = PMLX_FIRST_PAGE_OFFSET, clock = PMLX_IB_MMAP_CORE_CLOCK << 8;
    EXPECT_EQ(MUST(map({doorbells, 1, true, false})).kind, PMLX_MAP_DOORBELLS);
    EXPECT_ERROR(map({doorbells, 2, true, false}), Error::invalid);
    EXPECT_ERROR(map({doorbells, 1, false, false}), Error::invalid);
    EXPECT_EQ(MUST(map({clock, 1, true, true})).kind, PMLX_MAP_CLOCK);
    EXPECT_ERROR(map({clock, 1, true, false}), Error::not_permitted);
    EXPECT_ERROR(map({clock + 1, 1, true, true}), Error::invalid);
}

TEST(mlx5_user, queue_pair_of_a_process_has_no_privilege) {
    const auto function = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*function));
    const auto cq = MUST(session->make_cq());
    const auto qp = MUST(session->make_qp(PLANAR_QPT_RC, *cq));
    const auto context =
        Reader<LAYOUT(create_qp_in)>{function->last_command}.at(IFC(create_qp_in, qpc));
    EXPECT(context.get(IFC(qpc, uar_page)) == session->page.index && !context.get(IFC(qpc, rlky)) &&
           !context.get(IFC(qpc, fre)));
}

TEST(mlx5_user, region_that_firmware_keeps_stays_pinned) {
    const auto function = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*function));
    function->refused_opcode = MLX5_CMD_OP_DESTROY_MKEY;
    MUST(session->make_region(small));
    EXPECT_EQ(session->process->pinned(), 1);
}

TEST(mlx5_user, change_of_rights_keeps_the_pages_that_were_pinned) {
    const auto function = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*function));
    const auto key = MUST(session->make_region(small));
    const auto change_to = [&](u32 access) {
        return session->adapter->keys().reregister(
            session->owner(), session->process->asks(), *key,
            {.flags = PMLX_MR_REREG_ACCESS, .access = access});
    };
    EXPECT(!MUST(change_to(PMLX_ACCESS_REMOTE_READ)));
    EXPECT_ERROR(change_to(PMLX_ACCESS_LOCAL_WRITE), Error::no_access);
    EXPECT_EQ(key->access(), PMLX_ACCESS_REMOTE_READ);
    const pmlx_pinned* pages = &key->memory();
    const auto successor = MUST(change_to(PMLX_ACCESS_RELAXED_ORDERING));
    REQUIRE(successor);
    EXPECT(&successor->memory() == pages && !key->has_memory());
    EXPECT_EQ(session->adapter->keys().registered_pages(), 1);
}

TEST(mlx5_user, registered_pages_are_counted) {
    const auto function = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*function));
    KeyLoader& keys = session->adapter->keys();
    auto first = MUST(session->make_region(large));
    session->process->context = nullptr; // so that this one is destroyed, and not kept
    auto second = MUST(session->make_region(small));
    EXPECT_EQ(keys.registered_pages(), 601);
    session->free_region(std::move(first));
    EXPECT_EQ(keys.registered_pages(), 1);
    session->free_region(std::move(second));
    EXPECT_EQ(keys.registered_pages(), 0);
}

TEST(mlx5_user, queues_of_one_process_share_the_page_of_their_doorbell_records) {
    const auto function = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*function));
    auto first = MUST(session->make_cq()), second = MUST(session->make_cq());
    EXPECT_EQ(session->process->pinned(), 2 + 1);
    ++function->caller;
    const auto of_a_child = MUST(session->make_cq());
    EXPECT_EQ(session->process->pinned(), 3 + 2);
    first = {};
    EXPECT_EQ(session->process->pinned(), 2 + 2);
    second = {};
    EXPECT_EQ(session->process->pinned(), 1 + 1);
}

TEST(mlx5_user, update_that_fails_costs_the_qp_and_the_next_one_works) {
    const auto function = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*function));
    MUST(session->make_region(small));
    function->completer.opcode = 13;
    EXPECT_ERROR(session->make_region(large), Error::io);
    EXPECT_EQ(session->process->pinned(), 0);
    EXPECT(session->make_region(large));
}

TEST(mlx5_user, freed_key_serves_a_like_region_under_a_new_value) {
    const auto function = MUST(make_box<mlx5_core_dev>());
    auto session = MUST(Session::open(*function));
    auto key = MUST(session->make_region(small));
    const u32 value = key->value();
    session->free_region(std::move(key));
    EXPECT_EQ(session->process->pinned(), 0);
    EXPECT(MUST(session->make_region({.size = 9 << 12}))->value() >> 8 != value >> 8);
    EXPECT(MUST(session->make_region(small, PMLX_ACCESS_RELAXED_ORDERING))->value() >> 8 !=
           value >> 8);
    function->refused_opcode = MLX5_CMD_OP_CREATE_MKEY;
    key = MUST(session->make_region({.size = 8 << 12}, PMLX_ACCESS_LOCAL_WRITE));
    EXPECT(key->value() >> 8 == value >> 8 && key->value() != value);
    session->free_region(std::move(key));
    session = {};
    EXPECT_EQ(function->live_objects, 0);
}

TEST(mlx5_user, process_keeps_few_keys) {
    const auto function = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*function));
    MUST(session->make_region(small));
    const int before = function->live_objects;
    for (u64 blocks = 1; blocks <= SpareKeys::capacity + 2; ++blocks) // each outgrows the last
        session->free_region(MUST(session->make_region({.size = blocks * 8 << 12})));
    EXPECT_EQ(function->live_objects, before + static_cast<int>(SpareKeys::capacity));
}

TEST(mlx5_user, region_that_can_be_neither_revoked_nor_destroyed_stays_pinned) {
    const auto function = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*function));
    auto first = MUST(session->make_region(small)), second = MUST(session->make_region(small));
    function->completer.opcode = 13;
    session->free_region(std::move(first));
    EXPECT_EQ(session->process->pinned(), 1);
    function->refused_opcode = MLX5_CMD_OP_DESTROY_MKEY;
    session->free_region(std::move(second));
    EXPECT_EQ(session->process->pinned(), 1);
}

TEST(mlx5_user, region_without_a_context_leaves_no_key) {
    const auto function = MUST(make_box<mlx5_core_dev>());
    const auto session = MUST(Session::open(*function));
    session->process->context = nullptr;
    auto key = MUST(session->make_region(small));
    const int before = function->live_objects;
    session->free_region(std::move(key));
    EXPECT_EQ(function->live_objects, before - 1);
}
