// SPDX-License-Identifier: GPL-2.0
// Page faults of the memory scheme. The events are read by byte offsets, as the kernel has them.
#include "loopback.h"

namespace sim::test {
namespace {

struct Faults : Loopback {
    Faults() {
        set_capability(IFC(odp_cap, mem_page_fault), 1, cap_odp);
        create(MLX5_CMD_OP_CREATE_EQ, {{IFC(create_eq_in, eq_context_entry.uar_page), uar},
                                       {IFC(create_eq_in, eq_context_entry.log_eq_size), 6},
                                       {IFC(create_eq_in, event_bitmask[0]), 1 << 0xc},
                                       {IFC(create_eq_in, pas[0]), new_page()}});
        connect({}, {{QPC(rnr_retry), 7}});
        pager.emplace(*this, rc, Values{{QPC(fre), 1}});
        pager->connect(*pager);
        write_at(local, "page");
    }

    // `paged` then has this one MTT for `local`, and every right.
    void map(u64 mtt) {
        Words words = registration(page_size, mask_registration);
        words[0] = u64{0x80} << 56 | 4 << 16;
        words[6] |= u64{0x3000} << 32;
        words[14] = mtt;
        pager->post_send(umr, words, paged, 0);
    }
    void resume(const Bytes& event, bool has_failed) {
#define INFO(member) IFC(page_fault_resume_in, page_fault_info.mem_page_fault_info.member)
        run(MLX5_CMD_OP_PAGE_FAULT_RESUME, {{INFO(fault_token_47_32), get(event, {8 * 38, 16})},
                                            {INFO(fault_token_31_0), get(event, {8 * 40, 32})},
                                            {INFO(error), has_failed}});
#undef INFO
        // A rig's command bypasses the BAR, whose doorbells start what is waiting.
        pager->post_send(nop, {}, 0, 0);
        let_time_pass();
    }

    std::optional<TestQp> pager;
    u32 paged = free_mkey(8);
};

} // namespace

TEST_F(Faults, SendWaitsForItsPageAndEachTokenIsAnsweredOnce) {
    map(0);
    from->post_send(rdma_write, rdma(4, paged));
    ASSERT_EQ(eqes.size(), 1);
    EXPECT_EQ(outcomes() + broken(), "");
    const Bytes event = eqes[0];
    EXPECT_EQ(get(event, {8 * 48, 32}), paged);
    EXPECT_EQ(get(event, {8 * 52, 64}), local);
    map(local | readable);
    resume(event, false);
    EXPECT_EQ(outcomes() + broken() + text_at(remote, 4), "0 page");
    resume(event, false);
    EXPECT_EQ(broken(), "unknown-object");
}

TEST_F(Faults, PageThatTheProcessLacksFailsTheRequestAndBreaksNoRule) {
    map(0);
    from->post_send(rdma_write, rdma(4, paged));
    resume(eqes.at(0), true);
    EXPECT_EQ(outcomes() + broken(), "d:4 ");
}

TEST_F(Faults, PeersWriteToAReadOnlyPageWaitsUntilItIsWritable) {
    map(local | readable);
    write_at(remote, "peer");
    from->post_send(rdma_write, {local, u64{paged} << 32, u64{4} << 32 | mkey, remote});
    EXPECT_EQ(outcomes() + text_at(local, 4), "page");
    map(local | present);
    resume(eqes.at(0), false);
    EXPECT_EQ(outcomes() + broken() + text_at(local, 4), "0 peer");
}

} // namespace sim::test
