// SPDX-License-Identifier: GPL-2.0
// Who the adapter is, and how much it holds.
#pragma once

#include "port_source.hpp"

namespace planar::mlx5 {

Result<Identity> read_identity(const Firmware& firmware, const PortOrigin& first_port);
Result<> write_description(const Firmware& firmware,
                           std::span<const char, PLANAR_DESCRIPTION_SIZE> text);

} // namespace planar::mlx5
