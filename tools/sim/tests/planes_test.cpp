// SPDX-License-Identifier: GPL-2.0
// Each plane has its own link, counters and switch, although a manager sees only the first.
#include "config/assembly.h"
#include "fabric/pma.h"
#include "fabric/sma.h"
#include "support.h"

namespace sim::test {
namespace {

constexpr std::string_view two_planes = R"(
switch = [{description = "a"}, {description = "b", mirrors = "a"}]
[[adapter]]
planes = 2
cables = [{switch = "a", port = 3}, {switch = "b", port = 3}])";

struct Planes : testing::Test {
    void build(const Topology* topology = nullptr) {
        adapter = assemble(fabric, parse_hardware(two_planes, "f", layouts()), topology).at(0);
    }
    Port& plane(unsigned index) const { return adapter->ports[index]; }

    Bytes ask(Port& port, u16 attribute, u32 modifier, const Bytes& to_set = {}) {
        Bytes smp(mad::size);
        set(smp, {0, 32}, to_set.empty() ? 0x01010101 : 0x01010102);
        set(smp, mad::attr_id, attribute);
        set(smp, mad::attr_mod, modifier);
        copy(edit(smp, smp::data), to_set);
        answer_smp(fabric, port, smp);
        EXPECT_EQ(get(smp, mad::status), 0);
        return owned(view(smp, smp::data));
    }
    void set_port_info(Port& port, Field field, u64 value) {
        Bytes data(Block{}.size());
        set(data, field, value);
        ask(port, smp::port_info, port.number, data);
    }

    // As a manager would, on plane 1 alone. The adapter is to have LID 1.
    void expect_plane_2_to_follow() {
        Port &first = *plane(1).peer, &second = *plane(2).peer;
        EXPECT_EQ(second.end_port().settings->lid(), 0);
        set_port_info(first.end_port(), port_info::lid, 9);
        set_port_info(first, port_info::state, static_cast<u8>(PortState::armed));
        Bytes routes(Block{}.size(), 0xff);
        routes[1] = first.number;
        ask(first, smp::linear_forwarding_table, 0, routes);
        EXPECT_EQ(second.end_port().settings->lid(), 0xbffe);
        EXPECT_EQ(second.state(), PortState::armed);
        EXPECT_EQ(ask(second, smp::linear_forwarding_table, 0)[1], first.number);
        ask(first, smp::linear_forwarding_table, 0, Bytes(routes.size(), 0xff));
        EXPECT_EQ(ask(second, smp::linear_forwarding_table, 0)[1], 0xff);
    }

    Fabric fabric;
    Node* adapter = nullptr;
};

} // namespace

TEST(PlaneRates, DivideThePortsLanes) {
    for (const auto [lanes, planes, each] : {std::array<unsigned, 3>{4, 1, 4},
                                             {4, 2, 2},
                                             {4, 4, 1},
                                             {4, 9, 1},
                                             {12, 2, 4},
                                             {12, 1, 12}})
        EXPECT_EQ(Rate{.width = find_width(lanes)}.of_each(planes).width->lanes, each);
}

TEST_F(Planes, MirrorFollowsUnderALidOfItsOwn) {
    build();
    expect_plane_2_to_follow();
}

TEST_F(Planes, MirrorFollowsTheSwitchOfATopology) {
    const Topology topology =
        parse_topology("Switch 8 \"s\"\n[5] \"h\"[1]\nHca 1 \"h\"\n[1] \"s\"[5]\n", "f");
    build(&topology);
    ASSERT_EQ(plane(1).peer->number, 5);
    expect_plane_2_to_follow();
}

TEST_F(Planes, SecondRepeatsAWholeTopology) {
    const Topology topology = parse_topology(R"(Switch 8 "leaf"
[5] "h"[1]
[6] "spine"[1]
Switch 8 "spine"
[1] "leaf"[6]
[2] "far"[1]
Hca 1 "h"
[1] "leaf"[5]
Hca 1 "far"
[1] "spine"[2]
)",
                                             "f");
    build(&topology);
    Port &uplink = plane(1).peer->node->ports[6], &repeated = plane(2).peer->node->ports[6];
    const Node& spine = *repeated.peer->node;
    EXPECT_EQ(spine.spec.description, "spine plane 2");
    EXPECT_EQ(spine.original, uplink.peer->node);
    EXPECT_NE(spine.spec.guid, spine.original->spec.guid);
    EXPECT_EQ(fabric.mirror_with(spine.switching->mirror_lid), &spine);
    EXPECT_EQ(spine.ports[2].peer->node->spec.guid, spine.original->ports[2].peer->node->spec.guid);

    // No manager sees this link, so it must come back as its original is.
    uplink.settings->state = uplink.peer->settings->state = PortState::active;
    fabric.retrain(repeated);
    EXPECT_EQ(repeated.state(), PortState::active);
    EXPECT_EQ(repeated.peer->state(), PortState::active);
}

TEST_F(Planes, DeadOneIsDownInItsPortInfo) {
    build();
    plane(1).settings->state = PortState::active;
    fabric.set_plugged(plane(2), false);
    constexpr Field both_states{port_info::state.offset, 8};
    EXPECT_EQ(get(ask(plane(1), smp::port_info, 0), both_states), 0x45);
    EXPECT_EQ(get(ask(plane(2), smp::port_info, 0), both_states), 0x12);
}

TEST_F(Planes, FirstIsReadAndClearedAlone) {
    build();
    plane(1).counters[Counter::symbol_error] = 10;
    plane(2).counters[Counter::symbol_error] = 20;
    const auto symbol_errors = [&](u8 method, bool sums_planes) {
        Bytes query(mad::size);
        set(query, {0, 32}, 0x01040100 | method);
        set(query, mad::attr_id, 0x12);
        set(query, {512, 32}, 0x00010001);
        answer_gmp(plane(1), query, sums_planes);
        return get(query, {544, 16});
    };
    EXPECT_EQ(symbol_errors(mad::get_method, false), 10);
    EXPECT_EQ(symbol_errors(mad::get_method, true), 30);
    EXPECT_EQ(symbol_errors(mad::set_method, false), 0);
    EXPECT_EQ(symbol_errors(mad::get_method, true), 20);
}

} // namespace sim::test
