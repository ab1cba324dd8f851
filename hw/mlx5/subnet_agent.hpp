// SPDX-License-Identifier: GPL-2.0
// MADs that firmware answers.
#pragma once

#include "firmware.hpp"

#include <planar/provider.hpp>

namespace planar::mlx5 {

Result<> mad_ifc(const Firmware& firmware, Path path, bool check_m_key, bool check_b_key,
                 const Mad& request, Mad& reply);

} // namespace planar::mlx5
