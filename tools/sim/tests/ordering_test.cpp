// SPDX-License-Identifier: GPL-2.0
// What the seed reorders, and what it must not.
#include "loopback.h"

#include <set>

namespace sim::test {
namespace {

using Results = std::set<std::string>;

struct Ordering : Loopback {
    // What `experiment` gives under the first 16 seeds. Each time its QPs are new.
    template <typename Experiment> Results under_each_seed(Experiment experiment) {
        Results results;
        const u64 first_free_page = next_page;
        for (u32 seed = 1; seed <= 16; ++seed) {
            next_page = first_free_page;
            std::ranges::fill(Span{memory}.subspan(local), 0);
            connect();
            function->defer_work(seed);
            results.insert(experiment());
        }
        return results;
    }
    std::string finish() {
        function->run_backlog(true);
        return outcomes() + broken();
    }
    Results write_behind_read(u8 flags) {
        return under_each_seed([&] {
            write_at(local, "old");
            write_at(remote, "new");
            from->post_send(rdma_read, rdma(3));
            from->post_send(nop, {});
            from->post_send(rdma_write, rdma(3), 0, signaled | flags);
            const std::string completed = finish();
            return completed + text_at(remote, 3);
        });
    }
    Results behind_registration(u8 opcode, u8 flags) {
        return under_each_seed([&] {
            const u32 key = free_mkey(8);
            from->post_send(umr, registration(page_size), key);
            from->post_send(opcode, opcode == umr ? invalidation() : rdma(8, key), key,
                            signaled | flags);
            from->post_send(rdma_write, rdma(8, key), 0, signaled | strong_ordering);
            return finish();
        });
    }
    Results registration_behind_invalidation(u8 umr_fence, u8 flags) {
        set_capability(CAP(umr_fence), umr_fence);
        return under_each_seed([&] {
            const u32 key = free_mkey(8, {{MKC(free), 0}});
            from->post_send(umr, invalidation(), key);
            from->post_send(umr, registration(page_size), key, signaled | flags);
            return finish();
        });
    }
};

} // namespace

TEST_F(Ordering, WriteMayGatherBeforeAnEarlierReadLandsUnlessItIsFenced) {
    for (const u8 flags : {u8{0}, u8{small_fence}})
        EXPECT_THAT(write_behind_read(flags), ElementsAre("0 0 0 new", "0 0 0 old"));
    for (const u8 flags : {fence, strong_ordering, small_and_fence})
        EXPECT_THAT(write_behind_read(flags), ElementsAre("0 0 0 new"));
}

TEST_F(Ordering, WriteMayFindItsKeyNotYetRegistered) {
    EXPECT_THAT(behind_registration(rdma_write, 0), ElementsAre("0 0 0 ", "0 d:4 d:5 key-access"));
    EXPECT_THAT(behind_registration(rdma_write, small_fence), ElementsAre("0 0 0 "));
}

TEST_F(Ordering, InvalidationMayPassARegistrationAndLeaveTheKeyValid) {
    EXPECT_THAT(behind_registration(umr, 0), ElementsAre("0 0 0 ", "0 0 d:4 key-access"));
    EXPECT_THAT(behind_registration(umr, small_fence), ElementsAre("0 0 d:4 key-access"));
}

TEST_F(Ordering, InvalidationMayTakeAwayTheKeyOfAnEarlierRead) {
    const auto invalidating = [&](u8 flags) {
        return under_each_seed([&] {
            const u32 key = free_mkey(8);
            from->post_send(umr, registration(page_size), key);
            from->post_send(rdma_read, rdma(8, key), 0, signaled | small_fence);
            from->post_send(umr, invalidation(), key, signaled | flags);
            return finish();
        });
    };
    EXPECT_THAT(invalidating(small_fence), ElementsAre("0 0 0 ", "0 d:4 d:5 key-access"));
    EXPECT_THAT(invalidating(fence), ElementsAre("0 0 0 "));
}

TEST_F(Ordering, RegistrationNeedsTheFenceThatTheCapabilityNames) {
    const Results safe{"0 0 "}, racy{"0 0 ", "0 d:6 key-access"};
    EXPECT_EQ(registration_behind_invalidation(MLX5_CAP_UMR_FENCE_NONE, 0), safe);
    EXPECT_EQ(registration_behind_invalidation(MLX5_CAP_UMR_FENCE_SMALL, 0), racy);
    EXPECT_EQ(registration_behind_invalidation(MLX5_CAP_UMR_FENCE_SMALL, small_fence), safe);
    EXPECT_EQ(registration_behind_invalidation(MLX5_CAP_UMR_FENCE_STRONG, small_fence), racy);
    EXPECT_EQ(registration_behind_invalidation(MLX5_CAP_UMR_FENCE_STRONG, strong_ordering), safe);
}

TEST_F(Ordering, QueuesRunInAnyOrderAndEachInItsOwn) {
    const auto experiment = [&] {
        for (TestQp* qp : {&*from, &*to, &*from, &*to})
            qp->post_send(nop, {});
        function->run_backlog(true);
        std::string order;
        for (const Bytes& entry : cqes)
            order +=
                std::format("{}{} ", get(entry, {456, 24}) == from->number ? 'a' : 'b', entry[61]);
        outcomes();
        return order;
    };
    EXPECT_THAT(under_each_seed(experiment), ElementsAre("a0 a1 b0 b1 ", "b0 b1 a0 a1 "));
}

TEST_F(Ordering, CommandsThatWaitTogetherRunInTheOrderOfTheSeed) {
    const u64 queue = new_page();
    const auto write_register = [&](u64 offset, u32 value) {
        Bytes word(4);
        set(word, {0, 32}, value);
        function->write_bar(offset, word);
    };
    write_register(0x14, queue);
    // The new PDs' numbers tell in which order three slots ran.
    const auto order_under = [&](u32 seed) {
        function->defer_work(seed);
        const u32 first = create(MLX5_CMD_OP_ALLOC_PD) + 1;
        for (unsigned slot = 0; slot < 3; ++slot) {
            const Span entry = dma(queue + 64 * slot, 64);
            entry[0] = 7, entry[7] = entry[59] = 16, entry[63] = 1;
            set(entry, {128, 16}, MLX5_CMD_OP_ALLOC_PD);
            write_register(0x18, 1 << slot);
        }
        function->run_backlog(true);
        std::string order;
        for (unsigned slot = 0; slot < 3; ++slot)
            order += std::to_string(get(dma(queue + 64 * slot + 40, 4), {8, 24}) - first);
        return order;
    };
    Results orders;
    for (u32 seed = 1; seed <= 64; ++seed) {
        const std::string order = order_under(seed);
        EXPECT_EQ(order_under(seed), order);
        orders.insert(order);
    }
    EXPECT_THAT(orders, ElementsAre("012", "021", "102", "120", "201", "210"));
    EXPECT_EQ(broken(), "");
}

TEST_F(Ordering, WorkOfAQpThatIsResetMeanwhileIsDropped) {
    connect();
    function->defer_work(1);
    from->post_send(nop, {});
    from->post_send(nop, {}); // this one releases the first doorbell, and is itself held
    from->modify(MLX5_CMD_OP_2RST_QP);
    function->run_backlog(false);
    EXPECT_EQ(outcomes() + broken(), "");
}

} // namespace sim::test
