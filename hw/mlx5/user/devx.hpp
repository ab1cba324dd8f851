// SPDX-License-Identifier: GPL-2.0
// The one DEVX command that libmlx5 sends without a DEVX context: QUERY_HCA_CAP.
//
// Firmware never sees it. The answer is what mlx5_core has read, less the features that we
// withhold.
#pragma once

#include "../fw/firmware.hpp"

namespace planar::mlx5 {

// `out` is zeroed. It gets as much of the reply as it has room for.
Result<> answer_devx_command(const Firmware& fw, std::span<const u8> in, std::span<u8> out);

} // namespace planar::mlx5
