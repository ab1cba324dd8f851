// SPDX-License-Identifier: GPL-2.0
// What both drivers must do alike.
#include "endpoint.h"

#include <cstring>
#include <endian.h>
#include <thread>
#include <utility>

namespace probe {

TEST(Traffic, LargeRegionsAreWrittenAndReadWhole) {
    Pair pair{{.bytes = (40 << 20) + 12345}};
    auto& [near, far] = pair;
    fill(near.memory, 1);
    near.post_send(IBV_WR_RDMA_WRITE, near.memory.size(), far);
    ASSERT_EQ(near.poll_cq().status, IBV_WC_SUCCESS);
    EXPECT_TRUE(near.memory == far.memory);
    fill(far.memory, 2);
    near.post_send(IBV_WR_RDMA_READ, near.memory.size(), far);
    EXPECT_EQ(near.poll_cq().byte_len, near.memory.size());
    EXPECT_TRUE(near.memory == far.memory);
}

TEST(Traffic, ImmediateAndInlineDataArrive) {
    for (const ibv_qp_type type : {IBV_QPT_RC, IBV_QPT_UC}) {
        Pair pair{{.type = type}};
        auto& [near, far] = pair;
        fill(near.memory, 3);
        far.post_recv(7, 0, 0);
        near.post_send(IBV_WR_RDMA_WRITE_WITH_IMM, 50, far, [](ibv_send_wr& wr) {
            wr.imm_data = htobe32(0x01020304);
            wr.send_flags |= IBV_SEND_INLINE;
            wr.sg_list->lkey = 0;
        });
        const ibv_wc got = far.poll_cq();
        EXPECT_TRUE(got.wr_id == 7 && got.opcode == IBV_WC_RECV_RDMA_WITH_IMM &&
                    got.byte_len == 50);
        EXPECT_EQ(be32toh(got.imm_data), 0x01020304);
        EXPECT_EQ(std::memcmp(near.memory.data(), far.memory.data(), 50), 0);
    }
}

TEST(Traffic, AtomicsReturnWhatWasThere) {
    Pair pair;
    auto& [near, far] = pair;
    const auto word = [](const Endpoint& end) {
        return *reinterpret_cast<const std::uint64_t*>(end.memory.data());
    };
    const auto run = [&](ibv_wr_opcode opcode, std::uint64_t compare_or_add, std::uint64_t swap) {
        near.post_send(opcode, 8, far, [&](ibv_send_wr& wr) {
            wr.wr.atomic.compare_add = compare_or_add;
            wr.wr.atomic.swap = swap;
        });
        EXPECT_EQ(near.poll_cq().status, IBV_WC_SUCCESS);
        return word(near);
    };
    EXPECT_EQ(run(IBV_WR_ATOMIC_FETCH_AND_ADD, 0x1ff, 0), 0);
    EXPECT_EQ(run(IBV_WR_ATOMIC_CMP_AND_SWP, 5, 6), 0x1ff);
    EXPECT_EQ(run(IBV_WR_ATOMIC_CMP_AND_SWP, 0x1ff, 9), 0x1ff);
    EXPECT_EQ(word(far), 9);
}

TEST(Traffic, SendWaitsForItsReceiveOrGivesUp) {
    Pair patient, hasty{{}, 1};
    patient.near.post_send(IBV_WR_SEND, 3000, patient.far);
    hasty.near.post_send(IBV_WR_SEND, 3000, hasty.far);
    EXPECT_EQ(hasty.near.poll_cq().status, IBV_WC_RNR_RETRY_EXC_ERR);
    patient.far.post_recv(1, 0, 3000);
    EXPECT_EQ(patient.near.poll_cq().status, IBV_WC_SUCCESS);
    EXPECT_EQ(patient.far.poll_cq().byte_len, 3000);
}

TEST(Traffic, SilentPeerExhaustsTheRetriesAndTheRestIsFlushed) {
    Pair pair;
    auto& [near, far] = pair;
    far.move_to(IBV_QPS_RESET);
    near.post_send(IBV_WR_RDMA_WRITE, 8, far);
    near.post_send(IBV_WR_RDMA_WRITE, 8, far);
    const ibv_wc failed = near.poll_cq();
    EXPECT_EQ(failed.status, IBV_WC_RETRY_EXC_ERR);
    EXPECT_EQ(failed.vendor_err, 129);
    EXPECT_EQ(near.poll_cq().status, IBV_WC_WR_FLUSH_ERR);
    near.post_recv(1, 0, 8);
    EXPECT_EQ(near.poll_cq().status, IBV_WC_WR_FLUSH_ERR);
}

TEST(Traffic, WriteOneBytePastItsKeyChangesNothing) {
    Pair pair;
    auto& [near, far] = pair;
    const auto before = far.memory;
    fill(near.memory, 4);
    near.post_send(IBV_WR_RDMA_WRITE, near.memory.size(), far,
                   [](ibv_send_wr& wr) { ++wr.wr.rdma.remote_addr; });
    EXPECT_EQ(near.poll_cq().status, IBV_WC_REM_ACCESS_ERR);
    EXPECT_EQ(far.async_event(), IBV_EVENT_QP_ACCESS_ERR);
    EXPECT_TRUE(far.memory == before);
}

TEST(Traffic, KeyOfAnotherProcessIsOfNoUse) {
    Pair pair;
    const Endpoint other{"mlx5_0"};
    pair.near.post_send(IBV_WR_RDMA_WRITE, 100, pair.far,
                        [&](ibv_send_wr& wr) { *wr.sg_list = other.sge(0, 100); });
    EXPECT_EQ(pair.near.poll_cq().status, IBV_WC_LOC_PROT_ERR);
}

TEST(Traffic, MessageTooLongForItsReceiveFailsAtBothEnds) {
    Pair pair;
    pair.far.post_recv(1, 0, 2999);
    pair.near.post_send(IBV_WR_SEND, 3000, pair.far);
    EXPECT_EQ(pair.far.poll_cq().status, IBV_WC_LOC_LEN_ERR);
    EXPECT_EQ(pair.near.poll_cq().status, IBV_WC_REM_INV_REQ_ERR);
}

TEST(Traffic, ReregisteringMovesARegionAndChangesItsAccess) {
    Pair pair;
    auto& [near, far] = pair;
    far.memory = std::vector<std::uint8_t>(4 << 20);
    check(ibv_rereg_mr(far.mr.get(), IBV_REREG_MR_CHANGE_TRANSLATION, nullptr, far.memory.data(),
                       far.memory.size(), 0),
          "rereg");
    check(ibv_rereg_mr(far.mr.get(), IBV_REREG_MR_CHANGE_ACCESS, nullptr, nullptr, 0,
                       IBV_ACCESS_REMOTE_READ),
          "rereg");
    far.memory[99] = 42;
    near.post_send(IBV_WR_RDMA_READ, 100, far);
    EXPECT_EQ(near.poll_cq().status, IBV_WC_SUCCESS);
    EXPECT_EQ(near.memory[99], 42);
    near.post_send(IBV_WR_RDMA_WRITE, 100, far);
    EXPECT_EQ(near.poll_cq().status, IBV_WC_REM_ACCESS_ERR);
}

// A driver may give the second MR the first one's mkey.
TEST(Traffic, FreedRegionIsOutOfReachAndTheNextWorks) {
    for (const std::size_t bytes : {3000, 9 << 20}) {
        Pair pair{{.bytes = bytes}};
        auto& [near, far] = pair;
        far.mr.reset();
        const auto old_memory = std::exchange(far.memory, std::vector<std::uint8_t>(bytes));
        far.mr = own(ibv_reg_mr(far.pd.get(), far.memory.data(), bytes, all_access), ibv_dereg_mr,
                     "reg");
        fill(near.memory, 5);
        near.post_send(IBV_WR_RDMA_WRITE, bytes, far);
        ASSERT_EQ(near.poll_cq().status, IBV_WC_SUCCESS);
        EXPECT_TRUE(far.memory == near.memory && old_memory != near.memory);
    }
    Pair pair;
    pair.near.post_send(IBV_WR_RDMA_WRITE, 8, pair.far, [&](ibv_send_wr&) { pair.far.mr.reset(); });
    EXPECT_EQ(pair.near.poll_cq().status, IBV_WC_REM_ACCESS_ERR);
}

TEST(Traffic, ResizedCqKeepsWhatWasWaiting) {
    Pair pair;
    auto& [near, far] = pair;
    for (std::uint64_t id = 0; id < 200; ++id) {
        far.post_recv(id, 0, 8);
        near.post_send(IBV_WR_SEND, 8, far);
        ASSERT_EQ(near.poll_cq().status, IBV_WC_SUCCESS);
        if (id == 40)
            check(ibv_resize_cq(far.cq.get(), 500), "resize_cq");
        if (id >= 50) {
            ASSERT_EQ(far.poll_cq().wr_id, id - 50);
        }
    }
    EXPECT_EQ(far.cq->cqe, 511);
}

TEST(Traffic, SrqAndItsQpTellOfTheirEvents) {
    Endpoint near{"mlx5_0"}, far{"mlx5_1", {.has_srq = true}};
    near.connect(far);
    far.connect(near, false);
    for (std::uint64_t id = 0; id < 3; ++id)
        far.post_recv(id, 0, 8);
    ibv_srq_attr attr{.srq_limit = 2};
    check(ibv_modify_srq(far.srq.get(), &attr, IBV_SRQ_LIMIT), "modify_srq");
    near.post_send(IBV_WR_SEND, 8, far);
    EXPECT_EQ(far.async_event(), IBV_EVENT_COMM_EST);
    near.post_send(IBV_WR_SEND, 8, far);
    EXPECT_EQ(far.async_event(), IBV_EVENT_SRQ_LIMIT_REACHED);
    check(ibv_query_srq(far.srq.get(), &attr), "query_srq");
    EXPECT_EQ(attr.srq_limit, 0);
    far.move_to(IBV_QPS_ERR);
    EXPECT_EQ(far.async_event(), IBV_EVENT_QP_LAST_WQE_REACHED);
}

TEST(Traffic, MulticastReachesMembersUntilTheyLeave) {
    Endpoint sender{"mlx5_0", {.type = IBV_QPT_UD}}, member{"mlx5_0", {.type = IBV_QPT_UD}};
    sender.connect(member);
    member.connect(sender);
    constexpr std::uint16_t mlid = 0xc3f0;
    ibv_ah_attr ah_attr{
        .grh = {.dgid = {{0xff, 0x12, 0x34}}}, .dlid = mlid, .is_global = 1, .port_num = 1};
    const auto ah = own(ibv_create_ah(sender.pd.get(), &ah_attr), ibv_destroy_ah, "create_ah");
    const auto send = [&] {
        sender.post_send(IBV_WR_SEND, 8, member,
                         [&](ibv_send_wr& wr) { wr.wr.ud = {ah.get(), 0xffffff, qkey}; });
        EXPECT_EQ(sender.poll_cq().status, IBV_WC_SUCCESS);
    };
    member.post_recv(1, 0, 48);
    member.post_recv(2, 0, 48);
    check(ibv_attach_mcast(member.qp.get(), &ah_attr.grh.dgid, mlid), "attach");
    send();
    EXPECT_EQ(member.poll_cq().wc_flags & IBV_WC_GRH, IBV_WC_GRH);
    check(ibv_detach_mcast(member.qp.get(), &ah_attr.grh.dgid, mlid), "detach");
    send();
    member.move_to(IBV_QPS_ERR);
    EXPECT_EQ(member.poll_cq().status, IBV_WC_WR_FLUSH_ERR);
}

TEST(Traffic, QueryGivesBackWhatWasSet) {
    const Pair pair{{}, 3};
    const ibv_qp_attr attr = pair.near.query();
    EXPECT_TRUE(attr.qp_state == IBV_QPS_RTS && attr.path_mtu == IBV_MTU_1024 &&
                attr.port_num == 1);
    EXPECT_TRUE(attr.dest_qp_num == pair.far.qp->qp_num && attr.ah_attr.dlid == pair.far.lid);
    EXPECT_TRUE(attr.rnr_retry == 3 && attr.retry_cnt == 1 && attr.timeout == 14 &&
                attr.max_rd_atomic == 4);
    EXPECT_EQ(attr.qp_access_flags, all_access & ~IBV_ACCESS_LOCAL_WRITE);
}

} // namespace probe
