// SPDX-License-Identifier: GPL-2.0
#include "nic/eth_wqe.h"
#include "nic/rss.h"
#include "rig.h"

#include <random>

namespace sim::test {
namespace {

Bytes frame_to(u64 to, u64 from, std::size_t size = 60) {
    Bytes bytes(size);
    set(bytes, {0, 48}, to);
    set(bytes, {48, 48}, from);
    return bytes;
}

// Ethernet, IPv4 and TCP headers, written by byte offsets.
Bytes tcp_headers() {
    Bytes bytes = frame_to(2, 4, 54);
    bytes[12] = 0x08, bytes[14] = 0x45, bytes[23] = 6, bytes[29] = 1, bytes[33] = 2;
    bytes[38] = bytes[39] = bytes[40] = 0xff; // the sequence number is about to wrap
    bytes[46] = 0x50, bytes[47] = 0x19;       // ACK, PSH and FIN
    return bytes;
}

Bytes lso_wqe(View headers, u16 mss) {
    Bytes entry(96);
    entry[3] = 0x0e, entry[20] = 0xc0, entry[29] = headers.size();
    set(entry, {176, 16}, mss);
    copy(Span{entry}.subspan(30), headers);
    return entry;
}

struct Station final : Host {
    void receive(Port&, const Packet&) override {}
    void receive(Port&, const Frame&) override { ++frames; }
    void notify(PortEvent) override {}
    bool has_pma() const override { return false; }

    int frames = 0;
};

struct Steering : Rig {
    Steering() : Rig{0, true} {}

    u32 table(u8 level) {
        return create(MLX5_CMD_OP_CREATE_FLOW_TABLE,
                      {{IFC(create_flow_table_in, flow_table_context.level), level}});
    }
    void set_miss_table(u32 from, u32 to) {
        run(MLX5_CMD_OP_MODIFY_FLOW_TABLE,
            {{IFC(modify_flow_table_in, table_id), from},
             {IFC(modify_flow_table_in, flow_table_context.table_miss_action), 1},
             {IFC(modify_flow_table_in, flow_table_context.table_miss_id), to}});
    }
};

} // namespace

TEST(Ethernet, SwitchFloodsUntilItLearnsAndWhenThatLinkIsDown) {
    Fabric fabric;
    Node& bridge = fabric.add({.is_switch = true, .is_ethernet = true, .ports = 3});
    std::array<Station, 3> stations;
    std::vector<Port*> ports;
    for (Station& station : stations) {
        ports.push_back(&fabric.add({.is_ethernet = true}).ports[1]);
        ports.back()->host = &station;
        fabric.connect(*ports.back(), bridge.ports[ports.size()], {});
    }
    const auto send = [&](int from, int to) {
        fabric.send(*ports[from], Frame{frame_to(to + 1, from + 1)});
        fabric.run();
        std::string heard;
        for (Station& station : stations)
            heard += std::to_string(std::exchange(station.frames, 0));
        return heard;
    };
    EXPECT_EQ(send(0, 1), "011");
    EXPECT_EQ(send(1, 0), "100");
    EXPECT_EQ(send(0, 1), "010");
    fabric.set_plugged(*ports[1], false);
    EXPECT_EQ(send(0, 1), "001");
}

TEST(Ethernet, PartsOfAnLsoAreValidAndMakeTheWhole) {
    std::mt19937 random{1};
    for (int round = 0; round < 50; ++round) {
        const Bytes entry = lso_wqe(tcp_headers(), 8 + random() % 1400);
        Bytes payload(1 + random() % 9000), whole = tcp_headers(), joined;
        std::ranges::generate(payload, std::ref(random));
        whole.insert(whole.end(), payload.begin(), payload.end());
        for (const Bytes& part : EthWqe{entry}.to_frames(whole)) {
            const Headers headers{part};
            ASSERT_EQ(l3_sum(part, headers) & l4_sum(part, headers), 0xffff);
            ASSERT_EQ(get(part, {304, 32}), static_cast<u32>(0xffffff00 + joined.size()));
            joined.insert(joined.end(), part.begin() + 54, part.begin() + headers.l3_end);
            ASSERT_EQ(part[47], joined.size() == payload.size() ? 0x19 : 0x10);
        }
        ASSERT_EQ(joined, payload);
    }
}

// Microsoft publishes this example with its specification of RSS.
TEST(Ethernet, ToeplitzHashIsThatOfThePublishedExample) {
    Bytes tirc(IFC_BYTES(tirc)), frame = tcp_headers();
    std::size_t offset = IFC(tirc, rx_hash_toeplitz_key).offset;
    for (const u64 word : Words{0x6d5a56da255b0ec2, 0x4167253d43a38fb0, 0xd0ca2bcbae7b30b4})
        set(tirc, {std::exchange(offset, offset + 64), 64}, word);
    set(tirc, IFC(tirc, rx_hash_fn), MLX5_RX_HASH_FN_TOEPLITZ);
    frame[17] = 40;
    set(frame, {8 * 26, 64}, 0x420995bb'a18e6450); // from 66.9.149.187 to 161.142.100.80
    set(frame, {8 * 34, 32}, 2794 << 16 | 1766);
    for (const auto& [fields, hash] : {std::pair{3, 0x323e8fc2}, {15, 0x51ccc178}}) {
        set(tirc, IFC(tirc, rx_hash_field_selector_outer.selected_fields), fields);
        EXPECT_EQ(rss_hash(tirc, frame), hash);
    }
}

TEST(Ethernet, SumIsThatOfRfc1071sExample) {
    EXPECT_EQ(internet_sum(Bytes{0x00, 0x01, 0xf2, 0x03, 0xf4, 0xf5, 0xf6, 0xf7}), 0xddf2);
}

TEST(Ethernet, DamagedHeadersAreSentOrRefusedButNeverReadPast) {
    std::mt19937 random{2};
    int sent = 0;
    for (int round = 0; round < 5000; ++round) {
        Bytes headers = tcp_headers();
        for (int changes = 0; changes < 3; ++changes)
            headers[12 + random() % 14] = random() % 2 ? random() : 0x81;
        headers.resize(random() % 2 ? 54 : random() % 55);
        const Bytes entry = lso_wqe(headers, random() % 3);
        headers.resize(headers.size() + random() % 20);
        try {
            sent += EthWqe{entry}.to_frames(headers).size();
        } catch (const Violation& violation) {
            ASSERT_EQ(violation.rule.name, "work-request");
        }
    }
    EXPECT_GT(sent, 1000);
}

TEST_F(Steering, TablesCannotFormACircleNorGoWhileLedTo) {
    const u32 low = table(1), high = table(2);
    set_miss_table(low, high);
    EXPECT_EQ(broken(), "");
    set_miss_table(high, low);
    run(MLX5_CMD_OP_DESTROY_FLOW_TABLE, {{IFC(destroy_flow_table_in, table_id), high}});
    EXPECT_EQ(broken(), "bad-field object-in-use");
}

TEST_F(Steering, EthernetHasNoQp0AndOneFunctionNoLag) {
    const TestQp smi{*this, qp0};
    run(MLX5_CMD_OP_CREATE_LAG);
    run(MLX5_CMD_OP_CREATE_VPORT_LAG);
    EXPECT_EQ(broken(), "no-smi hca-state unknown-object");
}

} // namespace sim::test
