// SPDX-License-Identifier: GPL-2.0
#include "../fakes/fake_provider.hpp"

#include <planar/coalesced_events.hpp>

using namespace planar;
using namespace planar::test;

TEST(core_registration, provider_of_other_headers_is_refused) {
    constexpr int exec_format_error = -8;
    const auto fake = MUST(make_box<FakeProvider>(ordinary));
    const planar_registration how{.name = parent, .verbs = fake_verbs};
    planar_adapter* adapter = nullptr;
    EXPECT_EQ(planar_register(PLANAR_ABI + 1, fake.get(), &how, &adapter), exec_format_error);
    EXPECT(!adapter && !test_query_device(parent).exists);
}

TEST(core_registration, provider_that_lacks_any_needed_verb_is_refused) {
    const auto fake = MUST(make_box<FakeProvider>(ordinary));
    u32 index = 0;
    while (const auto* verbs = fake_verbs_without(index)) {
        EXPECT_ERROR(register_adapter(*fake, {.name = parent, .verbs = verbs}), Error::invalid);
        ++index;
    }
    EXPECT_EQ(index, 15 + 4); // the verbs, and their objects' sizes
    EXPECT_ERROR(register_adapter(*fake, {.name = parent}), Error::invalid);
}

TEST(core_registration, sub_device_returns_only_with_an_adapter_that_was_expected_back) {
    auto adapter = MUST(plug_with_smi());
    for (int round = 0; round < 2; ++round) {
        planar_expect_return(adapter.registration.get());
        adapter.registration = {};
        adapter.registration = MUST(adapter->plug());
        EXPECT_EQ(test_query_device(smi).ports, 4);
    }
    adapter.registration = {};
    adapter.registration = MUST(adapter->plug());
    EXPECT(!test_query_device(smi).exists);
}

TEST(core_registration, sub_device_that_its_user_deleted_stays_away) {
    auto adapter = MUST(plug_with_smi());
    REQUIRE(test_delete(smi) == 0);
    planar_expect_return(adapter.registration.get());
    adapter.registration = {};
    adapter.registration = MUST(adapter->plug());
    EXPECT(!test_query_device(smi).exists);
}

TEST(core_registration, events_that_were_missed_replay_with_the_latest_last) {
    const auto fake = MUST(make_box<FakeProvider>(ordinary));
    fake->after_reading_pkeys = [](FakeProvider& flapping) {
        for (const auto event :
             {PLANAR_EVENT_PORT_ACTIVE, PLANAR_EVENT_PORT_ERR, PLANAR_EVENT_PORT_ACTIVE})
            flapping.raise(event);
    };
    REQUIRE(test_listen() == 0);
    const auto registration = fake->plug();
    EXPECT_EQ(test_stop_listening(), PLANAR_EVENT_PORT_ACTIVE);
}

TEST(core_registration, pending_events_are_each_kept_once_in_the_order_of_their_last_coming) {
    Random random{13};
    for (int round = 0; round < 100; ++round) {
        CoalescedEvents pending;
        u32 came_at[7]{};
        for (u32 time = 1, end = random.below(30); time < end; ++time) {
            const u8 event = random.below(7);
            pending.add(event);
            came_at[event] = time;
        }
        for (u32 last = 0; const auto event = pending.take();) {
            REQUIRE(came_at[*event] > last);
            last = std::exchange(came_at[*event], 0);
        }
        for (const u32 time : came_at)
            REQUIRE(time == 0);
    }
}
