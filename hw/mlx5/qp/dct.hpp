// SPDX-License-Identifier: GPL-2.0
// A DC target. Firmware has it only from RTR on, so until then it is attributes that we keep. Only
// processes have one.
//
// Commands are sent under state_, and no lock of ours is taken under it.
#pragma once

#include "qp.hpp"

namespace planar::mlx5 {

class Dct final : public Qp {
public:
    Dct(const QpResources& resources, const QpTraits& traits, const pmlx_qp_init_attr& attr)
        : Qp{resources, traits, attr} {}
    ~Dct() override { static_cast<void>(drain()); }

    // After a refusal it may be drained, and then serves nobody.
    Result<> destroy() override;
    pmlx_qp_info info() const override { return {.qp_num = qp_num_.load()}; }
    Result<> modify(const pmlx_qp_attr& attr) override;
    Result<pmlx_qp_attr> query() override { return state_.lock()->attr; }

private:
    struct State {
        pmlx_qp_attr attr;
        u32 ece;
    };

    Result<> init(const pmlx_qp_init_attr& attr) override;
    // Returns the ECE options that firmware has agreed to.
    Result<u32> create_in_firmware(const State& state);
    Result<> drain();
    bool firmware_says_drained() const;

    const Pd* pd_ = nullptr;
    const Cq* cq_ = nullptr;
    const Srq* srq_ = nullptr;
    u64 access_key_ = 0;
    u32 user_index_ = 0;
    bool scatters_to_cqe_ = false;
    bool is_drained_ = false;
    Published<u32> qp_num_;
    Locked<State> state_{"planar_mlx5_dct"};
    OWNED(destroy_dct, DESTROY_DCT, dctn) dctn_;
    Completion drained_;
    Box<QueueEvents::Subscription> subscription_;
};

} // namespace planar::mlx5
