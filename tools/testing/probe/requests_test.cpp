// SPDX-License-Identifier: GPL-2.0
// What Planar refuses. These go to the driver by write(), with parts that libmlx5 would never send.
#include "endpoint.h"

#include <fcntl.h>
#include <fstream>
#include <infiniband/mlx5dv.h>
#include <iterator>
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx5-abi.h>
#include <set>
#include <sys/mman.h>
#include <unistd.h>

namespace probe {
namespace {

constexpr std::size_t page_size = 4096;

struct Requests : testing::Test {
    // The UAR that libmlx5 has made for a context.
    static mlx5dv_devx_uar uar_of(const Endpoint& end) {
        return *mlx5dv_devx_alloc_uar(end.context.get(), MLX5DV_UAR_ALLOC_TYPE_NC);
    }

    // Returns the error number. What the command makes is freed with the context.
    template <typename Reply, typename Cmd, typename Ucmd>
    int ask(std::uint32_t command, Cmd cmd, Ucmd ucmd, std::uint64_t tail, std::size_t cut) {
        struct {
            Reply resp;
            std::uint64_t uresp[8];
        } reply{};
        cmd.response = reinterpret_cast<std::uintptr_t>(&reply);
        const std::size_t size =
            sizeof(ib_uverbs_cmd_hdr) + sizeof(cmd) + sizeof(ucmd) + sizeof(tail) - cut;
        const ib_uverbs_cmd_hdr header{command, static_cast<std::uint16_t>(size / 4),
                                       sizeof(reply) / 4};
        std::string bytes;
        const auto append = [&](const auto& part) {
            bytes.append(reinterpret_cast<const char*>(&part), sizeof(part));
        };
        append(header), append(cmd), append(ucmd), append(tail);
        return ::write(self.context->cmd_fd, bytes.data(), size) < 0 ? errno : 0;
    }

    int make_cq(const std::function<void(mlx5_ib_create_cq&)>& spoil, std::uint64_t tail = 0,
                std::size_t cut = 0) {
        mlx5_ib_create_cq ucmd{.buf_addr = buffer,
                               .db_addr = buffer + page_size,
                               .cqe_size = 64,
                               .flags = MLX5_IB_CREATE_CQ_FLAGS_UAR_PAGE_INDEX,
                               .uar_page_index = static_cast<std::uint16_t>(uar_of(self).page_id)};
        spoil(ucmd);
        return ask<ib_uverbs_create_cq_resp>(IB_USER_VERBS_CMD_CREATE_CQ,
                                             ib_uverbs_create_cq{.cqe = 63, .comp_channel = -1},
                                             ucmd, tail, cut);
    }

    int make_qp(const std::function<void(mlx5_ib_create_qp&)>& spoil) {
        mlx5_ib_create_qp ucmd{.buf_addr = buffer,
                               .db_addr = buffer + page_size,
                               .sq_wqe_count = 16,
                               .rq_wqe_count = 16,
                               .rq_wqe_shift = 4,
                               .flags = MLX5_QP_FLAG_UAR_PAGE_INDEX,
                               .bfreg_index = uar_of(self).page_id};
        spoil(ucmd);
        const ib_uverbs_create_qp cmd{.pd_handle = self.pd->handle,
                                      .send_cq_handle = self.cq->handle,
                                      .recv_cq_handle = self.cq->handle,
                                      .max_send_wr = 16,
                                      .max_recv_wr = 16,
                                      .qp_type = IBV_QPT_RC};
        return ask<ib_uverbs_create_qp_resp>(IB_USER_VERBS_CMD_CREATE_QP, cmd, ucmd, 0, 0);
    }

    int map(off_t offset, int protection, std::size_t size = page_size) const {
        void* mapped = ::mmap(nullptr, size, protection, MAP_SHARED, self.context->cmd_fd, offset);
        return mapped == MAP_FAILED ? errno : ::munmap(mapped, size);
    }

