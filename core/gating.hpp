// SPDX-License-Identifier: GPL-2.0
// Which management services a port offers. Everything that needs to know asks `gating_of`.
#pragma once

#include <planar/provider.hpp>

namespace planar {

struct Gating {
    bool qp0;  // With it comes an issm node.
    bool smps; // SMPs may reach firmware.
    bool qp1;  // With it comes the CM.
    bool sa;
    u32 capabilities_set;
    u32 capabilities_cleared;

    constexpr u32 port_cap_flags(u32 from_firmware) const {
        return (from_firmware | capabilities_set) & ~capabilities_cleared;
    }
};

constexpr Gating gating_of(const PortFacts& facts, Path path) {
    if (facts.is_ethernet())
        return facts.protocols & (roce_v1 | roce_v2)
                   ? Gating{.qp1 = true, .capabilities_set = PLANAR_PORT_CM_SUP}
                   : Gating{};
    if (path.plane != 0)
        return {.qp0 = true,
                .smps = true,
                .qp1 = false,
                .capabilities_set = 0,
                .capabilities_cleared = PLANAR_PORT_CM_SUP | PLANAR_PORT_SM_DISABLED};
    if (facts.planes != 0)
        return {.qp0 = false,
                .smps = false,
                .qp1 = true,
                .sa = true,
                .capabilities_set = PLANAR_PORT_SM_DISABLED,
                .capabilities_cleared = PLANAR_PORT_SM};
    return {.qp0 = true,
            .smps = facts.has_smi,
            .qp1 = true,
            .sa = true,
            .capabilities_set = 0,
            .capabilities_cleared = 0};
}

} // namespace planar
