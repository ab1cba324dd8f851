// SPDX-License-Identifier: GPL-2.0
// The device's attributes: who the adapter is, and how much it holds. Both calls may sleep.
#pragma once

#include "api/udata.h"
#include "port/port_source.hpp"

namespace planar::mlx5 {

Result<> query_identity(const Firmware& fw, const PortCaps& first_port, Identity& identity);
// The driver's part of a process's query_device.
Result<> answer_query_device(const Firmware& fw, const pmlx_udata& udata);
Result<> set_node_desc(const Firmware& fw, std::span<const char, PLANAR_DESCRIPTION_SIZE> text);

} // namespace planar::mlx5