    Endpoint self{"mlx5_0"}, other{"mlx5_0"};
    std::uint64_t buffer = (self.sge(0, 0).addr + page_size) & -page_size;
};

} // namespace

TEST_F(Requests, MalformedCqIsRefused) {
    using Cq = mlx5_ib_create_cq;
    EXPECT_EQ(make_cq([](Cq&) {}), 0);
    EXPECT_EQ(make_cq([](Cq&) {}, 1), EOPNOTSUPP);
    EXPECT_EQ(make_cq([](Cq&) {}, 0, 24), EINVAL);
    EXPECT_EQ(make_cq([](Cq& cq) { cq.cqe_size = 32; }), EINVAL);
    EXPECT_EQ(make_cq([](Cq& cq) { cq.reserved1 = 1; }), EINVAL);
    EXPECT_EQ(make_cq([](Cq& cq) { cq.flags |= 0x80; }), EOPNOTSUPP);
    EXPECT_EQ(make_cq([](Cq& cq) { cq.buf_addr += 64; }), EINVAL);
    EXPECT_EQ(make_cq([](Cq& cq) { cq.db_addr -= 4; }), EINVAL);
    EXPECT_EQ(make_cq([](Cq& cq) { cq.buf_addr = page_size; }), EFAULT);
}

TEST_F(Requests, MalformedQpIsRefused) {
    using Qp = mlx5_ib_create_qp;
    EXPECT_EQ(make_qp([](Qp&) {}), 0);
    EXPECT_EQ(make_qp([](Qp& qp) { qp.sq_wqe_count = 17; }), EINVAL);
    EXPECT_EQ(make_qp([](Qp& qp) { qp.rq_wqe_count = 1U << 31; }), EINVAL);
    for (const unsigned shift : {0, 3, 10, 36, -1})
        EXPECT_EQ(make_qp([&](Qp& qp) { qp.rq_wqe_shift = shift; }), EINVAL) << shift;
    EXPECT_EQ(make_qp([](Qp& qp) { qp.uidx = 1U << 24; }), EINVAL);
    EXPECT_EQ(make_qp([](Qp& qp) { qp.reserved = 1; }), EINVAL);
    EXPECT_EQ(make_qp([](Qp& qp) { qp.flags |= MLX5_QP_FLAG_TYPE_DCI; }), EOPNOTSUPP);
}

TEST_F(Requests, UarOfAnotherIsRefused) {
    constexpr std::uint32_t kernels = 4;
    for (const std::uint32_t index : {uar_of(other).page_id, kernels}) {
        EXPECT_EQ(make_cq([&](mlx5_ib_create_cq& cq) { cq.uar_page_index = index; }), EINVAL);
        EXPECT_EQ(make_qp([&](mlx5_ib_create_qp& qp) { qp.bfreg_index = index; }), EINVAL);
    }
}

TEST_F(Requests, OnlyOwnUarsAndTheClockCanBeMapped) {
    constexpr off_t clock = (MLX5_IB_MMAP_CORE_CLOCK << 8) * page_size;
    const mlx5dv_devx_uar* others =
        mlx5dv_devx_alloc_uar(other.context.get(), MLX5DV_UAR_ALLOC_TYPE_NC_DEDICATED);
    ASSERT_TRUE(others);
    EXPECT_EQ(map(uar_of(self).mmap_off, PROT_WRITE), 0);
    EXPECT_EQ(map(uar_of(self).mmap_off, PROT_WRITE, 2 * page_size), EINVAL);
    EXPECT_EQ(map(others->mmap_off, PROT_WRITE), EINVAL);
    EXPECT_EQ(map(0, PROT_WRITE), EINVAL);
    EXPECT_EQ(map(clock, PROT_READ), 0);
    EXPECT_EQ(map(clock, PROT_WRITE), EPERM);
}

TEST_F(Requests, WhatWeLackIsNotAdvertisedAndNotSupported) {
    ibv_device_attr_ex device{};
    check(ibv_query_device_ex(self.context.get(), nullptr, &device), "query_device");
    EXPECT_EQ(device.tm_caps.max_num_tags + device.rss_caps.supported_qpts, 0);
    const auto refusal = [](const void* made) { return made ? 0 : errno; };
    mlx5dv_context_attr devx{.flags = MLX5DV_CONTEXT_FLAGS_DEVX};
    EXPECT_EQ(refusal(mlx5dv_open_device(self.context->device, &devx)), EOPNOTSUPP);
    ibv_wq_init_attr wq_attr{.max_wr = 1, .max_sge = 1, .pd = self.pd.get(), .cq = self.cq.get()};
    EXPECT_EQ(refusal(ibv_create_wq(self.context.get(), &wq_attr)), EOPNOTSUPP);
}

TEST_F(Requests, StaleKeyDoesNotOpenTheNextRegion) {
    Pair pair;
    auto& [near, far] = pair;
    const std::uint32_t stale = far.mr->rkey;
    far.mr.reset();
    far.mr = own(ibv_reg_mr(far.pd.get(), far.memory.data(), far.memory.size(), all_access),
                 ibv_dereg_mr, "reg");
    ASSERT_EQ(far.mr->rkey >> 8, stale >> 8);
    near.post_send(IBV_WR_RDMA_WRITE, 8, far, [&](ibv_send_wr& wr) { wr.wr.rdma.rkey = stale; });
    EXPECT_EQ(near.poll_cq().status, IBV_WC_REM_ACCESS_ERR);
}

TEST(QpTypes, CreationSucceedsExactlyWhenListed) {
    const std::pair<const char*, ibv_qp_type> types[] = {{"RC", IBV_QPT_RC},
                                                         {"UC", IBV_QPT_UC},
                                                         {"UD", IBV_QPT_UD},
                                                         {"RAW_PACKET", IBV_QPT_RAW_PACKET},
                                                         {"XRC_INI", IBV_QPT_XRC_SEND},
                                                         {"XRC_TGT", IBV_QPT_XRC_RECV}};
    for (const std::string device : {"mlx5_0", "mlx5_1"}) {
        std::ifstream file{"/sys/class/infiniband/" + device + "/ports/1/planar/qp_types"};
        const std::set<std::string> listed{std::istream_iterator<std::string>{file}, {}};
        const Endpoint end{device,
                           {.type = listed.contains("RC") ? IBV_QPT_RC : IBV_QPT_RAW_PACKET}};
        ibv_xrcd_init_attr fresh{IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1, O_CREAT};
        const auto xrcd =
            own(ibv_open_xrcd(end.context.get(), &fresh), ibv_close_xrcd, "open_xrcd");
        for (const auto& [name, type] : types) {
            ibv_qp_init_attr_ex attr{.send_cq = end.cq.get(),
                                     .recv_cq = end.cq.get(),
                                     .cap = {1, 0, 1},
                                     .qp_type = type,
                                     .comp_mask = type == IBV_QPT_XRC_RECV ? IBV_QP_INIT_ATTR_XRCD
                                                                           : IBV_QP_INIT_ATTR_PD,
                                     .pd = end.pd.get(),
                                     .xrcd = xrcd.get()};
            const Owned<ibv_qp> qp{ibv_create_qp_ex(end.context.get(), &attr), ibv_destroy_qp};
            const int error = qp ? 0 : errno;
            EXPECT_EQ(error, listed.contains(name) ? 0 : EOPNOTSUPP) << device << ' ' << name;
        }
    }
}

} // namespace probe
