// SPDX-License-Identifier: GPL-2.0
// Address vectors. An address handle is no firmware object: each datagram's WQE carries its own.
#pragma once

#include "../api/attrs.h"
#include "../fw/firmware.hpp"

namespace planar::mlx5 {

// With `udata` it may sleep, and without it serves any context.
Result<mlx5_av> create_ah(const Firmware& fw, const pmlx_ah_attr& attr, const pmlx_udata* udata);

// A connected QP keeps the same in its context, as an `ads`. Without a flow label, RoCE v2 makes
// one from the two QP numbers.
Result<> set_ads(const Firmware& fw, const pmlx_ah_attr& attr, u32 local_qpn, u32 remote_qpn,
                 Writer<LAYOUT(ads)> ads);
pmlx_ah_attr get_ads(const Firmware& fw, Reader<LAYOUT(ads)> ads);

} // namespace planar::mlx5
