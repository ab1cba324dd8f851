/* SPDX-License-Identifier: GPL-2.0 */
// The registers that tell of firmware itself. Their contents never change.
#pragma once

#include "config/hardware.h"

namespace sim {

// By ACCESS_REG's register_id.
std::map<u16, Bytes> management_registers(const AdapterSpec& spec);

} // namespace sim
