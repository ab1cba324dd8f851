// SPDX-License-Identifier: GPL-2.0
// Which pages a process has pinned, and which of them a peer reaches.
#include "endpoint.h"

#include <fstream>
#include <sys/mman.h>
#include <unistd.h>

namespace probe {
namespace {

const std::size_t page_size = ::getpagesize();

long pinned_pages() {
    std::ifstream status{"/proc/self/status"};
    std::string word;
    while (status >> word && word != "VmPin:")
        continue;
    long kibibytes = -64;
    status >> kibibytes;
    return kibibytes * 1024 / static_cast<long>(page_size);
}

char* map_page(char first_byte, char* at = nullptr) {
    void* page = ::mmap(at, page_size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : 0), -1, 0);
    check(page == MAP_FAILED ? -1 : 0, "mmap");
    return &(*static_cast<char*>(page) = first_byte);
}

} // namespace

TEST(Regions, QueuesShareThePageOfTheirDoorbellRecords) {
    const Endpoint end{"mlx5_0"};
    const long before = pinned_pages();
    std::vector<Owned<ibv_cq>> cqs;
    while (cqs.size() < 40)
        cqs.push_back(own(ibv_create_cq(end.context.get(), 1, nullptr, nullptr, 0), ibv_destroy_cq,
                          "create_cq"));
    EXPECT_EQ(pinned_pages(), before + 40);
    cqs.clear();
    EXPECT_EQ(pinned_pages(), before);
}

TEST(Regions, RegisteredPagesAreCounted) {
    const Endpoint end{"mlx5_0"};
    const long before = device_attribute("reg_pages");
    auto mr = own(ibv_reg_mr(end.pd.get(), map_page(0), page_size, 0), ibv_dereg_mr, "reg_mr");
    EXPECT_EQ(device_attribute("reg_pages"), before + 1);
    mr.reset();
    EXPECT_EQ(device_attribute("reg_pages"), before);
}

TEST(Regions, ChangeOfAccessKeepsThePagesWhateverIsMappedNow) {
    constexpr int reading = IBV_ACCESS_REMOTE_READ, writing = reading | IBV_ACCESS_LOCAL_WRITE;
    const std::pair<int, int> changes[] = {
        {writing, reading}, {writing, all_access}, {reading, writing}};
    Pair pair;
    auto& [near, far] = pair;
    for (const auto& [before, after] : changes) {
        char* page = map_page('o');
        const auto mr =
            own(ibv_reg_mr(far.pd.get(), page, page_size, before), ibv_dereg_mr, "reg_mr");
        map_page('n', page);
        const int failed =
            ibv_rereg_mr(mr.get(), IBV_REREG_MR_CHANGE_ACCESS, nullptr, nullptr, 0, after);
        EXPECT_EQ(failed ? errno : 0, before == reading ? EACCES : 0);
        near.memory[0] = 0;
        near.post_send(IBV_WR_RDMA_READ, 1, far, [&](ibv_send_wr& wr) {
            wr.wr.rdma = {reinterpret_cast<std::uintptr_t>(page), mr->rkey};
        });
        EXPECT_EQ(near.poll_cq().status, IBV_WC_SUCCESS);
        EXPECT_EQ(near.memory[0], 'o');
    }
}

TEST(Regions, MovedRegionKeepsItsKeyOnlyUnderStock) {
    const Endpoint end{"mlx5_0"};
    const auto mr =
        own(ibv_reg_mr(end.pd.get(), map_page(0), page_size, 0), ibv_dereg_mr, "reg_mr");
    const std::uint32_t rkey = mr->rkey;
    check(
        ibv_rereg_mr(mr.get(), IBV_REREG_MR_CHANGE_TRANSLATION, nullptr, map_page(0), page_size, 0),
        "rereg_mr");
    EXPECT_EQ(mr->rkey == rkey, is_stock());
}

} // namespace probe
