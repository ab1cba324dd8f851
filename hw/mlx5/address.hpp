// SPDX-License-Identifier: GPL-2.0
// Where packets go. An address handle is no firmware object: each send carries its own.
#pragma once

#include "entries.hpp"
#include "firmware.hpp"
#include "user_request.hpp"

namespace planar::mlx5 {

// Any context.
Result<pmlx_address> encode_address(const Firmware& firmware, const pmlx_destination& to);
// libmlx5 makes its own vector. On RoCE it needs the MAC address, which only the kernel can find.
Result<> tell_address(const pmlx_user& user, const pmlx_destination& to);

// The same, as a connected QP keeps it. Without a flow label, RoCE v2 makes one from the QPs'
// numbers.
Result<> encode_path(const Firmware& firmware, const pmlx_destination& to, u32 own_qp,
                     u32 remote_qp, Writer<LAYOUT(ads)> path);
pmlx_destination decode_path(const Firmware& firmware, Reader<LAYOUT(ads)> path);

} // namespace planar::mlx5
