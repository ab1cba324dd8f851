/* SPDX-License-Identifier: GPL-2.0 */
// The adapters that a hardware file can name as its `model`.
#pragma once

#include "base/bytes.h"

namespace sim {

struct FirmwareRevision {
    u16 major, minor, subminor;
};

struct Model {
    std::string_view name;
    u16 device; // its PCI device ID
    unsigned ethernet_gbps;
};

inline constexpr Model connectx8{.name = "connectx-8", .device = 0x1023, .ethernet_gbps = 400};
inline constexpr Model connectx6dx{.name = "connectx-6dx", .device = 0x101d, .ethernet_gbps = 100};

} // namespace sim
