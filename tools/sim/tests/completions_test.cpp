// SPDX-License-Identifier: GPL-2.0
// What a CQE can carry, how it is written, and when it raises its event.
#include "loopback.h"

namespace sim::test {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view letters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-*/";

struct Completions : Loopback {
    u32 own_cq(u64 cqe_sz, const Values& more = {}) {
        return create_cq(entries, Values{{CQC(cqe_sz), cqe_sz}, {CQC(log_cq_size), 5}} + more);
    }
    void send_letters(u32 size) {
        write_at(local, letters);
        to->post_recv(remote, 100, mkey);
        from->post_send(send, {u64{size} << 32 | mkey, local});
    }
    void arm(u32 cqn) { write_doorbell(0x20, u64{completed} << 32 | cqn); }

    u64 entries = new_page();
};

} // namespace

TEST_F(Completions, ShortSendGoesToTheCqeAndNotToMemory) {
    connect({{QPC(cqn_rcv), own_cq(0)}, {QPC(cs_res), 1}});
    send_letters(32);
    EXPECT_EQ(text_at(entries, 32), letters.substr(0, 32));
    EXPECT_EQ(dma(entries, 64)[63], 0x24);
    EXPECT_EQ(dma(remote, 1)[0], 0);
    send_letters(33);
    EXPECT_EQ(dma(entries + 64, 64)[63], 0x20);
    EXPECT_EQ(text_at(remote, 33), letters.substr(0, 33));
    to->post_recv(remote, 7, mkey);
    from->post_send(send, {u64{8} << 32 | mkey, local});
    EXPECT_EQ(outcomes() + broken(), "2 0 2 0 e:1 d:12 ");
}

TEST_F(Completions, EntryOf128BytesTakes64InItsFirstHalf) {
    connect({{QPC(cqn_rcv), own_cq(1)}, {QPC(cs_res), 2}});
    send_letters(64);
    send_letters(5);
    EXPECT_EQ(text_at(entries, 64) + text_at(entries + 192, 5),
              std::string{letters.substr(0, 64)} + "abcde");
    EXPECT_THAT((std::array{memory[entries + 127], memory[entries + 255]}),
                ElementsAre(0x28, 0x24));
    TestQp{*this, rc, {{QPC(cs_res), 2}}};
    EXPECT_EQ(broken(), "bad-field");
}

TEST_F(Completions, ResponseGoesToTheCqeOnlyIfThereIsOne) {
    connect({{QPC(cqn_snd), own_cq(0)}, {QPC(cs_req), 0x11}});
    write_at(remote, letters);
    from->post_send(rdma_read, rdma(20));
    from->post_send(atomic_fa, {remote, u64{rkey} << 32, 0, 0, u64{8} << 32 | mkey, local});
    EXPECT_EQ(text_at(entries, 20) + text_at(entries + 64, 8), "abcdefghijklmnopqrstabcdefgh");
    EXPECT_EQ(dma(entries, 64)[63], 0x04);
    EXPECT_EQ(dma(local, 1)[0], 0);
    from->post_send(rdma_read, rdma(20), 0, 0);
    EXPECT_EQ(text_at(local, 20), letters.substr(0, 20));
}

TEST_F(Completions, PaddedEntryIsWrittenWhole) {
    for (const u64 cqe_sz : {1, 2}) {
        memory[entries] = 0xff;
        connect({{QPC(cqn_snd), own_cq(cqe_sz)}});
        from->post_send(nop, {});
        EXPECT_EQ(memory[entries], cqe_sz == 2 ? 0 : 0xff);
    }
}

TEST_F(Completions, EndPaddingFillsTheCacheLineButNotPastTheBuffer) {
    connect({{QPC(end_padding_mode), 1}});
    for (const auto& [size, padded] : {std::pair{10U, 64U}, {64U, 64U}, {65U, 100U}}) {
        std::ranges::fill(dma(remote, 128), 0xff);
        send_letters(size);
        EXPECT_EQ(std::ranges::count(dma(remote, 128), 0), padded - size);
        EXPECT_EQ(memory[remote + padded], 0xff);
    }
}

