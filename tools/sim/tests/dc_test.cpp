// SPDX-License-Identifier: GPL-2.0
// Dynamically connected transport: one initiator, and a target that it names in each WQE.
#include "loopback.h"

namespace sim::test {
namespace {

#define DCTC(member) IFC(create_dct_in, dct_context_entry.member)

struct Dc : Loopback {
    static constexpr u8 dci = 5, no_rq = 3;
    static constexpr u64 access_key = 0x1122334455667788;

    Dc() {
        initiator.buffer -= 256; // TestQp leaves room for an RQ.
        initiator.start({{QPC(primary_address_path.ack_timeout), 1}, {QPC(retry_count), 1}});
        write_at(local, "dc");
    }
    u32 create_rmp() {
#define WQ(member) IFC(create_rmp_in, ctx.wq.member)
        return create(MLX5_CMD_OP_CREATE_RMP, {{IFC(create_rmp_in, ctx.state), MLX5_RMPC_STATE_RDY},
                                               {WQ(pd), pd},
                                               {WQ(dbr_addr), new_page()},
                                               {WQ(log_wq_sz), 2},
                                               {WQ(log_wq_stride), 5},
                                               {{WQ(pas).offset, 64}, new_page()}});
#undef WQ
    }
    std::string write_with(u64 key) {
        initiator.post_send(rdma_write, {key, u64{1U << 31 | dctn} << 32 | lid, 0, 0, 0, 0, remote,
                                         u64{rkey} << 32, u64{2} << 32 | mkey, local});
        for (int retry = 0; retry < 3; ++retry)
            let_time_pass();
        return outcomes() + broken();
    }
    Bytes about_dct(u16 opcode) { return run(opcode, {{IFC(query_dct_in, dctn), dctn}}); }

    TestQp initiator{*this, dci, {{QPC(rq_type), no_rq}, {QPC(log_rq_size), 0}}};
    u32 dctn = create(MLX5_CMD_OP_CREATE_DCT, {{DCTC(pd), pd},
                                               {DCTC(cqn), cq},
                                               {DCTC(srqn_xrqn), create_rmp()},
                                               {DCTC(dc_access_key), access_key},
                                               {DCTC(mtu), 1},
                                               {DCTC(port), 1},
                                               {DCTC(rwe), 1}});
};

} // namespace

TEST_F(Dc, OnlyTheRightAccessKeyReachesTheTarget) {
    EXPECT_EQ(write_with(access_key), "0 ");
    EXPECT_EQ(text_at(remote, 2), "dc");
    write_at(local, "no");
    EXPECT_EQ(write_with(access_key + 1), "d:15 ");
    EXPECT_EQ(text_at(remote, 2), "dc");
    EXPECT_GT(get(about_dct(MLX5_CMD_OP_QUERY_DCT),
                  IFC(query_dct_out, dct_context_entry.dc_access_key_violation_count)),
              0);
}

TEST_F(Dc, TargetIsDestroyedOnlyOnceItHasDrained) {
    about_dct(MLX5_CMD_OP_DRAIN_DCT);
    about_dct(MLX5_CMD_OP_DESTROY_DCT);
    EXPECT_EQ(broken(), "qp-transition");
    EXPECT_EQ(write_with(access_key), "d:15 ");
    about_dct(MLX5_CMD_OP_DESTROY_DCT);
    EXPECT_EQ(broken(), "");
}

} // namespace sim::test
