// SPDX-License-Identifier: GPL-2.0
#include "rig.h"

namespace sim::test {
namespace {

#define QPC(member) IFC(rst2init_qp_in, qpc.member)
#define MKC(member) IFC(create_mkey_in, memory_key_mkey_entry.member)

constexpr u64 mr_iova = 0x7000'0123, mr_pages = 16, mr_length = 15 * 4096;

// Two QPs of one adapter, and an MR whose pages lie in reverse order.
struct Connections : Rig {
    explicit Connections(bool privileged = true)
        : from{*this, rc, {{QPC(rlky), privileged}}}, to{*this, rc, {{QPC(rlky), privileged}}} {
        from.connect(to);
        to.connect(from);
        Values values{{MKC(pd), pd},
                      {MKC(qpn), 0xffffff},
                      {MKC(access_mode_1_0), MLX5_MKC_ACCESS_MODE_MTT},
                      {{MKC(umr_en).offset, 6}, 0x3f}, // umr_en and all five access flags
                      {MKC(start_addr), mr_iova},
                      {MKC(len), mr_length},
                      {MKC(log_page_size), 12},
                      {MKC(translations_octword_size), mr_pages / 2},
                      {IFC(create_mkey_in, translations_octword_actual_size), mr_pages / 2}};
        for (u64 page = mr_pages; page-- > 0;)
            values.emplace_back(Field{IFC(create_mkey_in, klm_pas_mtt).offset + 64 * page, 64},
                                first_page = new_page());
        rkey = create(MLX5_CMD_OP_CREATE_MKEY, values) << 8;
        local = next_page * page_size;
    }

    void transfer(u8 opcode, u64 offset, u64 size) {
        from.post_send(opcode, {mr_iova + offset, u64{rkey} << 32, size << 32 | mkey, local});
    }