// The session is read as mlx5_core's en_rx.c reads it.
TEST_F(Completions, SendsThatArriveTogetherAreCompressedAcrossTheEndOfTheCq) {
    const u32 cqn = own_cq(0, {{CQC(cqe_comp_en), 1}, {CQC(mini_cqe_res_format), 1}, {CQC(oi), 1}});
    TestQp sender{*this, uc}, receiver{*this, uc, {{QPC(cqn_rcv), cqn}}};
    sender.connect(receiver);
    receiver.connect(sender);
    u32 index = 0;
    const auto slot = [&](u32 place) { return dma(entries + (index + place) % 32 * 64, 64); };
    for (const u32 count : {1, 2, 8, 9, 11, 16}) {
        set(dma(cq_db_record, 4), {0, 32}, index);
        u64 doorbell = 0;
        for (u32 i = 0; i < count; ++i) {
            receiver.post_recv(remote, 100, mkey);
            doorbell = sender.write_send(send, {u64{i + 40} << 32 | mkey, local}, 0, 0)[0];
        }
        write_doorbell(bfreg, doorbell);
        EXPECT_EQ(slot(0)[63], (count > 1 ? 0x2c : 0x20) | index / 32);
        EXPECT_EQ(get(slot(0), {352, 32}), count > 1 ? count : 40);
        EXPECT_EQ(get(slot(0), {480, 16}), index);
        for (u32 i = 0; count > 1 && i < count; ++i)
            EXPECT_EQ(get(slot(i < 8 ? 1 : i / 8 * 8), {i % 8 * 64 + 32, 32}), i + 40);
        index += count;
    }
    EXPECT_EQ(broken(), "");
}

TEST_F(Completions, ModeratedEventWaitsForItsCountOrItsPeriod) {
    connect();
    run(MLX5_CMD_OP_MODIFY_CQ, {{IFC(modify_cq_in, cqn), cq},
                                {IFC(modify_cq_in, modify_field_select_resize_field_select), 3},
                                {CQC(cq_period), 100},
                                {CQC(cq_max_count), 3}});
    arm(cq);
    for (const std::size_t events : {0, 0, 1}) {
        from->post_send(nop, {});
        EXPECT_EQ(eqes.size(), events);
    }
    let_time_pass(50us);
    arm(cq);
    from->post_send(nop, {});
    let_time_pass(99us);
    EXPECT_EQ(eqes.size(), 1);
    let_time_pass(1us);
    EXPECT_EQ(eqes.size(), 2);
}

TEST_F(Completions, PeriodCanStartAgainAtEachCqe) {
    const u32 cqn =
        own_cq(0, {{CQC(cq_period), 100}, {CQC(cq_max_count), 9}, {CQC(cq_period_mode), 1}});
    connect({{QPC(cqn_snd), cqn}});
    arm(cqn);
    for (int count = 0; count < 3; ++count) {
        from->post_send(nop, {});
        let_time_pass(60us);
    }
    EXPECT_EQ(eqes.size(), 0);
    let_time_pass(40us);
    EXPECT_EQ(eqes.size(), 1);
}

TEST_F(Completions, TimestampHasTheFormatOfItsQp) {
    set_capability(CAP(sq_ts_format), 2);
    let_time_pass(2s + 5ns);
    for (const auto& [format, stamp] : {std::pair<u64, u64>{0, 2'000'000'005}, {2, 0x200000005}}) {
        connect({{QPC(ts_format), format}});
        from->post_send(nop, {});
        EXPECT_EQ(get(cqes.back(), {384, 64}), stamp);
    }
    Bytes real_time(8);
    function->read_bar(0x1040, real_time);
    EXPECT_EQ(hex(real_time), "0000000200000005");
}

} // namespace sim::test
