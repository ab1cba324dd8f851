// SPDX-License-Identifier: GPL-2.0
// Who answers a MAD: firmware, our performance agent, or the agents registered with ib_mad.
#pragma once

#include "device.hpp"

namespace planar {

enum class MadResult : u8 {
    failed = IB_MAD_RESULT_FAILURE,
    for_agents = IB_MAD_RESULT_SUCCESS,
    replied = IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY,
    consumed = IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED,
};

// It may sleep.
MadResult process_mad(Device& device, u32 port_num, planar_mad_source source, const Mad& request,
                      Mad& reply);

} // namespace planar
