// SPDX-License-Identifier: GPL-2.0
// What a program sees of the paths that a real adapter's capabilities open.
#include "endpoint.h"

#include <cstdlib>
#include <infiniband/mlx5dv.h>
#include <set>

namespace probe {
namespace {

bool starts_alike(const Endpoint& one, const Endpoint& other, std::size_t size) {
    return std::equal(one.memory.begin(), one.memory.begin() + size, other.memory.begin());
}

// Whether a message's data waits in its CQE until that is polled.
bool is_scattered(std::size_t size) {
    Pair pair;
    auto& [near, far] = pair;
    fill(near.memory, 1);
    far.post_recv(1, 0, 100);
    near.post_send(IBV_WR_SEND, size, far);
    EXPECT_EQ(near.poll_cq().status, IBV_WC_SUCCESS);
    const bool has_landed = starts_alike(near, far, size);
    EXPECT_EQ(far.poll_cq().byte_len, size);
    EXPECT_TRUE(starts_alike(near, far, size));
    return !has_landed;
}

// What a write takes from the buffer that a read before it fills with 1, over many tries.
std::set<int> written_behind_read(unsigned flags) {
    Pair pair;
    auto& [near, far] = pair;
    std::set<int> seen;
    for (int round = 0; round < 40; ++round) {
        near.memory[0] = 0;
        far.memory[0] = 1;
        ibv_send_wr write{};
        near.post_send(IBV_WR_RDMA_READ, 100, far, [&](ibv_send_wr& read) {
            write = read;
            write.opcode = IBV_WR_RDMA_WRITE;
            write.send_flags |= flags;
            read.send_flags = 0;
            read.next = &write;
        });
        EXPECT_EQ(near.poll_cq().status, IBV_WC_SUCCESS);
        seen.insert(far.memory[0]);
    }
    return seen;
}

} // namespace

TEST(HardwarePaths, QpGetsABlueFlameRegister) {
    const Endpoint end{"mlx5_0"};
    mlx5dv_qp details{};
    mlx5dv_obj objects{.qp = {end.qp.get(), &details}};
    check(mlx5dv_init_obj(&objects, MLX5DV_OBJ_QP), "init_obj");
    EXPECT_EQ(details.bf.size, 256);
}

TEST(HardwarePaths, ShortSendsAreScatteredToTheirCqe) {
    EXPECT_TRUE(is_scattered(32));
    EXPECT_FALSE(is_scattered(33));
    ::setenv("MLX5_CQE_SIZE", "128", 1);
    EXPECT_TRUE(is_scattered(64));
    EXPECT_FALSE(is_scattered(65));
    ::unsetenv("MLX5_CQE_SIZE");
}

TEST(HardwarePaths, ShortReadComesThroughItsCqe) {
    Pair pair{{.signals_all = true}};
    auto& [near, far] = pair;
    fill(far.memory, 2);
    near.post_send(IBV_WR_RDMA_READ, 32, far);
    far.post_recv(1, 100, 0);
    near.post_send(IBV_WR_SEND, 0, far, [](ibv_send_wr& wr) { wr.send_flags |= IBV_SEND_FENCE; });
    EXPECT_EQ(far.poll_cq().status, IBV_WC_SUCCESS);
    EXPECT_FALSE(starts_alike(near, far, 32));
    EXPECT_EQ(near.poll_cq().byte_len, 32);
    EXPECT_TRUE(starts_alike(near, far, 32));
}

TEST(HardwarePaths, OnlyAFenceKeepsAWriteBehindARead) {
    EXPECT_EQ(written_behind_read(0), (std::set{0, 1}));
    EXPECT_EQ(written_behind_read(IBV_SEND_FENCE), std::set{1});
}

TEST(HardwarePaths, CompressedAndPaddedCqCompletesItsReceives) {
    Endpoint near{"mlx5_0"}, far{"mlx5_1"};
    ibv_cq_init_attr_ex attr{.cqe = 63};
    mlx5dv_cq_init_attr options{.comp_mask = MLX5DV_CQ_INIT_ATTR_MASK_COMPRESSED_CQE |
                                             MLX5DV_CQ_INIT_ATTR_MASK_FLAGS |
                                             MLX5DV_CQ_INIT_ATTR_MASK_CQE_SIZE,
                                .cqe_comp_res_format = MLX5DV_CQE_RES_FORMAT_CSUM,
                                .flags = MLX5DV_CQ_INIT_ATTR_FLAGS_CQE_PAD,
                                .cqe_size = 128};
    far.qp.reset();
    far.cq = own(ibv_cq_ex_to_cq(mlx5dv_create_cq(far.context.get(), &attr, &options)),
                 ibv_destroy_cq, "create_cq");
    far.create_qp({});
    near.connect(far);
    far.connect(near);
    far.post_recv(1, 0, 500);
    near.post_send(IBV_WR_SEND, 500, far);
    EXPECT_EQ(far.poll_cq().byte_len, 500);
}

TEST(HardwarePaths, CqCanBeModerated) {
    const Endpoint end{"mlx5_0"};
    ibv_modify_cq_attr attr{.attr_mask = IBV_CQ_ATTR_MODERATE, .moderate = {16, 4095}};
    EXPECT_EQ(ibv_modify_cq(end.cq.get(), &attr), 0);
}

TEST(HardwarePaths, ConnectionOptionsOfOneQpSuitAnother) {
    Endpoint near{"mlx5_0"}, far{"mlx5_1"};
    ibv_ece offered{}, agreed{};
    check(ibv_query_ece(near.qp.get(), &offered), "query_ece");
    check(ibv_set_ece(far.qp.get(), &offered), "set_ece");
    far.connect(near);
    check(ibv_query_ece(far.qp.get(), &agreed), "query_ece");
    EXPECT_NE(offered.options, 0);
    EXPECT_EQ(agreed.options, offered.options);
}

TEST(HardwarePaths, NullRegionWritesZeros) {
    Pair pair;
    auto& [near, far] = pair;
    fill(far.memory, 3);
    const auto null = own(ibv_alloc_null_mr(near.pd.get()), ibv_dereg_mr, "alloc_null_mr");
    near.post_send(IBV_WR_RDMA_WRITE, far.memory.size(), far,
                   [&](ibv_send_wr& wr) { wr.sg_list->lkey = null->lkey; });
    EXPECT_EQ(near.poll_cq().status, IBV_WC_SUCCESS);
    EXPECT_TRUE(far.memory == near.memory);
}

TEST(HardwarePaths, BadKeyWithImmediateDataFailsTheReceiveToo) {
    Pair pair;
    auto& [near, far] = pair;
    far.post_recv(1, 0, 0);
    near.post_send(IBV_WR_RDMA_WRITE_WITH_IMM, 8, far, [](ibv_send_wr& wr) { ++wr.wr.rdma.rkey; });
    const ibv_wc failed = near.poll_cq();
    EXPECT_EQ(failed.status, IBV_WC_REM_ACCESS_ERR);
    EXPECT_EQ(failed.vendor_err, 0x88);
    EXPECT_EQ(far.poll_cq().status, IBV_WC_LOC_ACCESS_ERR);
}

} // namespace probe
