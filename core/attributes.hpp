// SPDX-License-Identifier: GPL-2.0
// What ib_core is told of a device and its ports, as it follows from the provider's facts.
#pragma once

#include "device.hpp"

namespace planar {

planar_device_attr device_attr_of(const Device& device);
planar_port_immutable port_immutable_of(const Device& device, u32 port_num);
// In units of 100 Mb/s. It may sleep.
Result<u64> port_speed_of(const Device& device, u32 port_num);

} // namespace planar
