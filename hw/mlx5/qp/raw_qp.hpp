// SPDX-License-Identifier: GPL-2.0
// A RAW_PACKET QP. Firmware has no such object: it is an SQ with its TIS, and an RQ with the TIR
// that flows steer to. Only processes have one.
//
// Commands are sent under state_, and no lock of ours is taken under it.
#pragma once

#include "../api/fs.h"
#include "nic_queue.hpp"

namespace planar::mlx5 {

class RawQp final : public Qp {
public:
    RawQp(const QpResources& resources, const QpTraits& traits, const pmlx_qp_init_attr& attr)
        : Qp{resources, traits, attr} {}
    ~RawQp() override;
    // Only its first part's refusal is reported, since the QP is of no use without that part.
    Result<> destroy() override;

    pmlx_qp_info info() const override;
    Result<> modify(const pmlx_qp_attr& attr) override;
    Result<pmlx_qp_attr> query() override;
    Result<u32> tirn() const override;
    Result<> bind_counter(QpCounter& counter) override;
    void unbind_counter() override;

private:
    using RateLimit = Unique<pmlx_rate_limit, pmlx_rate_limit_remove>;
    struct State {
        u32 qp_state = IB_QPS_RESET;
        u8 sq_state = MLX5_SQC_STATE_RST, rq_state = MLX5_RQC_STATE_RST;
        u32 port_num = 1;
        CounterBinding counter;
        Unique<mlx5_flow_handle, pmlx_flow_rule_del> send_to_vport_rule;
        RateLimit rate_limit; // It must last until the SQ has left it.
    };

    bool has_sq() const { return sizes_.sq_wqebbs != 0; }
    bool has_rq() const { return sizes_.cap.max_recv_wr != 0; }

    Result<> init(const pmlx_qp_init_attr& attr) override;
    Result<> create_tis_and_sq(const pmlx_qp_init_attr& attr, u32 user_index, u32 uar_page);
    Result<> create_rq_and_tir(const pmlx_qp_init_attr& attr, u32 user_index, u32 ucmd_flags);
    Result<> check_rate(const pmlx_rate& rate) const;
    // Without a `rate`, the SQ keeps the one that it has for as long as it is ready.
    Result<> modify_sq(State& state, u8 to, std::optional<pmlx_rate> rate) const;
    Result<> modify_rq(u8 from, u8 to, CounterBinding& counter) const;
    Result<> move_to_wanted_counter(State& state) const;
    Result<> set_tx_affinity() const;
    Result<> move_to_port(State& state, u32 port_num) const;

    QueueMemory rq_memory_; // It has the doorbell record of both queues.
    QueueMemory sq_memory_;
    Locked<State> state_{"planar_mlx5_raw_qp"};
    OWNED(destroy_tis, DESTROY_TIS, tisn) tis_;
    OWNED(destroy_sq, DESTROY_SQ, sqn) sq_;
    NicRq rq_;
    Tir tir_;
    QueueEvents::Subscription sq_subscription_, rq_subscription_;
};

} // namespace planar::mlx5
