// SPDX-License-Identifier: GPL-2.0
// Processes that end badly, and devices that go while in use.
#include "dc.h"
#include "dmabuf.h"
#include "frames.h"
#include "offloads.h"

#include <csignal>
#include <cstdlib>
#include <random>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace probe {
namespace {

// The near end's rarer objects. The far end has faulted pages into the paged regions.
struct Rarities {
    static constexpr int on_demand = all_access | IBV_ACCESS_ON_DEMAND;

    explicit Rarities(Pair& pair, bool has_implicit = true) {
        auto& [near, far] = pair;
        ibv_pd* pd = near.pd.get();
        for (const bool is_implicit : {false, has_implicit}) {
            regions.push_back(own(ibv_reg_mr(pd, is_implicit ? nullptr : buffer.memory,
                                             is_implicit ? SIZE_MAX : buffer.size, on_demand),
                                  ibv_dereg_mr, "reg_mr"));
            far.post_send(IBV_WR_RDMA_WRITE, 8, near, [&](ibv_send_wr& wr) {
                wr.wr.rdma = {reinterpret_cast<std::uintptr_t>(buffer.memory),
                              regions.back()->rkey};
            });
            EXPECT_EQ(far.poll_cq().status, IBV_WC_SUCCESS);
        }
        regions.push_back(own(ibv_reg_dmabuf_mr(pd, 0, buffer.size, 0, buffer.fd, all_access),
                              ibv_dereg_mr, "reg_dmabuf_mr"));
        ibv_alloc_dm_attr attr{.length = 64};
        dm = own(ibv_alloc_dm(near.context.get(), &attr), ibv_free_dm, "alloc_dm");
        target = make_dc(pd, near.cq.get(), near.srq.get());
    }
    void lose_pages() const {
        check(::madvise(buffer.memory, buffer.size, MADV_DONTNEED), "madvise");
    }

    Dmabuf buffer{128 << 10};
    std::vector<Owned<ibv_mr>> regions;
    Owned<ibv_dm> dm{nullptr, nullptr};
    Owned<ibv_qp> target{nullptr, nullptr};
};

template <bool has_implicit> struct BusyConnection {
    BusyConnection() {
        pair.near.post_send(IBV_WR_RDMA_READ, 1 << 20, pair.far);
        // No receive is posted, so this gets RNR NAKs for ever.
        pair.near.post_send(IBV_WR_SEND, 8, pair.far);
        pair.near.poll_cq();
    }

    Pair pair{{.bytes = 3 << 20, .has_srq = true}};
    Rarities rarities{pair, has_implicit};
    Owned<ibv_mw> mw =
        own(ibv_alloc_mw(pair.far.pd.get(), IBV_MW_TYPE_2), ibv_dealloc_mw, "alloc_mw");
};

// One of each object that only Ethernet has.
struct SteeredQp {
    SteeredQp() {
        ibv_qp_rate_limit_attr attr{.rate_limit = 1000};
        check(ibv_modify_qp_rate_limit(end.qp.get(), &attr), "rate limit");
        end.post_send(IBV_WR_SEND, 60, end);
        end.poll_cq();
    }

    RawEnd end{"mlx5_0"};
    Owned<ibv_wq> wq = make_wq(end.pd.get(), end.cq.get());
    Owned<ibv_rwq_ind_table> table = make_table({wq.get()});
    Owned<ibv_qp> rss = make_rss(end.pd.get(), table.get());
    Owned<ibv_counters> counters = make_counters(end.context.get(), {IBV_COUNTER_PACKETS});
    Owned<mlx5dv_flow_matcher> matcher = make_matcher(end.context.get());
    Owned<ibv_flow> matched = make_matched_flow(matcher.get(), rss.get());
    Owned<ibv_flow> sniffer = make_flow(end, {.type = IBV_FLOW_ATTR_SNIFFER});
    Owned<ibv_flow> counted =
        make_flow(end, {.flags = IBV_FLOW_ATTR_FLAGS_EGRESS},
                  ibv_flow_spec_counter_action{IBV_FLOW_SPEC_ACTION_COUNT, 0, counters.get()});
};

// The caller checks that nothing is left.
template <typename Objects> void kill_their_maker_at_any_point() {
    const auto started = std::chrono::steady_clock::now();
    Objects{};
    const auto round = std::chrono::steady_clock::now() - started;
    std::mt19937 random{1};
    for (int kills = 0; kills < 20; ++kills) {
        const pid_t child = ::fork();
        if (child == 0)
            for (;;)
                Objects{};
        std::this_thread::sleep_for(round * (random() % 100) / 60);
        ::kill(child, SIGKILL);
        int status = 0;
        ::waitpid(child, &status, 0);
        ASSERT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    }
}

} // namespace

