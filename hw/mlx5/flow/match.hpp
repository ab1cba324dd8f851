// SPDX-License-Identifier: GPL-2.0
// What a flow's specifications ask for, in the firmware's form.
#pragma once

#include "../api/fs.h"
#include "../api/verbs.h"
#include "../fw/firmware.hpp"

namespace planar::mlx5 {

// The outer headers, with which an fte_match_param begins.
struct HeaderMatch {
    static constexpr size_t size = bytes_of<LAYOUT(fte_match_set_lyr_2_4)>;
    u32 criteria[size / sizeof(u32)], value[size / sizeof(u32)];
};

struct FlowRule {
    // The result points into this rule.
    pmlx_flow_match match() const;

    HeaderMatch headers;
    mlx5_eswitch_rep* source;
    pmlx_flow_act act;
    pmlx_counters* counters;
    bool is_multicast_only; // Its first specification names a multicast address.
};

Result<> parse_flow_specs(const Firmware& fw, const pmlx_flow_attr& attr, FlowRule& rule);
// Makes it match all multicast frames of its source, or all others.
HeaderMatch match_multicast(bool multicast);
Result<> set_flow_tag(pmlx_flow_act& act, u32 tag);

} // namespace planar::mlx5
