// SPDX-License-Identifier: GPL-2.0
#include "fabric/pma.h"
#include "fabric/sma.h"
#include "support.h"

namespace sim::test {
namespace {

struct Listener final : Host {
    void receive(Port&, const Packet& packet) override { packets.push_back(packet); }
    void receive(Port&, const Frame&) override { ADD_FAILURE() << "a frame on InfiniBand"; }
    void notify(PortEvent event) override { events.push_back(event); }
    bool has_pma() const override { return false; }

    std::vector<Packet> packets;
    std::vector<PortEvent> events;
};

Bytes request(u8 mgmt_class, u8 method, u16 attribute, u32 modifier = 0) {
    Bytes bytes(mad::size);
    set(bytes, {0, 32}, 0x01000100U | mgmt_class << 16 | method);
    set(bytes, mad::attr_id, attribute);
    set(bytes, mad::attr_mod, modifier);
    return bytes;
}

// A row of switches, each joined by its port 3 to port 2 of the next.
// Port 1 of switch N has the host whose LID is N + 1.
struct Row : testing::Test {
    static constexpr unsigned size = 5;

    Row() {
        for (unsigned index = 0; index < size; ++index) {
            Node& hub = *hubs.emplace_back(
                &fabric.add({.is_switch = true, .ports = 3, .description = std::to_string(index)}));
            Port& port = *ports.emplace_back(&fabric.add({}).ports[1]);
            fabric.connect(port, hub.ports[1], {});
            if (index > 0)
                fabric.connect(hubs[index - 1]->ports[3], hub.ports[2], {});
            port.host = &hosts[index];
            set(port.settings->info, port_info::lid, index + 1);
            set(hub.switching->info, switch_info::linear_fdb_top, size);
            hub.switching->lft.push_back(0xff);
            for (unsigned to = 0; to < size; ++to)
                hub.switching->lft.push_back(to == index ? 1 : to < index ? 2 : 3);
        }
        for (Node& node : fabric.nodes())
            for (Port& port : node.ports)
                if (port.peer)
                    port.settings->state = PortState::active;
    }

    void send(unsigned from, Packet packet) {
        fabric.send(*ports[from], std::move(packet));
        fabric.run();
    }

    // As a subnet manager does it: the switch's port gets its neighbour's table, and enforces it.
    void join(unsigned host, u16 pkey) {
        PortSettings& at_switch = *ports[host]->peer->settings;
        at_switch.pkeys = ports[host]->settings->pkeys = {pkey};
        set(at_switch.info, port_info::enforce_inbound, 1);
        set(at_switch.info, port_info::enforce_outbound, 1);
    }

