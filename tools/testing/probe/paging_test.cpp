// SPDX-License-Identifier: GPL-2.0
// Memory that is not pinned in the usual way: on-demand paging, dma-buf and device memory.
#include "dmabuf.h"

#include <atomic>
#include <sched.h>
#include <sys/wait.h>
#include <thread>

namespace probe {
namespace {

// The file that one case maps must be longer than this.
const std::uint32_t page_size = ::getpagesize(), size = std::min(64 * page_size, 2U << 20);

// The far end has the region, and the near end reaches into it.
struct Reaching : testing::Test, Pair {
    ibv_wc_status access(ibv_wr_opcode opcode, std::uint64_t iova) {
        near.post_send(opcode, 1, far, [&](ibv_send_wr& wr) { wr.wr.rdma = {iova, region->rkey}; });
        return near.poll_cq().status;
    }
    char read(std::uint64_t iova) {
        EXPECT_EQ(access(IBV_WR_RDMA_READ, iova), IBV_WC_SUCCESS);
        return static_cast<char>(near.memory[0]);
    }
    void write(std::uint64_t iova, char value) {
        near.memory[0] = value;
        EXPECT_EQ(access(IBV_WR_RDMA_WRITE, iova), IBV_WC_SUCCESS);
    }

    Owned<ibv_mr> region{nullptr, nullptr};
};

// The parameter says whether the region is implicit.
struct Paging : Reaching, testing::WithParamInterface<bool> {
    ~Paging() override { ::munmap(memory, size); }

    static char* map(char* at = nullptr, int fd = -1) {
        void* mapped =
            ::mmap(at, size, fd < 0 ? PROT_READ | PROT_WRITE : PROT_READ,
                   MAP_PRIVATE | (fd < 0 ? MAP_ANONYMOUS : 0) | (at ? MAP_FIXED : 0), fd, 0);
        check(mapped == MAP_FAILED ? -1 : 0, "mmap");
        return static_cast<char*>(mapped);
    }
    void reg(int access = all_access) {
        region = own(ibv_reg_mr(far.pd.get(), GetParam() ? nullptr : memory,
                                GetParam() ? SIZE_MAX : size, access | IBV_ACCESS_ON_DEMAND),
                     ibv_dereg_mr, "reg_mr");
    }

