// SPDX-License-Identifier: GPL-2.0
#include "../../core/netdev_state.hpp"
#include "../fakes/fake_provider.hpp"

using namespace planar;
using namespace planar::test;

namespace {

constexpr PortFacts roce{.pkeys = 1, .gids = 8, .protocols = roce_v1 | roce_v2 | raw_packet};
constexpr u8 down = 1, active = 4;

// The netdevs as the kernel has them, and what a reader of the monitor would believe.
struct World {
    static constexpr u32 count = 3;

    net_device* netdev(u32 index) { return reinterpret_cast<net_device*>(&present[index]); }
    bool is_present(const net_device* netdev) const {
        return netdev && *reinterpret_cast<const bool*>(netdev);
    }

    void step(Random& random) {
        net_device* chosen = netdev(random.below(count));
        bool& is_there = *reinterpret_cast<bool*>(chosen);
        const u32 action = random.below(4);
        if (action == 0) {
            state.set_uplink(uplink = is_there ? chosen : nullptr);
        } else if (action == 1 && is_there) {
            state.set_active_member(chosen);
        } else if (action == 2 && (is_there = !is_there)) {
            state.netdev_registered(chosen);
        } else if (action == 2) {
            state.netdev_unregistered(chosen);
        }
    }

    NetdevState state;
    bool present[count] = {true, true, true};
    net_device* uplink = nullptr;
};

} // namespace

TEST(core_netdev, random_streams_replay_to_the_truth) {
    for (u64 seed = 0; seed < 200; ++seed) {
        Random random{seed};
        World world;
        const u32 prepared = random.below(8), registered = prepared + random.below(8);
        const u32 unregistered = registered + random.below(100);
        net_device* believed = nullptr;
        for (u32 step = 0; step < unregistered + 8; ++step) {
            world.step(random);
            if (step == prepared)
                believed = world.state.first_netdev();
            if (step == registered)
                world.state.set_registered(true);
            if (step == unregistered)
                world.state.set_registered(false);
            const bool is_registered = step >= registered && step < unregistered;
            if (const auto change = world.state.take_change()) {
                REQUIRE(is_registered && change->from == believed && change->to != believed);
                believed = change->to;
            }
            REQUIRE(!world.state.take_change());
            if (is_registered) // no netdev is held after it left, and none is lacked needlessly
                REQUIRE(believed ? world.is_present(believed) : !world.is_present(world.uplink));
        }
    }
}

TEST(core_netdev, bond_starts_with_the_uplink_and_fails_over_without_a_detach) {
    World world;
    world.state.set_uplink(world.netdev(0));
    world.state.set_active_member(world.netdev(1));
    EXPECT(world.state.first_netdev() == world.netdev(0));
    world.state.set_registered(true);
    for (const u32 member : {1, 0, 1}) {
        world.state.set_active_member(world.netdev(member));
        const auto change = world.state.take_change();
        REQUIRE(change && change->to == world.netdev(member));
    }
}

TEST(core_netdev, each_link_change_is_one_event) {
    Random random{3};
    NetdevState state;
    EXPECT(!state.update_link(true));
    state.set_registered(true);
    for (bool was_up = false; random.below(500) != 0;) {
        const bool is_up = random.below(2);
        const auto event = state.update_link(is_up);
        REQUIRE(event.has_value() == (std::exchange(was_up, is_up) != is_up));
        REQUIRE(!event || *event == (is_up ? PLANAR_EVENT_PORT_ACTIVE : PLANAR_EVENT_PORT_ERR));
    }
}

TEST(core_netdev, port_follows_a_real_netdev) {
    const Netdev netdev{test_netdev_create()};
    REQUIRE(netdev);
    const auto adapter = MUST(plug(roce));
    EXPECT(!test_query_port(parent, 1).netdev);
    adapter->sink().uplink_changed(1, netdev.get());
    EXPECT(test_query_port(parent, 1).netdev == netdev.get());
    EXPECT_EQ(test_query_port(parent, 1).cached_state, down);

    constexpr u32 codes_by_mtu[][2] = {{351, 0}, {352, 1}, {1500, 3}, {4191, 4}, {9000, 5}};
    for (const auto& [mtu, code] : codes_by_mtu) {
        test_netdev_open(netdev.get(), mtu);
        const test_port port = test_query_port(parent, 1);
        EXPECT(port.cached_state == active && port.mtu == code);
    }
    adapter->sink().uplink_changed(1, nullptr);
    EXPECT(!test_query_port(parent, 1).netdev && test_query_port(parent, 1).cached_state == down);
}

