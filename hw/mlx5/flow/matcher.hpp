// SPDX-License-Identifier: GPL-2.0
// A mask in firmware's own form, which libmlx5's flows then give values for. DPDK steers with
// these.
//
// It never changes, and each flow copies what it needs, so it may go before its flows.
#pragma once

#include "match.hpp"

struct pmlx_flow_matcher {};

namespace planar::mlx5 {

class FlowMatcher : public pmlx_flow_matcher, Pinned {
public:
    static Result<Box<FlowMatcher>> create(const pmlx_matcher_attr& attr);
    // Returns a whole fte_match_param. A process may give less of one, or more if that is zeros.
    static Result<Array<u8>> read_param(const void* bytes, size_t size);

    bool is_egress() const { return is_egress_; }
    u16 priority() const { return priority_; }
    pmlx_flow_match with(const Array<u8>& value) const {
        return {&mask_[0], &value[0], mask_.size(), criteria_enable_};
    }
    bool is_multicast_only(const Array<u8>& value) const;

private:
    Array<u8> mask_;
    u16 priority_ = 0;
    u8 criteria_enable_ = 0;
    bool is_egress_ = false;
};

inline FlowMatcher* to_matcher(pmlx_flow_matcher* matcher) {
    return static_cast<FlowMatcher*>(matcher);
}

} // namespace planar::mlx5
