// SPDX-License-Identifier: GPL-2.0
// The register that has a physical port's counters, in groups. Reading it may sleep.
#pragma once

#include "../fw/command.hpp"

#include <planar/provider.hpp>

// A counter of 64 bits is two fields.
#define GET_64(layout, counters, name)                                                             \
    (u64{(counters).get(IFC(layout, name##_high))} << 32 | (counters).get(IFC(layout, name##_low)))

namespace planar::mlx5 {

// The reply lives as long as `ppcnt`.
template <typename Group>
Result<Reader<Group>> query_ppcnt(mlx5_core_dev* mdev, Register<LAYOUT(ppcnt_reg)>& ppcnt,
                                  Path path, u8 group) {
    ppcnt.in().set(IFC(ppcnt_reg, local_port), path.port);
    ppcnt.in().set(IFC(ppcnt_reg, plane_ind), path.plane);
    ppcnt.in().set(IFC(ppcnt_reg, grp), group);
    return Reader<Group>{TRY(ppcnt.read(mdev)).addr_of(IFC(ppcnt_reg, counter_set))};
}

} // namespace planar::mlx5
