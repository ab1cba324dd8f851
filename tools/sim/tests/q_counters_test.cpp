// SPDX-License-Identifier: GPL-2.0
#include "loopback.h"

namespace sim::test {
namespace {

#define COUNT(set, name) count(set, IFC(query_q_counter_out, name))

struct QCounters : Loopback {
    explicit QCounters(bool is_ethernet = false) : Loopback{is_ethernet} {
        connect({}, {{QPC(counter_set_id), first}});
    }

    u64 count(u32 set, Field name) {
        return get(
            run(MLX5_CMD_OP_QUERY_Q_COUNTER, {{IFC(query_q_counter_in, counter_set_id), set}}),
            name);
    }
    // As mlx5_ib does, this fills in nothing but the set.
    void move(const TestQp& qp, u32 set) {
        run(MLX5_CMD_OP_RTS2RTS_QP, {{IFC(rts2rts_qp_in, qpn), qp.number},
                                     {IFC(rts2rts_qp_in, opt_param_mask), 1 << 25},
                                     {QPC(counter_set_id), set}});
    }
    void dealloc(u32 set) {
        run(MLX5_CMD_OP_DEALLOC_Q_COUNTER, {{IFC(dealloc_q_counter_in, counter_set_id), set}});
    }
    std::pair<u64, u64> adaptive_counts_of_an_unanswered_write() {
        to->modify(MLX5_CMD_OP_2RST_QP);
        from->post_send(rdma_write, rdma(8));
        for (int second = 0; second < 3; ++second)
            let_time_pass();
        EXPECT_EQ(COUNT(first, local_ack_timeout_err), 3);
        return {COUNT(first, roce_adp_retrans), COUNT(first, roce_adp_retrans_to)};
    }

    u32 first = create(MLX5_CMD_OP_ALLOC_Q_COUNTER), second = create(MLX5_CMD_OP_ALLOC_Q_COUNTER);
};

struct RoceQCounters : QCounters {
    RoceQCounters() : QCounters{true} {}
};

} // namespace

TEST_F(QCounters, QpCountsInTheSetThatItWasMovedTo) {
    from->post_send(rdma_write, rdma(8));
    move(*to, second);
    from->post_send(rdma_write, rdma(8));
    from->post_send(rdma_write, rdma(8));
    EXPECT_EQ(COUNT(first, rx_write_requests), 1);
    EXPECT_EQ(COUNT(second, rx_write_requests), 2);
    TestQp datagrams{*this, ud};
    datagrams.start();
    move(datagrams, second);
    EXPECT_EQ(broken(), "");
    move(*to, 99);
    set_capability(CAP(rts2rts_qp_counters_set_id), 0);
    move(*to, first);
    EXPECT_EQ(broken(), "unknown-object bad-field");
}

TEST_F(QCounters, SetIsInUseOnlyByAQpThatCouldBeMoved) {
    move(*to, second);
    dealloc(second);
    EXPECT_EQ(broken(), "object-in-use");
    to->modify(MLX5_CMD_OP_2ERR_QP);
    dealloc(second);
    EXPECT_EQ(broken(), "");
}

TEST_F(QCounters, ResponseThatSkipsAnotherIsAnImpliedNak) {
    to->modify(MLX5_CMD_OP_2RST_QP);
    from->post_send(rdma_read, rdma(300));
    function->receive(function->vport().port.data_link(),
                      {.transport = Transport::rc,
                       .operation = Operation::rdma_read_response,
                       .first = false,
                       .dest_qp = from->number,
                       .psn = 0xffff01});
    EXPECT_EQ(COUNT(first, implied_nak_seq_err), 1);
}

TEST_F(QCounters, InfinibandHasNoAdaptiveRetransmission) {
    EXPECT_EQ(adaptive_counts_of_an_unanswered_write(), std::pair(0UL, 0UL));
}

TEST_F(RoceQCounters, RetransmissionsAreAdaptive) {
    EXPECT_EQ(adaptive_counts_of_an_unanswered_write(), std::pair(2UL, 1UL));
}

TEST_F(QCounters, ThereAreNoMoreSetsThanTheCapabilitySays) {
    set_capability(CAP(max_qp_cnt), 3);
    EXPECT_EQ(run(MLX5_CMD_OP_ALLOC_Q_COUNTER).at(0), 0);
    EXPECT_EQ(run(MLX5_CMD_OP_ALLOC_Q_COUNTER).at(0), 8);
}

} // namespace sim::test
