// SPDX-License-Identifier: GPL-2.0
// Processes that end badly, and devices that go while in use.
#include "endpoint.h"

#include <csignal>
#include <cstdlib>
#include <random>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace probe {
namespace {

[[noreturn]] void churn() {
    for (;;) {
        Pair pair{{.bytes = 3 << 20, .has_srq = true}};
        const auto mw =
            own(ibv_alloc_mw(pair.far.pd.get(), IBV_MW_TYPE_2), ibv_dealloc_mw, "alloc_mw");
        pair.near.post_send(IBV_WR_RDMA_READ, 1 << 20, pair.far);
        pair.near.post_send(IBV_WR_SEND, 8,
                            pair.far); // no receive is posted, so it gets RNR NAKs for ever
        pair.near.poll_cq();
    }
}

} // namespace

// The caller checks that nothing is left.
TEST(Lifetime, KilledAtAnyPoint) {
    const auto started = std::chrono::steady_clock::now();
    std::make_unique<Pair>(EndpointAttr{.bytes = 3 << 20}).reset();
    const auto round = std::chrono::steady_clock::now() - started;
    std::mt19937 random{1};
    for (int kills = 0; kills < 20; ++kills) {
        const pid_t child = ::fork();
        if (child == 0)
            churn();
        std::this_thread::sleep_for(round * (random() % 100) / 60);
        ::kill(child, SIGKILL);
        int status = 0;
        ::waitpid(child, &status, 0);
        ASSERT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    }
}

TEST(Lifetime, HearsThatFirmwareHasDied) {
    ::setenv("RDMAV_ALLOW_DISASSOC_DESTROY", "1", 1);
    Pair pair{{.bytes = 3 << 20}};
    pair.near.post_send(IBV_WR_SEND, 8,
                        pair.far); // no receive is posted, so it gets RNR NAKs for ever
    ASSERT_EQ(std::system("simctl crash mlx5_0"), 0);
    EXPECT_EQ(pair.near.async_event(), IBV_EVENT_DEVICE_FATAL);
    EXPECT_FALSE(ibv_alloc_pd(pair.near.context.get()));
}

TEST(Lifetime, StaysOpenWhileTheDriverGoes) {
    const char* unload = std::getenv("UNLOAD");
    ASSERT_TRUE(unload);
    ::setenv("RDMAV_ALLOW_DISASSOC_DESTROY", "1", 1);
    Pair pair{{.bytes = 3 << 20, .has_srq = true}};
    auto& [near, far] = pair;
    near.post_send(IBV_WR_SEND, 8, far);
    ASSERT_EQ(std::system(unload), 0);
    EXPECT_EQ(near.async_event(), IBV_EVENT_DEVICE_FATAL);
    near.post_send(IBV_WR_SEND, 8, far); // its UAR is now plain memory
    EXPECT_FALSE(ibv_alloc_pd(near.context.get()));
    EXPECT_EQ(errno, EIO);
}

} // namespace probe