    TestQp from, to;
    u32 rkey;
    u64 first_page, local;
};

struct ProgramsConnections : Connections {
    ProgramsConnections() : Connections{false} {}
};

} // namespace

TEST_F(Connections, WritesAndReadsOfAnySizeAgreeWithAPlainCopy) {
    std::mt19937 random{7};
    Bytes model(mr_length);
    for (int round = 0; round < 200; ++round) {
        const u64 offset = random() % mr_length, size = 1 + random() % (mr_length - offset);
        const Span mine = dma(local, size), modelled = Span{model}.subspan(offset, size);
        std::ranges::generate(mine, std::ref(random));
        const bool writes = random() % 2;
        if (writes)
            copy(modelled, mine);
        transfer(writes ? rdma_write : rdma_read, offset, size);
        ASSERT_EQ(outcomes(), "0 ");
        ASSERT_TRUE(std::ranges::equal(mine, modelled));
    }
    EXPECT_EQ(dma(first_page + 0x123, 1)[0], model[0]);
}

TEST_F(Connections, AtomicWhoseAckIsLostIsNotDoneTwice) {
    Qp& responder = *function->objects().qp.qps.find(to.number);
    const Field peer = IFC(qpc, remote_qpn);
    responder.set(peer, 0xbad);
    from.post_send(atomic_fa, {mr_iova + 5, u64{rkey} << 32, 3, 0, u64{8} << 32 | mkey, local});
    EXPECT_EQ(outcomes(), "");
    responder.set(peer, from.number);
    let_time_pass();
    EXPECT_EQ(outcomes(), "0 ");
    EXPECT_EQ(get(dma(first_page + 0x128, 8), {0, 64}), 3);
}

TEST_F(Connections, LongSendWhoseAckIsLostArrivesOnce) {
    constexpr u64 size = 20'000;
    std::ranges::generate(dma(local, size), std::mt19937{9});
    Qp& responder = *function->objects().qp.qps.find(to.number);
    responder.set(IFC(qpc, remote_qpn), 0xbad);
    to.post_recv(local + size, size, mkey);
    from.post_send(send, {size << 32 | mkey, local});
    EXPECT_EQ(outcomes(), "");
    responder.set(IFC(qpc, remote_qpn), from.number);
    let_time_pass();
    EXPECT_EQ(outcomes(), "2 0 ");
    EXPECT_TRUE(std::ranges::equal(dma(local, size), dma(local + size, size)));
}

TEST_F(Connections, SendIsRetriedUntilItsReceiveComesOrItsRetriesEnd) {
    from.post_send(send, {u64{600} << 32 | mkey, local});
    let_time_pass();
    to.post_recv(local + 1000, 600, mkey);
    let_time_pass();
    EXPECT_EQ(outcomes(), "2 0 ");
    from.post_send(send, {u64{600} << 32 | mkey, local});
    let_time_pass();
    EXPECT_EQ(outcomes(), "");
    let_time_pass();
    EXPECT_EQ(outcomes(), "d:16 ");
}

TEST_F(Connections, QpThatIsDestroyedWhileItWaitsIsForgotten) {
    from.post_send(send, {u64{8} << 32 | mkey, local});
    run(MLX5_CMD_OP_DESTROY_QP, {{IFC(destroy_qp_in, qpn), from.number}});
    let_time_pass();
    EXPECT_EQ(outcomes() + broken(), "");
    EXPECT_FALSE(fabric.timers().next());
}

TEST_F(Connections, PeersMistakeFailsBothQpsAndBreaksNoRule) {
    to.post_recv(local, 8, mkey);
    transfer(rdma_read, mr_length - 4, 5);
    EXPECT_EQ(outcomes() + broken(), "e:5 d:13 ");
}

TEST_F(ProgramsConnections, AtomicWithABadLocalKeyStillChangesThePeersMemory) {
    from.post_send(atomic_fa, {mr_iova + 5, u64{rkey} << 32, 3, 0, u64{8} << 32 | 0xbad00, local});
    EXPECT_EQ(outcomes(), "d:4 ");
    EXPECT_EQ(get(dma(first_page + 0x128, 8), {0, 64}), 3);
}

TEST_F(ProgramsConnections, PeersErrorWinsOverABadLocalKeyOfARead) {
    from.post_send(rdma_read, {mr_iova, u64{0xbad00} << 32, u64{8} << 32 | 0xbad00, local});
    EXPECT_EQ(outcomes(), "d:13 ");
}

TEST_F(Connections, WriteWithImmediateDataAndABadKeyFailsThePeersReceive) {
    to.post_recv(local, 8, mkey);
    to.post_recv(local, 8, mkey);
    transfer(rdma_write_imm, mr_length - 4, 5);
    EXPECT_EQ(outcomes() + broken(), "e:11 e:5 d:13 ");
}

TEST_F(Connections, ErrorsCarryTheVendorsSyndrome) {
    to.modify(MLX5_CMD_OP_2RST_QP);
    transfer(rdma_write, 0, 8);
    transfer(rdma_write, 0, 8);
    for (int second = 0; second < 3; ++second)
        let_time_pass();
    ASSERT_EQ(cqes.size(), 2);
    EXPECT_EQ(hex(View{cqes[0]}.subspan(54, 2)) + hex(View{cqes[1]}.subspan(54, 2)), "8115f905");
}

TEST_F(ProgramsConnections, CannotChangeTheTranslationsOfAnMr) {
    std::vector<u64> segments(14);
    segments[1] = 1 << 29;
    from.post_send(umr, segments, rkey);
    EXPECT_EQ(outcomes() + broken(), "d:6 ");
}

TEST_F(ProgramsConnections, GarbageGetsItsCqeAndBreaksNoRule) {
    std::mt19937_64 random{8};
    for (int round = 0; round < 3000; ++round) {
        std::vector<u64> segments(2 * (random() % 10));
        for (u64& word : segments) {
            const u64 choices[] = {
                random(), 0, local, mr_iova, u64{rkey} << 32, random() % 600 << 32 | mkey};
            word = choices[random() % 6];
        }
        from.post_send(std::array{rdma_write, send, rdma_read, atomic_fa, umr, send_inval,
                                  WqeOpcode{0x7f}}[random() % 7],
                       segments);
        for (int second = 0; second < 4; ++second)
            let_time_pass();
        ASSERT_EQ(cqes.size(), 1);
        outcomes();
        for (TestQp* qp : {&from, &to}) {
            qp->modify(MLX5_CMD_OP_2RST_QP);
            qp->sq_counter = 0;
        }
        from.connect(to);
        to.connect(from);
    }
    EXPECT_EQ(broken(), "");
}

} // namespace sim::test