    Fabric fabric;
    std::vector<Node*> hubs;
    std::vector<Port*> ports;
    std::array<Listener, size> hosts;
};

} // namespace

TEST_F(Row, RandomTrafficArrivesAndIsCounted) {
    std::mt19937 random{4};
    std::array<u64, size> octets{}, packets{};
    for (int round = 0; round < 500; ++round) {
        const unsigned from = random() % size, to = (from + 1 + random() % (size - 1)) % size;
        const Bytes payload(random() % 300, round);
        send(from, {.dlid = static_cast<u16>(to + 1), .dest_qp = 9, .payload = payload});
        ASSERT_EQ(hosts[to].packets.size(), ++packets[to]);
        ASSERT_EQ(hosts[to].packets.back().payload.own(), payload);
        octets[to] += 8 + 12 + 8 + (payload.size() + 3) / 4 * 4 + 4;
    }
    for (unsigned index = 0; index < size; ++index)
        EXPECT_EQ(ports[index]->counters[Counter::rcv_octets], octets[index]);
}

TEST_F(Row, FollowersAreCountedAndCapturedOneByOne) {
    std::string captured;
    fabric.set_tap([&](const Port& port, const Packet& packet) {
        if (&port == ports[1])
            captured += std::format("{:x}:{} ", packet.psn, hex(packet.payload));
    });
    Packet burst{.dlid = 2,
                 .transport = Transport::rc,
                 .first = false,
                 .last = false,
                 .psn = 0xffffff,
                 .payload = Bytes(4, 1),
                 .followers = {Bytes(3, 2), Bytes{2, 3, 3}, Bytes(2, 3)}};
    send(0, burst);
    EXPECT_EQ(captured, "ffffff:01010101 0:02020202 1:03030303 ");
    EXPECT_EQ(ports[1]->counters[Counter::rcv_packets], 3);
    EXPECT_EQ(ports[1]->counters[Counter::rcv_octets], 3 * (8 + 12 + 4 + 4));
    fabric.set_plugged(*ports[0], false);
    send(0, burst);
    EXPECT_EQ(ports[0]->counters[Counter::xmit_discards], 3);
}

TEST_F(Row, MulticastFollowsTheTablesThatSmpsSet) {
    for (unsigned index = 0; index < size; ++index) {
        Bytes smp =
            request(mad::class_subn_lid_routed, mad::set_method, smp::multicast_forwarding_table);
        set(smp, {smp::data.offset + 16, 16}, index == 3 ? 0b1100 : 0b1110);
        answer_smp(fabric, hubs[index]->ports[0], smp);
    }
    send(1, {.dlid = 0xc001, .dest_qp = 0xffffff});
    for (unsigned index = 0; index < size; ++index)
        EXPECT_EQ(hosts[index].packets.size(), index != 1 && index != 3) << index;
}

TEST_F(Row, DirectedRouteNeedsNoTablesAndComesBack) {
    Bytes smp = request(mad::class_subn_directed_route, mad::get_method, smp::node_description);
    set(smp, smp::dr_slid, permissive_lid);
    set(smp, smp::dr_dlid, permissive_lid);
    set(smp, smp::hop_pointer, 1);
    set(smp, smp::hop_count, 3);
    set(smp, {smp::initial_path(1).offset, 24}, 0x010303);
    for (Node* hub : hubs)
        hub->switching->lft.clear();
    send(0, {.slid = permissive_lid, .dlid = permissive_lid, .payload = smp});
    ASSERT_EQ(hosts[0].packets.size(), 1);
    EXPECT_EQ(view(hosts[0].packets[0].payload, smp::data)[0], '2');
}

TEST_F(Row, LoopInTheTablesEnds) {
    hubs[2]->switching->lft[5] = 2;
    send(0, {.dlid = 5, .dest_qp = 9});
    EXPECT_THAT(hosts[4].packets, IsEmpty());
    EXPECT_EQ(hubs[1]->ports[3].counters[Counter::xmit_discards] +
                  hubs[2]->ports[2].counters[Counter::xmit_discards],
              1);
}

TEST_F(Row, TwoLimitedMembersCannotTalk) {
    ports[1]->settings->pkeys = {0x0123};
    for (const u16 pkey : {0x0123, 0x8124, 0x8123})
        send(0, {.dlid = 2, .pkey = pkey, .dest_qp = 9});
    EXPECT_EQ(hosts[1].packets.size(), 1);
    EXPECT_EQ((*ports[1]->settings)[port_info::p_key_violations], 2);
}

TEST_F(Row, SwitchLetsInWhatAMemberMaySend) {
    const auto arrives = [&](u16 own, u16 sent) {
        join(0, own);
        ports[1]->settings->pkeys = {0x8123, 0x8124};
        send(0, {.dlid = 2, .pkey = sent, .dest_qp = 9});
        return std::exchange(hosts[1].packets, {}).size() == 1;
    };
    EXPECT_TRUE(arrives(0x0123, 0x0123));
    EXPECT_TRUE(arrives(0x8123, 0x0123));
    EXPECT_TRUE(arrives(0x8123, 0x8123));
    EXPECT_FALSE(arrives(0x0123, 0x8123));
    EXPECT_FALSE(arrives(0x8123, 0x8124));
    EXPECT_FALSE(arrives(0, 0));
    EXPECT_EQ(hubs[0]->ports[1].counters[Counter::rcv_constraint_errors], 3);
}

TEST_F(Row, SwitchLetsOutWhatAMemberWouldAccept) {
    join(1, 0x0123);
    for (const u16 pkey : {0x0123, 0x8124, 0x8123})
        send(0, {.dlid = 2, .pkey = pkey, .dest_qp = 9});
    EXPECT_EQ(hosts[1].packets.size(), 1);
    EXPECT_EQ(hubs[1]->ports[1].counters[Counter::xmit_constraint_errors], 2);
}

TEST_F(Row, PmaAnswersWithItsOwnMembership) {
    for (const auto& [asker, agent] : {std::pair<u16, u16>{0x7fff, 0xffff}, {0xffff, 0x7fff}}) {
        join(0, asker);
        join(1, agent);
        send(0, {.slid = 1,
                 .dlid = 2,
                 .pkey = asker,
                 .dest_qp = 1,
                 .qkey = gsi_qkey,
                 .src_qp = 1,
                 .payload = request(mad::class_perf_mgmt, mad::get_method, 0x12)});
        const std::vector<Packet> answers = std::exchange(hosts[0].packets, {});
        ASSERT_EQ(answers.size(), 1);
        EXPECT_EQ(answers[0].pkey, agent);
    }
}

TEST_F(Row, LostLinkTellsItsHostAndTheManagerAndComesBackInInit) {
    set(hubs[2]->ports[0].settings->info, port_info::lid, 9);
    set(hubs[2]->ports[0].settings->info, port_info::sm_lid, 1);
    fabric.set_plugged(*ports[2], false);
    fabric.run();
    ASSERT_EQ(hosts[0].packets.size(), 1);
    EXPECT_EQ(get(hosts[0].packets[0].payload, {smp::data.offset + 32, 16}), 128);
    fabric.set_plugged(*ports[2], true);
    send(0, {.dlid = 3, .dest_qp = 9});
    EXPECT_THAT(hosts[2].events, ElementsAre(PortEvent::down, PortEvent::initialized));
    EXPECT_THAT(hosts[2].packets, IsEmpty());
}

TEST_F(Row, PortGoesToActiveOnlyThroughArmed) {
    fabric.retrain(*ports[0]);
    const auto move_to = [&](PortState state) {
        Bytes smp = request(mad::class_subn_lid_routed, mad::set_method, smp::port_info);
        set(edit(smp, smp::data), port_info::state, static_cast<u8>(state));
        answer_smp(fabric, *ports[0], smp);
        return get(smp, mad::status);
    };
    EXPECT_EQ(move_to(PortState::active), 0x1c);
    EXPECT_EQ(move_to(PortState::armed), 0);
    EXPECT_EQ(move_to(PortState::active), 0);
    EXPECT_EQ(hosts[0].events.back(), PortEvent::active);
}

TEST_F(Row, SetClearsOnlyTheSelectedCounters) {
    ports[0]->counters[Counter::symbol_error] = 70'000;
    ports[0]->counters[Counter::link_downed] = 3;
    Bytes reset = request(mad::class_perf_mgmt, mad::set_method, 0x12);
    set(reset, {512, 32}, 0x00010004);
    answer_gmp(*ports[0], reset);
    EXPECT_EQ(get(reset, {512 + 32, 32}), 0xffff0000);
}

TEST_F(Row, ExtendedErrorCountersAreExactAndClearedOneByOne) {
    ports[0]->counters[Counter::symbol_error] = 70'000;
    ports[0]->counters[Counter::link_downed] = 3;
    ports[0]->counters[Counter::xmit_wait] = 5'000'000'000;
    Bytes reset = request(mad::class_perf_mgmt, mad::set_method, 0x1d);
    set(reset, {512, 64}, 0x0001'0000'0000'0004);
    answer_gmp(*ports[0], reset);
    EXPECT_EQ(get(reset, {512 + 576, 64}), 70'000);
    EXPECT_EQ(get(reset, {512 + 704, 64}), 0);
    EXPECT_EQ(get(reset, {512 + 1344, 64}), 5'000'000'000);
}

TEST_F(Row, DetailsTellWhyAPacketWasLost) {
    const auto details = [](Port& port, u16 attribute) {
        Bytes query = request(mad::class_perf_mgmt, mad::get_method, attribute);
        set(query, {520, 8}, port.number);
        answer_gmp(port, query);
        return hex(view(query, {544, 64}));
    };
    send(0, {.dlid = 77, .dest_qp = 9});
    EXPECT_EQ(details(hubs[0]->ports[1], 0x15), "0000000000000001");
    fabric.set_plugged(*ports[1], false);
    send(0, {.dlid = 2, .dest_qp = 9});
    EXPECT_EQ(details(hubs[1]->ports[1], 0x16), "0001000000000000");
}

TEST_F(Row, SwitchRefusesAClassThatItLacks) {
    set(hubs[0]->ports[0].settings->info, port_info::lid, 9);
    send(0, {.slid = 1,
             .dlid = 9,
             .dest_qp = 1,
             .qkey = gsi_qkey,
             .src_qp = 1,
             .payload = request(0x21, mad::get_method, 0x11)});
    ASSERT_EQ(hosts[0].packets.size(), 1);
    EXPECT_EQ(get(hosts[0].packets[0].payload, {24, 24}), 0x81'000c);
}

TEST_F(Row, LinkTrainsToTheWidestThatBothEndsEnable) {
    const auto enable = [&](Port& port, u8 mask) {
        Bytes smp = request(mad::class_subn_lid_routed, mad::set_method, smp::port_info, 1);
        set(edit(smp, smp::data), port_info::width_enabled, mask);
        answer_smp(fabric, port, smp);
        return get(smp, mad::status);
    };
    const auto lanes_after_a_reset = [&] {
        fabric.retrain(*ports[0]);
        return ports[0]->link_up() ? ports[0]->rate().width->lanes : 0;
    };
    EXPECT_EQ(enable(*ports[0], 0x04), 0x1c) << "8X";
    EXPECT_EQ(enable(hubs[0]->ports[1], 0x11), 0);
    EXPECT_EQ(ports[0]->rate().width->lanes, 4);
    EXPECT_EQ(lanes_after_a_reset(), 2);
    enable(*ports[0], 0x02);
    EXPECT_EQ(lanes_after_a_reset(), 0);
    enable(hubs[0]->ports[1], 0xff);
    EXPECT_EQ(lanes_after_a_reset(), 4);
}

struct MKeys : Row {
    static constexpr u64 secret = 0x5ec2e7;

    void protect(u8 level, u16 lease = 0) {
        set(target.info, port_info::m_key, secret);
        set(target.info, port_info::m_key_protection, level);
        set(target.info, port_info::m_key_lease, lease);
    }
    // Returns the M_Key in the reply's PortInfo. A Set changes nothing.
    std::optional<u64> ask(u8 method, u64 m_key) {
        Bytes smp = request(mad::class_subn_lid_routed, method, smp::port_info);
        set(smp, smp::m_key, m_key);
        copy(edit(smp, smp::data), target.info);
        send(0, {.slid = 1, .dlid = 2, .payload = smp});
        const std::vector<Packet> replies = std::exchange(hosts[0].packets, {});
        if (replies.empty())
            return std::nullopt;
        return get(view(replies[0].payload, smp::data), port_info::m_key);
    }

    PortSettings& target = *ports[1]->settings;
};

TEST_F(MKeys, EachLevelProtectsMore) {
    const std::optional<u64> gets[] = {secret, 0, std::nullopt, std::nullopt};
    for (u8 level = 0; level < 4; ++level) {
        protect(level);
        EXPECT_EQ(ask(mad::get_method, 1), gets[level]);
        EXPECT_EQ(ask(mad::set_method, 1), std::nullopt);
        EXPECT_EQ(ask(mad::get_method, secret), secret);
        EXPECT_EQ(ask(mad::set_method, secret), secret);
    }
    EXPECT_EQ(target[port_info::m_key_violations], 6);
}

TEST_F(MKeys, ManagerHearsOfAViolationAndKeepsItsLeaseOnlyByAnswering) {
    using namespace std::chrono_literals;
    protect(2, 10);
    set(target.info, port_info::sm_lid, 3);
    EXPECT_EQ(ask(mad::get_method, 7), std::nullopt);
    ASSERT_EQ(hosts[2].packets.size(), 1);
    EXPECT_EQ(hex(view(hosts[2].packets[0].payload, {512, 256})),
              "8200000101000002000000000001000001000015000000000000000000000007");
    ask(mad::get_method, secret);
    fabric.timers().advance_to(11s);
    EXPECT_EQ(ask(mad::get_method, 7), std::nullopt);
    fabric.timers().advance_to(22s);
    EXPECT_EQ(ask(mad::get_method, 7), secret);
}

} // namespace sim::test
