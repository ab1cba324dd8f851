// SPDX-License-Identifier: GPL-2.0
// A RAW_PACKET QP. Firmware has no such thing: it is a send queue with its TIS, and a receive
// queue with the TIR that flows lead to. Only processes have one.
#pragma once

#include "qp.hpp"

namespace planar::mlx5 {

class RawQp : public pmlx_qp, Pinned {
public:
    static Result<Box<RawQp>> create(const QpResources& resources, const pmlx_qp_request& request);
    RawQp(const QpResources& resources, const pmlx_qp_request& request)
        : pmlx_qp{.is_raw = true}, resources_{resources}, signal_all_{request.signal_all} {}
    ~RawQp();
    // Only its first part can be refused, since the QP is of no use without that.
    Result<> try_destroy();

    pmlx_qp_facts facts() const;
    Result<> modify(const pmlx_qp_change& change);
    Result<pmlx_qp_change> query();
    Result<u32> tir() const;

private:
    // What both queues are made with.
    struct Common {
        const pmlx_qp_request& request;
        u32 domain, user_index, uar;
    };
    struct State {
        u32 now = PLANAR_QPS_RESET;
        u8 send_queue = MLX5_SQC_STATE_RST, receive_queue = MLX5_RQC_STATE_RST;
    };

    bool sends() const { return shape_.send_blocks != 0; }
    bool receives() const { return shape_.sizes.receives != 0; }

    Result<> start_sending(const Common& common);
    Result<> start_receiving(const Common& common);
    void describe(Writer<LAYOUT(wq)> queue, const Common& common, const QueueMemory& memory,
                  u32 entries, u32 stride) const;
    Result<> move_send_queue(u8 from, u8 to) const;
    Result<> move_receive_queue(u8 from, u8 to) const;
    Result<> choose_port() const;

    QpResources resources_;
    bool signal_all_;
    QueueShape shape_{};
    HeldPage page_;
    QueueMemory receive_memory_; // with the doorbell record of both
    QueueMemory send_memory_;
    Locked<State> state_{"planar_mlx5_raw_qp"};
    Owned<COMMAND(destroy_tis, DESTROY_TIS), IFC(destroy_tis_in, tisn)> tis_;
    Owned<COMMAND(destroy_sq, DESTROY_SQ), IFC(destroy_sq_in, sqn)> send_queue_;
    Owned<COMMAND(destroy_rq, DESTROY_RQ), IFC(destroy_rq_in, rqn)> receive_queue_;
    Owned<COMMAND(destroy_tir, DESTROY_TIR), IFC(destroy_tir_in, tirn)> tir_;
    QueueEvents::Subscription subscriptions_[2];
};

} // namespace planar::mlx5
