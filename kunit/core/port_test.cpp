// SPDX-License-Identifier: GPL-2.0
#include "../fakes/fake_provider.hpp"

using namespace planar;
using namespace planar::test;

TEST(core_port, tables_are_read_once_for_parent_and_planes) {
    const auto adapter = MUST(plug_with_smi());
    for (u32 plane = 1; plane <= 4; ++plane)
        EXPECT_EQ(test_query_pkey(smi, plane, 0), 0xffff);
    EXPECT_EQ(test_query_pkey(parent, 1, 4), -PLANAR_EINVAL);
    EXPECT_EQ(adapter->table_reads, 2);
}

TEST(core_port, every_event_invalidates_the_cached_pkeys) {
    const auto adapter = MUST(plug(ordinary));
    for (const planar_event event :
         {PLANAR_EVENT_PORT_ACTIVE, PLANAR_EVENT_PORT_ERR, PLANAR_EVENT_LID_CHANGE,
          PLANAR_EVENT_PKEY_CHANGE, PLANAR_EVENT_CLIENT_REREGISTER, PLANAR_EVENT_GID_CHANGE}) {
        adapter->pkeys[1] = 0x8000 | event;
        adapter->raise(event);
        EXPECT_EQ(test_query_pkey(parent, 1, 1), 0x8000 | event);
    }
}

TEST(core_port, local_set_invalidates_them_before_its_event) {
    const auto adapter = MUST(plug(ordinary));
    const Mad set = request(MadClass::directed_smp, MadMethod::set, 0x16);
    Mad reply{};
    adapter->pkeys[1] = 0x8001;
    test_process_mad(parent, 1, &set, &reply);
    EXPECT_EQ(test_query_pkey(parent, 1, 1), 0x8001);
}

TEST(core_port, events_reach_the_caches_of_parent_and_planes) {
    const auto adapter = MUST(plug_with_smi());
    adapter->pkeys[2] = 0x8123;
    adapter->raise(PLANAR_EVENT_PKEY_CHANGE);
    adapter->gid_last_byte = 0x42;
    adapter->raise(PLANAR_EVENT_GID_CHANGE);
    EXPECT_EQ(test_cached_pkey(parent, 1, 2), 0x8123);
    EXPECT_EQ(test_cached_gid_last_byte(parent, 1), 0x42);
    for (u32 plane = 1; plane <= 4; ++plane) {
        EXPECT_EQ(test_cached_pkey(smi, plane, 2), 0x8123);
        EXPECT_EQ(test_cached_gid_last_byte(smi, plane), 0x42);
    }
}

TEST(core_port, change_during_registration_is_not_lost) {
    const auto fake = MUST(make_box<FakeProvider>(ordinary));
    fake->after_reading_pkeys = [](FakeProvider& changed) {
        changed.pkeys[0] = 0x7fff;
        changed.raise(PLANAR_EVENT_PKEY_CHANGE);
    };
    const auto registration = MUST(fake->plug());
    EXPECT_EQ(test_query_pkey(parent, 1, 0), 0x7fff);
    EXPECT_EQ(test_cached_pkey(parent, 1, 0), 0x7fff);
}

TEST(core_port, failed_read_is_an_error_and_is_not_cached) {
    const auto adapter = MUST(plug(ordinary));
    const Mad set = request(MadClass::directed_smp, MadMethod::set, 0x16);
    Mad reply{};
    test_process_mad(parent, 1, &set, &reply);
    adapter->pkeys[3] = 0x8003;
    adapter->fail_after(0);
    EXPECT_EQ(test_query_pkey(parent, 1, 3), -static_cast<int>(injected));
    EXPECT_EQ(test_query_pkey(parent, 1, 3), 0x8003);
}

TEST(core_port, is_sm_stands_while_any_plane_wants_it) {
    const auto adapter = MUST(plug_with_smi());
    Random random{4};
    u32 open = 0;
    for (int step = 0; step < 200; ++step) {
        const u32 plane = 1 + random.below(4);
        open ^= 1U << plane;
        const bool opening = open >> plane & 1;
        REQUIRE(test_modify_port(smi, plane, opening ? PLANAR_PORT_SM : 0,
                                 opening ? 0 : PLANAR_PORT_SM) == 0);
        EXPECT_EQ(adapter->capabilities, PLANAR_PORT_CM_SUP | (open ? PLANAR_PORT_SM : 0));
    }
}

TEST(core_port, is_sm_goes_with_the_device) {
    const auto adapter = MUST(plug_with_smi());
    EXPECT_EQ(test_modify_port(parent, 1, PLANAR_PORT_SM, 0), -PLANAR_EOPNOTSUPP);
    REQUIRE(test_modify_port(smi, 2, PLANAR_PORT_SM, 0) == 0);
    REQUIRE(test_modify_port(smi, 3, PLANAR_PORT_SM, 0) == 0);
    REQUIRE(test_delete(smi) == 0);
    EXPECT_EQ(adapter->capabilities, PLANAR_PORT_CM_SUP);
}

TEST(core_port, is_sm_survives_firmware_failures) {
    const auto adapter = MUST(plug_with_smi());
    adapter->fail_after(0);
    EXPECT_EQ(test_modify_port(smi, 1, PLANAR_PORT_SM, 0), -static_cast<int>(injected));
    REQUIRE(test_modify_port(smi, 2, PLANAR_PORT_SM, 0) == 0);
    adapter->fail_after(0);
    EXPECT_EQ(test_modify_port(smi, 2, 0, PLANAR_PORT_SM), -static_cast<int>(injected));
    EXPECT_EQ(test_modify_port(parent, 1, 0, PLANAR_PORT_CM_SUP), 0);
    EXPECT_EQ(adapter->capabilities, 0);
}

TEST(core_port, description_is_shared_and_kept_if_firmware_refuses) {
    const auto adapter = MUST(plug(four_planes));
    REQUIRE(test_set_node_desc(parent, "A") == 0);
    REQUIRE(test_add_smi(parent, smi) == 0);
    EXPECT_EQ(test_query_device(smi).node_desc[0], 'A');
    REQUIRE(test_set_node_desc(smi, "B") == 0);
    adapter->fail_after(0);
    EXPECT_EQ(test_set_node_desc(smi, "C"), -static_cast<int>(injected));
    EXPECT_EQ(test_query_device(parent).node_desc[0], 'B');
    EXPECT_EQ(test_query_device(smi).node_desc[0], 'B');
}

TEST(core_port, plane_has_a_link_of_its_own) {
    const auto adapter = MUST(plug_with_smi());
    const auto text = MUST(Array<char>::create(4096));
    const auto is_up = [&](const char* device, u32 port) {
        EXPECT(test_read_port_file(device, port, "link", text.span().data()) > 0);
        return text[0] == 'u';
    };
    adapter->planes_down = 1U << 3;
    for (u32 plane = 1; plane <= 4; ++plane)
        EXPECT_EQ(is_up(smi, plane), plane != 3);
    EXPECT(is_up(parent, 1));
    adapter->planes_down = 0;
    EXPECT(is_up(smi, 3));
    EXPECT(MUST(adapter->Provider::is_link_up({1, 3})));
}
