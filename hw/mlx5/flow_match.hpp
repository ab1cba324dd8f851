// SPDX-License-Identifier: GPL-2.0
// What a flow's specifications ask for, in the firmware's form.
#pragma once

#include "ethernet.h"
#include "firmware.hpp"
#include "verbs.h"

namespace planar::mlx5 {

struct FlowRule {
    pmlx_flow_match match;
    pmlx_flow_action action;
    bool is_for_groups; // its first specification names a multicast address
};

Result<> parse_flow(const Firmware& firmware, const pmlx_flow_request& request, FlowRule& rule);
// All multicast frames, or all others.
pmlx_flow_match match_by_kind(bool multicast);

} // namespace planar::mlx5