    char* memory = map();
    std::uint64_t iova = reinterpret_cast<std::uintptr_t>(memory);
};

// Reclaim cannot take a page that waits in another processor's batch. Each drains its own on
// madvise.
void drain_lru_batches(char* memory) {
    cpu_set_t all, one;
    check(::sched_getaffinity(0, sizeof(all), &all), "sched_getaffinity");
    for (int cpu = 0; cpu < CPU_COUNT(&all); ++cpu) {
        CPU_ZERO(&one);
        CPU_SET(cpu, &one);
        check(::sched_setaffinity(0, sizeof(one), &one), "sched_setaffinity");
        check(::madvise(memory + size - page_size, page_size, MADV_COLD), "madvise");
    }
    check(::sched_setaffinity(0, sizeof(all), &all), "sched_setaffinity");
}

using Unmapping = Paging;

INSTANTIATE_TEST_SUITE_P(Memory, Unmapping, testing::Bool());
INSTANTIATE_TEST_SUITE_P(Memory, Paging, testing::Bool());

} // namespace

TEST_P(Paging, RegionFollowsWhatIsMappedNow) {
    reg();
    write(iova + size - 1, 'k');
    write(iova, 'o');
    EXPECT_EQ(memory[0], 'o');
    check(::munmap(memory, page_size), "munmap");
    check(::mmap(memory, page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
                 -1, 0) == MAP_FAILED
              ? -1
              : 0,
          "mmap");
    memory[0] = 'n';
    EXPECT_EQ(read(iova), 'n');
    EXPECT_EQ(read(iova + size - 1), 'k');
}

TEST_P(Paging, PeerCannotReachWhatIsUnmapped) {
    reg();
    write(iova + size - 1, 'k');
    write(iova, 'o');
    check(::munmap(memory, page_size), "munmap");
    EXPECT_NE(access(IBV_WR_RDMA_WRITE, iova), IBV_WC_SUCCESS);
}

TEST_P(Paging, PeersWriteAfterAForkReachesOnlyTheParent) {
    reg();
    // This page stays mapped, since mlx5_ib can fail a fault in a part that has just become empty.
    check(::madvise(memory + size - page_size, page_size, MADV_DONTFORK), "madvise");
    write(iova + size - 1, 'k');
    write(iova, 'o');
    int written[2];
    check(::pipe(written), "pipe");
    const pid_t child = ::fork();
    if (char byte = 0; child == 0)
        ::_exit(::read(written[0], &byte, 1) == 1 ? memory[0] : 0);
    write(iova, 'n');
    int status = 0;
    EXPECT_TRUE(::write(written[1], "", 1) == 1 && ::waitpid(child, &status, 0) == child);
    EXPECT_EQ(WEXITSTATUS(status), 'o');
    EXPECT_EQ(memory[0], 'n');
}

// A guest has no swap, so only a file's pages can be reclaimed. Nothing else maps this one.
TEST_P(Paging, ReclaimTakesAPageAndTheNextReadBringsItBack) {
    const int fd = ::open("/usr/bin/perl", O_RDONLY);
    map(memory, fd);
    ::close(fd);
    reg(IBV_ACCESS_REMOTE_READ);
    EXPECT_EQ(read(iova + size - 1), memory[size - 1]);
    unsigned char is_resident = 1;
    for (int tries = 0; tries < 10 && is_resident & 1; ++tries) {
        EXPECT_EQ(read(iova + 1), 'E');
        EXPECT_EQ(*static_cast<volatile char*>(memory + 1), 'E'); // only mapped pages are paged out
        drain_lru_batches(memory);
        check(::madvise(memory, size / 2, MADV_PAGEOUT), "madvise");
        check(::mincore(memory, page_size, &is_resident), "mincore");
    }
    ASSERT_FALSE(is_resident & 1);
    EXPECT_EQ(read(iova + 2), 'L');
    check(::mincore(memory, page_size, &is_resident), "mincore");
    EXPECT_TRUE(is_resident & 1);
}

TEST_P(Paging, PrefetchMakesThePagesPresent) {
    reg();
    ibv_sge sge{iova + page_size, page_size, region->lkey};
    check(ibv_advise_mr(far.pd.get(), IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, IBV_ADVISE_MR_FLAG_FLUSH,
                        &sge, 1),
          "advise_mr");
    unsigned char is_resident[3]{};
    check(::mincore(memory, 3 * page_size, is_resident), "mincore");
    EXPECT_TRUE(!is_resident[0] && is_resident[1] && !is_resident[2]);
}

// munmap lets readers see the hole a moment before it tells the driver.
TEST_P(Unmapping, RacesWithAPrefetchThatDoesNotFault) {
    reg();
    write(iova, 'o');
    std::atomic<int> advices{0};
    const std::jthread adviser{[&](const std::stop_token& stop) {
        for (ibv_sge sge{iova, size, region->lkey}; !stop.stop_requested(); ++advices)
            EXPECT_EQ(ibv_advise_mr(far.pd.get(), IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT,
                                    IBV_ADVISE_MR_FLAG_FLUSH, &sge, 1),
                      0);
    }};
    for (int round = 0; round < 300; ++round) {
        memory[0] = 'n';
        for (const int mapped = advices + 2; advices < mapped;)
            std::this_thread::yield();
        check(::munmap(memory, size), "munmap");
        map(memory);
    }
    memory[0] = 'k';
    EXPECT_EQ(read(iova), 'k');
}

TEST_F(Reaching, DmabufIsReachedAtItsOffset) {
    const std::uint64_t iova = 5 * page_size + 8, offset = page_size + 8;
    const Dmabuf buffer{size};
    region =
        own(ibv_reg_dmabuf_mr(far.pd.get(), offset, size - offset, iova, buffer.fd, all_access),
            ibv_dereg_mr, "reg_dmabuf_mr");
    buffer.memory[size - 1] = 'z';
    write(iova, 'a');
    EXPECT_EQ(buffer.memory[offset], 'a');
    EXPECT_EQ(read(iova + size - offset - 1), 'z');
    EXPECT_EQ(access(IBV_WR_RDMA_READ, iova + size - offset), IBV_WC_REM_ACCESS_ERR);
    EXPECT_FALSE(ibv_reg_dmabuf_mr(far.pd.get(), 0, size + 1, 0, buffer.fd, all_access));
    EXPECT_FALSE(ibv_reg_dmabuf_mr(far.pd.get(), 0, size, 0, STDIN_FILENO, all_access));
}

TEST_F(Reaching, DeviceMemoryShowsItsLastOwnersDataOnlyUnderStock) {
    ibv_alloc_dm_attr attr{.length = 2 * page_size};
    for (const bool is_second : {false, true}) {
        const auto dm = own(ibv_alloc_dm(far.context.get(), &attr), ibv_free_dm, "alloc_dm");
        region = own(ibv_reg_dm_mr(far.pd.get(), dm.get(), page_size, 64,
                                   all_access | IBV_ACCESS_ZERO_BASED),
                     ibv_dereg_mr, "reg_dm_mr");
        if (is_second) {
            EXPECT_EQ(read(4), is_stock() ? 'd' : 0);
        }
        check(ibv_memcpy_to_dm(dm.get(), page_size + 4, "data", 4), "memcpy_to_dm");
        EXPECT_EQ(read(6), 't');
        region.reset();
    }
}

} // namespace probe
