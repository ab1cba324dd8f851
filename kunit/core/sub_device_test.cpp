// SPDX-License-Identifier: GPL-2.0
#include "../fakes/fake_provider.hpp"

using namespace planar;
using namespace planar::test;

TEST(core_sub_device, has_one_port_for_each_plane) {
    for (const u8 planes : {2, 4, 9}) {
        PortFacts facts = four_planes;
        facts.planes = planes;
        const auto adapter = MUST(plug(facts));
        REQUIRE(test_add_smi(parent, smi) == 0);
        const test_device device = test_query_device(smi);
        EXPECT(device.is_smi && device.is_named_by_user && !device.has_hw_stats);
        EXPECT(test_query_device(parent).has_hw_stats);
        EXPECT_EQ(device.ports, planes);
        EXPECT_EQ(test_query_port(smi, 2).speed, 1U << 2);
        EXPECT_EQ(test_query_port(parent, 1).speed, 1U << 0);
    }
}

TEST(core_sub_device, delete_returns_everything_and_frees_the_place) {
    const auto adapter = MUST(plug(four_planes));
    const int before = adapter->live_objects;
    for (int round = 0; round < 2; ++round) {
        REQUIRE(test_add_smi(parent, smi) == 0);
        EXPECT(adapter->live_objects > before);
        EXPECT_EQ(test_delete(smi), 0);
        EXPECT(!test_query_device(smi).exists);
        EXPECT_EQ(adapter->live_objects, before);
    }
}

TEST(core_sub_device, goes_with_its_parent) {
    auto adapter = MUST(plug_with_smi());
    adapter.registration = {};
    EXPECT(!test_query_device(smi).exists && !test_query_device(parent).exists);
    EXPECT_EQ(adapter->live_objects, 0);
}

TEST(core_sub_device, second_add_is_refused) {
    const auto adapter = MUST(plug_with_smi());
    EXPECT_EQ(test_add_smi(parent, "another"), -PLANAR_EEXIST);
    EXPECT(!test_query_device("another").exists);
}

TEST(core_sub_device, only_one_of_two_racing_adds_wins) {
    const auto adapter = MUST(plug(four_planes));
    const auto add_left = [](void* result) {
        *static_cast<int*>(result) = test_add_smi(parent, "left");
    };
    for (int round = 0; round < 4; ++round) {
        int left = 0;
        const int right = test_race_with(parent, "right", add_left, &left);
        EXPECT_EQ(left + right, -PLANAR_EEXIST);
        REQUIRE(test_delete(left == 0 ? "left" : "right") == 0);
    }
}

TEST(core_sub_device, needs_planes_with_qp0) {
    constexpr PortFacts without_qp0{.planes = 4, .pkeys = 4, .gids = 2};
    constexpr PortFacts too_many{.planes = 200, .planes_have_qp0 = true, .pkeys = 4, .gids = 2};
    for (const PortFacts& facts : {ordinary, without_qp0, too_many}) {
        const auto adapter = MUST(plug(facts));
        EXPECT_EQ(test_add_smi(parent, smi), -PLANAR_EOPNOTSUPP);
    }
}

TEST(core_sub_device, is_no_parent_and_a_parent_is_not_deleted) {
    const auto adapter = MUST(plug_with_smi());
    EXPECT_EQ(test_add_smi(smi, "nested"), -PLANAR_EOPNOTSUPP);
    EXPECT_EQ(test_delete(parent), -PLANAR_EOPNOTSUPP);
}

TEST(core_sub_device, name_must_be_plain_and_unused) {
    const auto adapter = MUST(plug(four_planes));
    for (const char* name : {"", "a%d", "%s", "a/b", ".", ".."})
        EXPECT_EQ(test_add_smi(parent, name), -PLANAR_EINVAL);
    EXPECT_EQ(test_add_smi(parent, parent), -PLANAR_EEXIST);
    EXPECT_EQ(test_add_smi(parent, "a.b"), 0);
}

TEST(core_sub_device, failed_add_gives_its_cause_and_leaves_nothing) {
    constexpr PortFacts two_planes{.planes = 2, .planes_have_qp0 = true, .pkeys = 4, .gids = 2};
    const auto adapter = MUST(plug(two_planes));
    const int before = adapter->live_objects;
    int failures = 0;
    for (int step = 0;; ++step) {
        adapter->fail_after(step);
        const int status = test_add_smi(parent, smi);
        if (adapter->failure_pending()) {
            EXPECT_EQ(status, 0);
            break;
        }
        ++failures;
        EXPECT_EQ(status, -static_cast<int>(injected));
        REQUIRE(!test_query_device(smi).exists);
        EXPECT_EQ(adapter->live_objects, before);
    }
    EXPECT(failures >= 2 * 7); // on each plane: PD, key, CQ, QP and three changes of state
}

TEST(core_sub_device, failed_registration_gives_its_cause_and_leaves_nothing) {
    for (int step = 0;; ++step) {
        const auto fake = MUST(make_box<FakeProvider>(four_planes));
        fake->fail_after(step);
        {
            const auto registration = fake->plug();
            // ib_core goes on without a GID that it could not read.
            if (!registration)
                EXPECT_ERROR(registration, injected);
            else
                EXPECT_EQ(test_register_agent(parent, 1, PLANAR_QPT_GSI), 0);
        }
        EXPECT_EQ(fake->live_objects, 0);
        if (fake->failure_pending()) {
            EXPECT(step >= 7);
            return;
        }
    }
}

TEST(core_sub_device, add_or_delete_during_unbind_neither_hangs_nor_leaks) {
    struct Unbinding {
        Plugged adapter;
        u32 delay;
    };
    const auto unbind = [](void* data) {
        auto& [adapter, delay] = *static_cast<Unbinding*>(data);
        if (delay)
            planar_sleep_us(delay);
        adapter.registration = {};
    };
    Random random{7};
    for (int round = 0; round < 40; ++round) {
        const bool adds = round % 2;
        Unbinding racer{MUST(adds ? plug(four_planes) : plug_with_smi()),
                        random.below(4) * random.below(400)};
        const int result = test_race_with(adds ? parent : nullptr, smi, unbind, &racer);
        REQUIRE(result == 0 || result == -PLANAR_ENODEV || result == -PLANAR_EINVAL);
        REQUIRE(!test_query_device(smi).exists && racer.adapter->live_objects == 0);
    }
}
