// SPDX-License-Identifier: GPL-2.0
// Who answers a MAD: firmware, our performance agent, or the agents registered with ib_mad.
#pragma once

#include "device.hpp"

namespace planar {

enum class MadOutcome : u8 {
    failed = PLANAR_MAD_FAILURE,
    for_agents = PLANAR_MAD_SUCCESS,
    replied = PLANAR_MAD_SUCCESS | PLANAR_MAD_REPLY,
    consumed = PLANAR_MAD_SUCCESS | PLANAR_MAD_CONSUMED,
};

MadOutcome process_mad(Device& device, u32 port, planar_mad_origin origin, const Mad& request,
                       Mad& reply);

} // namespace planar
