// SPDX-License-Identifier: GPL-2.0
// Ethernet's queues and TIRs, as raw QPs, WQs and RSS QPs all have them. Every call may sleep, and
// the owner does the locking.
#pragma once

#include "qp.hpp"

#include <optional>

namespace planar::mlx5 {

struct NicQueueParams {
    const Pd& pd;
    const Cq& cq;
    u32 user_index;
    const QueueMemory& memory;
    u64 dbr_addr;
    u32 wqe_count, stride;

    void set_wq(Writer<LAYOUT(wq)> wq) const;
};

class NicRq : public OWNED(destroy_rq, DESTROY_RQ, rqn) {
public:
    struct Options {
        bool strips_vlans, pads_end, is_signed;
    };
    // What a change of state may bring with it.
    struct Changes {
        std::optional<u32> counter_set_id{};
        std::optional<bool> strips_vlans{};
    };

    static bool can_strip_vlans(const Firmware& fw) {
        return fw.is_ethernet() && fw.cap(CAP_ETH(vlan_cap));
    }

    Result<> create(const Firmware& fw, const NicQueueParams& params, Options options);
    Result<> modify(const Firmware& fw, u8 from, u8 to, Changes changes) const;
};

class Tir : public OWNED(destroy_tir, DESTROY_TIR, tirn) {
public:
    // With these flags of its QP's udata, it also takes the frames of its own ucontext.
    static constexpr u32 ucmd_flags =
        MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_UC | MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_MC;

    // The caller has set where `command` sends its frames.
    Result<> create(const QpResources& resources, Ucontext& ucontext, u32 flags,
                    COMMAND(create_tir, CREATE_TIR) & command);

private:
    LocalLoopback::User loopback_;
};

} // namespace planar::mlx5
