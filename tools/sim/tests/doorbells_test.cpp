// SPDX-License-Identifier: GPL-2.0
// Plain doorbells, BlueFlame, the fast path, and signed WQEs.
#include "loopback.h"

namespace sim::test {
namespace {

struct Doorbells : Loopback {
    // As mlx5_core's test of write combining does, this signals the copy but not the WQE in memory.
    static Words signaled_copy(TestQp& qp, u8 opcode = nop, const Words& segments = {}) {
        Words words = qp.write_send(opcode, segments, 0, 0);
        words[1] |= u64{signaled} << 32;
        words.resize((words.size() + 7) / 8 * 8);
        return words;
    }
    // If `is_slow`, the adapter finds nothing else to do after each word.
    void blueflame(const Words& words, bool is_slow = false) {
        buffer ^= 0x100;
        for (std::size_t i = 0; i < words.size(); ++i) {
            write_doorbell(bfreg + buffer + 8 * i, words[i]);
            if (is_slow)
                function->run_backlog(true);
        }
    }
    std::string finish() {
        function->run_backlog(true);
        return outcomes() + broken();
    }

    u64 buffer = 0;
};

} // namespace

TEST_F(Doorbells, CopyOfSeveralBlocksIsWhatRuns) {
    connect();
    function->defer_work(1);
    Words segments{remote, u64{rkey} << 32, u64{0x80000000 | 100} << 32};
    segments.resize(16);
    Words words = signaled_copy(*from, rdma_write, segments);
    words[16] = 0x0102030405060708; // its last inline bytes
    blueflame(words);
    EXPECT_EQ(finish(), "0 ");
    EXPECT_EQ(hex(dma(remote + 92, 8)), "0102030405060708");
}

TEST_F(Doorbells, EachIsCountedOnceHoweverManyWordsItHas) {
    connect();
    function->defer_work(1);
    const u64 before = function->doorbells();
    blueflame(signaled_copy(*from));
    EXPECT_EQ(finish(), "0 ");
    EXPECT_EQ(function->doorbells() - before, 1);
}

TEST_F(Doorbells, SlowCopiesRunOnceEachAndAreSoonWaitedFor) {
    connect();
    function->defer_work(1);
    for (int count = 0; count < 6; ++count)
        blueflame(signaled_copy(*from), true);
    ASSERT_EQ(cqes.size(), 2);
    EXPECT_EQ(cqes[0][61], 4);
    EXPECT_EQ(finish(), "0 0 ");

    from->post_send(nop, {});
    EXPECT_EQ(finish(), "");
    let_time_pass(std::chrono::milliseconds{1});
    EXPECT_EQ(finish(), "0 ");
    from->post_send(nop, {});
    EXPECT_EQ(finish(), "0 ");
}

TEST_F(Doorbells, SqOfAnInfinibandFunctionRunsCopiesThatLagBehindItsRecord) {
    TestQp poster{*this, ud};
    poster.number = create_nic_queue(MLX5_CMD_OP_CREATE_SQ,
                                     {{IFC(create_sq_in, ctx.wq.dbr_addr), poster.db_record},
                                      {IFC(create_sq_in, ctx.wq.page_offset), 4},
                                      {{IFC(create_sq_in, ctx.wq.pas).offset, 64}, poster.buffer}});
    run(MLX5_CMD_OP_MODIFY_SQ, {{IFC(modify_sq_in, sqn), poster.number},
                                {IFC(modify_sq_in, ctx.state), MLX5_SQC_STATE_RDY}});
    function->defer_work(1);
    const Words first = signaled_copy(poster), second = signaled_copy(poster);
    blueflame(first);
    EXPECT_EQ(finish(), "0 ");
    blueflame(second);
    EXPECT_EQ(finish(), "0 ");
}

TEST_F(Doorbells, CopyNeedsTheCapabilityAndMustHaveNoGap) {
    connect();
    const Words words = signaled_copy(*from);
    write_doorbell(bfreg, words[0]);
    write_doorbell(bfreg + 16, words[2]);
    EXPECT_EQ(finish(), "doorbell");
    set_capability(CAP(bf), 0);
    write_doorbell(bfreg + 8, words[1]);
    EXPECT_EQ(finish(), "doorbell");
}

TEST_F(Doorbells, FastPathIsForLatencySensitiveQpsAlone) {
    for (const bool is_sensitive : {false, true}) {
        connect({{QPC(latency_sensitive), is_sensitive}});
        const u64 doorbell = from->write_send(nop, {})[0];
        write_doorbell(is_sensitive ? bfreg : fast_path_bfreg, doorbell);
        EXPECT_EQ(finish(), "doorbell");
        write_doorbell(is_sensitive ? fast_path_bfreg : bfreg, doorbell);
        EXPECT_EQ(finish(), "0 ");
    }
}

TEST_F(Doorbells, SignedQpChecksItsSendsAndSkipsTheSegmentOfItsReceives) {
    connect({{QPC(wq_signature), 1}, {QPC(log_rq_stride), 1}, {QPC(log_rq_size), 3}});
    to->post_recv(0, 0, 0);
    to->post_recv(remote, 5, mkey);
    set(dma(to->db_record, 4), {0, 32}, 1); // the two are the halves of one WQE
    write_at(local, "hello");
    const u64 doorbell = from->write_send(send, {u64{5} << 32 | mkey, local})[0];
    const Span entry = dma(from->buffer + 256, 32);
    entry[8] = ~std::ranges::fold_left(entry, 0, std::bit_xor{});
    write_doorbell(bfreg, doorbell);
    EXPECT_EQ(finish() + text_at(remote, 5), "2 0 hello");
    from->post_send(nop, {});
    EXPECT_EQ(finish(), "d:2 work-request");
}

} // namespace sim::test
