// SPDX-License-Identifier: GPL-2.0
// Offsets here are the InfiniBand specification's, in bytes, independent of the agent's structs.
#include "../fakes/fake_provider.hpp"

using namespace planar;
using namespace planar::test;

namespace {

constexpr u16 class_port_info = 0x01, port_counters = 0x12, port_counters_extended = 0x1d;
constexpr int replied = 3;

Mad counter_request(u16 attribute, u8 port_select, MadMethod method = MadMethod::get) {
    Mad mad = request(MadClass::performance, method, attribute);
    mad.data[1] = port_select;
    return mad;
}

// The reply starts as garbage, so that a field the agent forgets shows.
Result<Mad> ask(const char* device, u32 port, const Mad& mad) {
    Mad reply;
    __builtin_memset(static_cast<void*>(&reply), 0xa5, sizeof(reply));
    if (test_process_mad(device, port, &mad, &reply) != replied)
        return Error::io;
    return reply;
}

[[gnu::noinline]] bool fetch(u16 attribute, Mad& reply) {
    const Mad mad = counter_request(attribute, 1);
    return test_process_mad(parent, 1, &mad, &reply) == replied;
}

u64 number(const Mad& mad, size_t offset, size_t size) {
    u64 value = 0;
    for (const u8 byte : std::span{mad.data}.subspan(offset, size))
        value = value << 8 | byte;
    return value;
}

u64 at_most(u64 value, u64 limit) { return value < limit ? value : limit; }

} // namespace

TEST(core_counters, reply_is_a_whole_mad_that_offers_extended_width) {
    const auto adapter = MUST(plug(ordinary));
    const Mad reply = MUST(ask(parent, 1, counter_request(class_port_info, 0)));
    EXPECT(reply.header.base_version == 1 &&
           reply.header.management_class == MadClass::performance);
    EXPECT(reply.header.method == MadMethod::get_response);
    EXPECT_EQ(reply.header.status, 0);
    EXPECT_EQ(reply.header.transaction[1], 0x05060708);
    EXPECT_EQ(reply.header.attribute, class_port_info);
    EXPECT(number(reply, 2, 2) & 1U << 9);
    EXPECT_EQ(number(reply, 184, 8), 0);
}

TEST(core_counters, data_is_divided_before_it_is_limited) {
    const auto adapter = MUST(plug(ordinary));
    adapter->traffic_by_plane[0] = {.sent = {.octets = (1ULL << 34) + 400},
                                    .received = {.octets = (1ULL << 33) + 3}};
    const Mad narrow = MUST(ask(parent, 1, counter_request(port_counters, 1)));
    EXPECT_EQ(number(narrow, 24, 4), 0xffffffff);
    EXPECT_EQ(number(narrow, 28, 4), 1ULL << 31);
    EXPECT_EQ(number(MUST(ask(parent, 1, counter_request(port_counters_extended, 1))), 8, 8),
              (1ULL << 32) + 100);
}

TEST(core_counters, narrow_counters_stop_and_wide_ones_stay_exact) {
    const auto adapter = MUST(plug(ordinary));
    ErrorCounts& errors = adapter->errors_by_plane[0];
    auto& [sent, received] = adapter->traffic_by_plane[0];
    const struct {
        u64& count;
        u8 offset, size;
    } narrow[] = {{errors.symbol_errors, 4, 2},
                  {errors.link_recoveries, 6, 1},
                  {errors.link_downs, 7, 1},
                  {errors.receive_errors, 8, 2},
                  {errors.remote_physical_errors, 10, 2},
                  {errors.switch_relay_errors, 12, 2},
                  {errors.send_discards, 14, 2},
                  {errors.send_constraint_errors, 16, 1},
                  {errors.receive_constraint_errors, 17, 1},
                  {errors.vl15_drops, 22, 2},
                  {sent.packets, 32, 4},
                  {received.packets, 36, 4},
                  {errors.send_wait, 40, 4}},
      wide[] = {{sent.packets, 24, 8},           {received.packets, 32, 8},
                {sent.unicast_packets, 40, 8},   {received.unicast_packets, 48, 8},
                {sent.multicast_packets, 56, 8}, {received.multicast_packets, 64, 8}};
    const auto reply = MUST(make_box<Mad>());
    Random random{7};
    const auto any_size = [&] { return random.next() >> random.below(64); };
    for (int round = 0; round < 100; ++round) {
        for (const auto& each : narrow)
            each.count = any_size();
        for (const auto& each : wide)
            each.count = any_size();
        errors.link_integrity_errors = random.below(32);
        errors.buffer_overruns = random.below(32);
        REQUIRE(fetch(port_counters, *reply));
        for (const auto& each : narrow)
            EXPECT_EQ(number(*reply, each.offset, each.size),
                      at_most(each.count, (1ULL << 8 * each.size) - 1));
        EXPECT_EQ(number(*reply, 19, 1), at_most(errors.link_integrity_errors, 15) << 4 |
                                             at_most(errors.buffer_overruns, 15));
        REQUIRE(fetch(port_counters_extended, *reply));
        for (const auto& each : wide)
            EXPECT_EQ(number(*reply, each.offset, each.size), each.count);
    }
}

TEST(core_counters, errors_of_a_plane_are_its_own) {
    const auto adapter = MUST(plug_with_smi());
    adapter->errors_by_plane[3].symbol_errors = 7;
    for (u8 plane = 1; plane <= 4; ++plane)
        EXPECT_EQ(number(MUST(ask(smi, plane, counter_request(port_counters, plane))), 4, 2),
                  plane == 3 ? 7 : 0);
}

TEST(core_counters, wrong_request_gets_its_status) {
    const auto adapter = MUST(plug(ordinary));
    EXPECT_EQ(MUST(ask(parent, 1, counter_request(0x15, 1))).header.status, 0x0c);
    EXPECT_EQ(MUST(ask(parent, 1, counter_request(port_counters, 2))).header.status, 0x1c);
    Mad newer = counter_request(port_counters, 1);
    newer.header.class_version = 2;
    EXPECT_EQ(MUST(ask(parent, 1, newer)).header.status, 0x04);
}

TEST(core_counters, set_is_refused_and_nothing_clears) {
    const auto adapter = MUST(plug(ordinary));
    adapter->errors_by_plane[0].symbol_errors = 5;
    Mad set = counter_request(port_counters, 1, MadMethod::set);
    set.data[2] = set.data[3] = 0xff;
    EXPECT_EQ(MUST(ask(parent, 1, set)).header.status, 0x0c);
    for (int round = 0; round < 2; ++round)
        EXPECT_EQ(number(MUST(ask(parent, 1, counter_request(port_counters, 1))), 4, 2), 5);
}

TEST(core_counters, failed_query_never_yields_zeros) {
    const auto adapter = MUST(plug(ordinary));
    for (const int step : {0, 1}) {
        adapter->fail_after(step);
        EXPECT(!ask(parent, 1, counter_request(port_counters, 1)));
    }
}