TEST(core_netdev, member_that_is_unregistered_is_let_go) {
    const Netdev uplink{test_netdev_create()};
    Netdev member{test_netdev_create()};
    REQUIRE(uplink && member);
    const auto adapter = MUST(plug(roce));
    adapter->sink().uplink_changed(1, uplink.get());
    adapter->sink().active_member_changed(1, member.get());
    EXPECT(test_query_port(parent, 1).netdev == member.get());
    member = {}; // which would wait for ever for a reference that we kept
    EXPECT(test_query_port(parent, 1).netdev == uplink.get());
}

// Ports 2 and 258 are one port to whatever keeps a port's number in a byte.
TEST(core_netdev, each_of_many_ports_follows_its_own_netdev) {
    constexpr PortFacts representor{.pkeys = 1, .protocols = raw_packet};
    constexpr u32 ports[] = {2, 34, 258};
    Netdev netdevs[] = {Netdev{test_netdev_create()}, Netdev{test_netdev_create()},
                        Netdev{test_netdev_create()}};
    const auto fake = MUST(make_box<FakeProvider>(representor));
    fake->add_ports(257, representor);
    const auto registration = MUST(fake->plug());
    EXPECT_EQ(test_query_device(parent).ports, 258);
    for (u32 index = 0; index < 3; ++index)
        fake->sink().uplink_changed(ports[index], netdevs[index].get());
    for (u32 opened = 0; opened < 3; ++opened) {
        test_netdev_open(netdevs[opened].get(), 1500);
        for (u32 index = 0; index < 3; ++index) {
            const test_port port = test_query_port(parent, ports[index]);
            EXPECT(port.netdev && port.netdev == netdevs[index].get());
            EXPECT_EQ(port.cached_state, index <= opened ? active : down);
        }
    }
    EXPECT(!test_query_port(parent, 1).netdev);
    fake->sink().uplink_changed(2, nullptr);
    EXPECT(!test_query_port(parent, 2).netdev && test_query_port(parent, 258).netdev);
    netdevs[2] = {}; // which would wait for ever for a reference that we kept
    EXPECT(!test_query_port(parent, 258).netdev && test_query_port(parent, 34).netdev);
}

TEST(core_gating, roce_port_has_qp1_and_the_cm_but_no_sa) {
    const auto adapter = MUST(plug(roce));
    const test_port port = test_query_port(parent, 1);
    EXPECT(!port.has_smi && port.has_cm && !port.has_sa && port.has_mad);
    EXPECT_EQ(test_register_agent(parent, 1, PLANAR_QPT_GSI), 0);
    EXPECT(test_register_agent(parent, 1, PLANAR_QPT_SMI) < 0);
    EXPECT_EQ(test_modify_port(parent, 1, PLANAR_PORT_SM, 0), -PLANAR_EOPNOTSUPP);
}

TEST(core_gating, ib_core_knows_an_iwarp_port_for_one) {
    const auto adapter = MUST(plug({.pkeys = 1, .gids = 1, .protocols = iwarp}));
    const test_port port = test_query_port(parent, 1);
    EXPECT(port.is_iwarp && !port.has_mad);
}

TEST(core_gating, ethernet_without_roce_has_no_management) {
    const auto adapter = MUST(plug({.pkeys = 1, .protocols = raw_packet}));
    const test_port port = test_query_port(parent, 1);
    EXPECT(port.error == 0 && !port.has_smi && !port.has_cm && !port.has_sa && !port.has_mad);
    EXPECT_EQ(test_create_qp(parent, 1, PLANAR_QPT_GSI), -PLANAR_EOPNOTSUPP);
    EXPECT_EQ(adapter->live_objects, 0);
}
