// SPDX-License-Identifier: GPL-2.0
#include "rig.h"

namespace sim::test {
namespace {

#define QPC(member) IFC(rst2init_qp_in, qpc.member)
#define MKC(member) IFC(create_mkey_in, memory_key_mkey_entry.member)

constexpr u8 rc = 0, write = 0x08, send = 0x0a, read = 0x10, fetch_add = 0x12, umr = 0x25;
constexpr u64 region_start = 0x7000'0123, region_pages = 16, region_size = 15 * 4096;

// Two QPs of one adapter, and a region whose pages lie in reverse order.
struct Connections : Rig {
    explicit Connections(bool privileged = true)
        : from{*this, rc, {{QPC(rlky), privileged}}}, to{*this, rc, {{QPC(rlky), privileged}}} {
        connect(from, to);
        connect(to, from);
        Values values{{MKC(pd), pd},
                      {MKC(qpn), 0xffffff},
                      {MKC(access_mode_1_0), 1},
                      {{MKC(umr_en).offset, 6}, 0x3f}, // with every right
                      {MKC(start_addr), region_start},
                      {MKC(len), region_size},
                      {MKC(log_page_size), 12},
                      {MKC(translations_octword_size), region_pages / 2},
                      {IFC(create_mkey_in, translations_octword_actual_size), region_pages / 2}};
        for (u64 page = region_pages; page-- > 0;)
            values.emplace_back(Field{IFC(create_mkey_in, klm_pas_mtt).offset + 64 * page, 64},
                                first_page = new_page());
        region = create(MLX5_CMD_OP_CREATE_MKEY, values) << 8;
        local = next_page * page_size;
    }

    static void connect(TestQp& qp, const TestQp& peer) {
        qp.start({{QPC(primary_address_path.rlid), lid},
                  {QPC(primary_address_path.ack_timeout), 1},
                  {QPC(remote_qpn), peer.number},
                  {QPC(next_send_psn), 0xffff00},
                  {QPC(next_rcv_psn), 0xffff00},
                  {QPC(retry_count), 2},
                  {QPC(rnr_retry), 2},
                  {QPC(rre), 1},
                  {QPC(rwe), 1},
                  {QPC(rae), 1},
                  {QPC(atomic_mode), 1}});
    }

    void transfer(u8 opcode, u64 offset, u64 size) {
        from.post_send(opcode, {region_start + offset, u64{region} << 32, size << 32 | key, local});
    }

    void let_time_pass() {
        fabric.timers().advance_to(fabric.timers().now() + std::chrono::seconds{1});
        fabric.run();
    }

    TestQp from, to;
    u32 region;
    u64 first_page, local;
};

struct ProgramsConnections : Connections {
    ProgramsConnections() : Connections{false} {}
};

} // namespace

TEST_F(Connections, WritesAndReadsOfAnySizeAgreeWithAPlainCopy) {
    std::mt19937 random{7};
    Bytes model(region_size);
    for (int round = 0; round < 200; ++round) {
        const u64 offset = random() % region_size, size = 1 + random() % (region_size - offset);
        const Span mine = dma(local, size), modelled = Span{model}.subspan(offset, size);
        std::ranges::generate(mine, std::ref(random));
        const bool writes = random() % 2;
        if (writes)
            copy(modelled, mine);
        transfer(writes ? write : read, offset, size);
        ASSERT_EQ(outcomes(), "0 ");
        ASSERT_TRUE(std::ranges::equal(mine, modelled));
    }
    EXPECT_EQ(dma(first_page + 0x123, 1)[0], model[0]);
}

TEST_F(Connections, AtomicWhoseAnswerIsLostIsNotDoneTwice) {
    QueuePair& responder = *adapter->hca().objects->qps.find(to.number);
    const Field peer = IFC(qpc, remote_qpn);
    responder.set(peer, 0xbad);
    from.post_send(fetch_add,
                   {region_start + 5, u64{region} << 32, 3, 0, u64{8} << 32 | key, local});
    EXPECT_EQ(outcomes(), "");
    responder.set(peer, from.number);
    let_time_pass();
    EXPECT_EQ(outcomes(), "0 ");
    EXPECT_EQ(get(dma(first_page + 0x128, 8), {0, 64}), 3);
}

TEST_F(Connections, LongSendWhoseAnswerIsLostArrivesOnce) {
    constexpr u64 size = 20'000;
    std::ranges::generate(dma(local, size), std::mt19937{9});
    QueuePair& responder = *adapter->hca().objects->qps.find(to.number);
    responder.set(IFC(qpc, remote_qpn), 0xbad);
    to.post_receive(local + size, size, key);
    from.post_send(send, {size << 32 | key, local});
    EXPECT_EQ(outcomes(), "");
    responder.set(IFC(qpc, remote_qpn), from.number);
    let_time_pass();
    EXPECT_EQ(outcomes(), "2 0 ");
    EXPECT_TRUE(std::ranges::equal(dma(local, size), dma(local + size, size)));
}

TEST_F(Connections, SendIsRetriedUntilItsReceiveComesOrItsRetriesEnd) {
    from.post_send(send, {u64{600} << 32 | key, local});
    let_time_pass();
    to.post_receive(local + 1000, 600, key);
    let_time_pass();
    EXPECT_EQ(outcomes(), "2 0 ");
    from.post_send(send, {u64{600} << 32 | key, local});
    let_time_pass();
    EXPECT_EQ(outcomes(), "");
    let_time_pass();
    EXPECT_EQ(outcomes(), "d:16 ");
}

TEST_F(Connections, QpThatIsDestroyedWhileItWaitsIsForgotten) {
    from.post_send(send, {u64{8} << 32 | key, local});
    run(MLX5_CMD_OP_DESTROY_QP, {{IFC(destroy_qp_in, qpn), from.number}});
    let_time_pass();
    EXPECT_EQ(outcomes() + broken(), "");
    EXPECT_FALSE(fabric.timers().next());
}

TEST_F(Connections, PeersMistakeFailsBothQpsAndBreaksNoRule) {
    to.post_receive(local, 8, key);
    transfer(read, region_size - 4, 5);
    EXPECT_EQ(outcomes() + broken(), "e:5 d:13 ");
}

TEST_F(ProgramsConnections, CannotChangeTheTranslationsOfARegion) {
    std::vector<u64> request(14);
    request[1] = 1 << 29;
    from.post_send(umr, request, region);
    EXPECT_EQ(outcomes() + broken(), "d:6 ");
}

TEST_F(ProgramsConnections, GarbageGetsItsCompletionAndBreaksNoRule) {
    std::mt19937_64 random{8};
    for (int round = 0; round < 3000; ++round) {
        std::vector<u64> body(2 * (random() % 10));
        for (u64& word : body) {
            const u64 choices[] = {
                random(), 0, local, region_start, u64{region} << 32, random() % 600 << 32 | key};
            word = choices[random() % 6];
        }
        from.post_send(std::array{write, send, read, fetch_add, umr, u8{1}, u8{0x7f}}[random() % 7],
                       body);
        for (int second = 0; second < 4; ++second)
            let_time_pass();
        ASSERT_EQ(completions.size(), 1);
        outcomes();
        for (TestQp* qp : {&from, &to}) {
            qp->modify(MLX5_CMD_OP_2RST_QP);
            qp->blocks = 0;
        }
        connect(from, to);
        connect(to, from);
    }
    EXPECT_EQ(broken(), "");
}

} // namespace sim::test
