// SPDX-License-Identifier: GPL-2.0
// Receive side scaling: a table of WQs, which firmware calls an RQT, and the QP that hashes frames
// over it. Only processes have them.
//
// Every call may sleep. ib_core keeps a WQ while a table has it, and a table while a QP does.
#pragma once

#include "wq.hpp"

struct pmlx_rqt {};

namespace planar::mlx5 {

class Rqt : public pmlx_rqt, Pinned {
public:
    static Result<Box<Rqt>> create(const Firmware& fw, u32 log_size, const void* wqs,
                                   const pmlx_udata& udata);
    explicit Rqt(u32 log_size) : log_size_{log_size} {}

    Result<> destroy() { return rqtn_.destroy(); }
    u32 number() const { return rqtn_.number(); }
    u32 log_size() const { return log_size_; }

private:
    u32 log_size_;
    OWNED(destroy_rqt, DESTROY_RQT, rqtn) rqtn_;
};

inline Rqt* to_rqt(pmlx_rqt* rqt) { return static_cast<Rqt*>(rqt); }

// It has no state and no number. Flows steer to it as to any raw QP.
class RssQp final : public Qp {
public:
    static constexpr u64 hash_fields = MLX5_RX_HASH_SRC_IPV4 | MLX5_RX_HASH_DST_IPV4 |
                                       MLX5_RX_HASH_SRC_IPV6 | MLX5_RX_HASH_DST_IPV6 |
                                       MLX5_RX_HASH_SRC_PORT_TCP | MLX5_RX_HASH_DST_PORT_TCP |
                                       MLX5_RX_HASH_SRC_PORT_UDP | MLX5_RX_HASH_DST_PORT_UDP;

    RssQp(const QpResources& resources, const QpTraits& traits, const pmlx_qp_init_attr& attr)
        : Qp{resources, traits, attr} {}

    Result<> destroy() override { return tir_.destroy(); }
    pmlx_qp_info info() const override { return {}; }
    Result<> modify(const pmlx_qp_attr&) override { return refuse("modify_qp"); }
    // `rdma res` fails as a whole if one QP cannot be queried.
    Result<pmlx_qp_attr> query() override { return pmlx_qp_attr{.qp_state = IB_QPS_RTR}; }
    Result<u32> tirn() const override { return tir_.number(); }

private:
    Result<> init(const pmlx_qp_init_attr& attr) override;

    Tir tir_;
};

} // namespace planar::mlx5
