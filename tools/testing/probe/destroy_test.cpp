// SPDX-License-Identifier: GPL-2.0
// Destroys that firmware refuses, and what a process leaves behind.
#include "endpoint.h"

#include <cstdlib>
#include <sys/mman.h>
#include <unistd.h>

namespace probe {
namespace {

void refuse(const std::string& device, const std::string& command) {
    ASSERT_EQ(std::system(("simctl fail " + device + " " + command + " --times 100").c_str()), 0);
}

template <typename Object> void stays_until_obeyed(const char* command, Owned<Object>& object) {
    refuse("mlx5_0", command);
    const int refusal = object.get_deleter()(object.get());
    refuse("mlx5_0", "none");
    Object* left = object.release();
    ASSERT_NE(refusal, 0) << command;
    EXPECT_EQ(object.get_deleter()(left), 0) << command;
}

} // namespace

TEST(Destroy, WindowThatFirmwareKeepsIsNotCalledFreed) {
    const Endpoint end{"mlx5_0"};
    auto mw = own(ibv_alloc_mw(end.pd.get(), IBV_MW_TYPE_2), ibv_dealloc_mw, "alloc_mw");
    stays_until_obeyed("DESTROY_MKEY", mw);
}

TEST(Destroy, EachObjectThatFirmwareKeepsStaysTheProcesses) {
    Endpoint end{"mlx5_0", {.has_srq = true}};
    stays_until_obeyed("DESTROY_QP", end.qp);
    stays_until_obeyed("DESTROY_RMP", end.srq);
    stays_until_obeyed("DESTROY_CQ", end.cq);
    end.mr.reset();
    stays_until_obeyed("DEALLOC_PD", end.pd);
}

// Only an mkey of more than 2^18 pages is destroyed at once. To save memory, this MR maps the same
// few pages over and over.
TEST(Destroy, HugeRegionThatAPeerCanStillWriteIsNotCalledFreed) {
    constexpr std::size_t part = 4 << 20, size = 257 * part;
    const int file = ::memfd_create("part", 0);
    check(::ftruncate(file, part), "ftruncate");
    auto* start = static_cast<char*>(::mmap(nullptr, size, PROT_NONE, MAP_SHARED, file, 0));
    for (std::size_t at = 0; at < size; at += part)
        ASSERT_NE(::mmap(start + at, part, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0),
                  MAP_FAILED);
    Pair pair;
    auto& [near, far] = pair;
    auto mr = own(ibv_reg_mr(far.pd.get(), start, size, all_access), ibv_dereg_mr, "reg_mr");
    const auto write = [&, rkey = mr->rkey] {
        near.post_send(IBV_WR_RDMA_WRITE, 8, far, [&](ibv_send_wr& wr) {
            wr.wr.rdma = {reinterpret_cast<std::uintptr_t>(start), rkey};
        });
        return near.poll_cq().status;
    };
    refuse("mlx5_1", "DESTROY_MKEY");
    const int refusal = ibv_dereg_mr(mr.get());
    refuse("mlx5_1", "none");
    ibv_mr* left = mr.release();
    if (refusal != 0) {
        EXPECT_EQ(write(), IBV_WC_SUCCESS);
        EXPECT_EQ(ibv_dereg_mr(left), 0);
    }
    EXPECT_EQ(write(), IBV_WC_REM_ACCESS_ERR);
}

// The test that runs these two cases checks which firmware objects they leave behind.
TEST(Leaving, WithOneGroupUnderTwoLids) {
    EXPECT_EXIT(
        {
            const Endpoint end("mlx5_0", {.type = IBV_QPT_UD});
            ibv_gid mgid{};
            mgid.raw[0] = 0xff;
            for (std::uint16_t lid = 0xc005; lid <= 0xc006; ++lid)
                check(ibv_attach_mcast(end.qp.get(), &mgid, lid), "attach_mcast");
            ::_exit(0);
        },
        testing::ExitedWithCode(0), "");
}

TEST(Leaving, WithAQpThatFirmwareKeeps) {
    EXPECT_EXIT(
        {
            const Endpoint end{"mlx5_0"};
            refuse("mlx5_0", "DESTROY_QP");
            ::_exit(0);
        },
        testing::ExitedWithCode(0), "");
    refuse("mlx5_0", "none");
}

} // namespace probe
