// SPDX-License-Identifier: GPL-2.0
// What a flow's specifications ask for, in the firmware's form.
#pragma once

#include "../api/fs.h"
#include "../api/verbs.h"
#include "../fw/firmware.hpp"

namespace planar::mlx5 {

struct FlowRule {
    pmlx_flow_match match;
    pmlx_flow_act act;
    pmlx_counters* counters;
    bool is_multicast_only; // Its first specification names a multicast address.
};

Result<> parse_flow_specs(const Firmware& fw, const pmlx_flow_attr& attr, FlowRule& rule);
// Makes it match all multicast frames of its source, or all others.
void match_multicast(pmlx_flow_match& match, bool multicast);

} // namespace planar::mlx5