// The caller counts the objects after this, since what is made at the first use stays.
TEST(Lifetime, UsesEachKindOnce) {
    Pair pair{{.has_srq = true}};
    const Rarities rarities{pair};
}

TEST(Lifetime, KilledAtAnyPoint) { kill_their_maker_at_any_point<BusyConnection<true>>(); }

TEST(Lifetime, KilledWithoutAnImplicitRegion) {
    kill_their_maker_at_any_point<BusyConnection<false>>();
}

// The first fault in an implicit region names its null mkey, and not the region's own.
TEST(Lifetime, ImplicitRegionGoesDuringItsFirstFault) {
    std::mt19937 random{1};
    for (int round = 0; round < 20; ++round) {
        Pair pair;
        auto& [near, far] = pair;
        char target[8]{};
        auto region = own(ibv_reg_mr(near.pd.get(), nullptr, SIZE_MAX, Rarities::on_demand),
                          ibv_dereg_mr, "reg_mr");
        far.post_send(IBV_WR_RDMA_WRITE, sizeof(target), near, [&](ibv_send_wr& wr) {
            wr.wr.rdma = {reinterpret_cast<std::uintptr_t>(target), region->rkey};
        });
        std::this_thread::sleep_for(std::chrono::microseconds{random() % 5000});
        ASSERT_EQ(ibv_dereg_mr(region.release()), 0);
        const ibv_wc_status status = far.poll_cq().status;
        EXPECT_TRUE(status == IBV_WC_SUCCESS || status == IBV_WC_REM_ACCESS_ERR) << status;
    }
}

TEST(Lifetime, HearsThatFirmwareHasDied) {
    ::setenv("RDMAV_ALLOW_DISASSOC_DESTROY", "1", 1);
    Pair pair{{.bytes = 3 << 20, .has_srq = true}};
    const Rarities rarities{pair};
    pair.near.post_send(IBV_WR_SEND, 8,
                        pair.far); // no receive is posted, so it gets RNR NAKs for ever
    ASSERT_EQ(std::system("simctl crash mlx5_0"), 0);
    EXPECT_EQ(pair.near.async_event(), IBV_EVENT_DEVICE_FATAL);
    rarities.lose_pages();
    EXPECT_FALSE(ibv_alloc_pd(pair.near.context.get()));
}

TEST(Lifetime, StaysOpenWhileTheDriverGoes) {
    const char* unload = std::getenv("UNLOAD");
    ASSERT_TRUE(unload);
    ::setenv("RDMAV_ALLOW_DISASSOC_DESTROY", "1", 1);
    Pair pair{{.bytes = 3 << 20, .has_srq = true}};
    auto& [near, far] = pair;
    const Rarities rarities{pair};
    near.post_send(IBV_WR_SEND, 8, far);
    ASSERT_EQ(std::system(unload), 0);
    EXPECT_EQ(near.async_event(), IBV_EVENT_DEVICE_FATAL);
    near.post_send(IBV_WR_SEND, 8, far); // its UAR is now plain memory
    rarities.lose_pages();
    EXPECT_FALSE(ibv_alloc_pd(near.context.get()));
    EXPECT_EQ(errno, EIO);
}

TEST(EthernetLifetime, UsesEachKindOnce) { SteeredQp{}; }
TEST(EthernetLifetime, KilledAtAnyPoint) { kill_their_maker_at_any_point<SteeredQp>(); }

TEST(EthernetLifetime, HearsThatFirmwareHasDied) {
    ::setenv("RDMAV_ALLOW_DISASSOC_DESTROY", "1", 1);
    SteeredQp steered;
    ASSERT_EQ(std::system("simctl crash mlx5_0"), 0);
    EXPECT_EQ(steered.end.async_event(), IBV_EVENT_DEVICE_FATAL);
    EXPECT_THROW(make_wq(steered.end.pd.get(), steered.end.cq.get()), std::exception);
}

} // namespace probe
