/* SPDX-License-Identifier: GPL-2.0 */
// Link speeds and widths, and their several encodings.
#pragma once

#include "base/bytes.h"

#include <array>
#include <optional>

namespace sim {

struct Speed {
    std::string_view name;
    u16 ptys;     // the PTYS register, and the kernel's enum ib_port_speed
    u8 base;      // PortInfo's LinkSpeed
    u8 extended;  // LinkSpeedExt
    u8 extended2; // LinkSpeedExt2
};

inline constexpr std::array<Speed, 9> speeds{{
    {"SDR", 1, 1, 0, 0},
    {"DDR", 2, 2, 0, 0},
    {"QDR", 4, 4, 0, 0},
    {"FDR10", 8, 4, 0, 0},
    {"FDR", 16, 4, 1, 0},
    {"EDR", 32, 4, 2, 0},
    {"HDR", 64, 4, 4, 0},
    {"NDR", 128, 4, 8, 0},
    {"XDR", 256, 4, 8, 1},
}};

inline const Speed* find_speed(std::string_view name) {
    for (const Speed& speed : speeds)
        if (lowercase(speed.name) == lowercase(name))
            return &speed;
    return nullptr;
}

struct Width {
    unsigned lanes;
    u8 port_info;
    u16 ptys;
};

inline constexpr std::array<Width, 5> widths{
    {{1, 1, 1}, {2, 16, 2}, {4, 2, 4}, {8, 4, 8}, {12, 8, 16}}};

inline const Width* find_width(u64 lanes) {
    const auto* found = std::ranges::find(widths, lanes, &Width::lanes);
    return found == widths.end() ? nullptr : found;
}

// Returns null if PortInfo's mask of widths is empty.
inline const Width* widest(u8 mask) {
    const Width* found = nullptr;
    for (const Width& width : widths)
        if (mask & width.port_info)
            found = &width;
    return found;
}

// As PortInfo's mask.
inline u8 widths_up_to(unsigned lanes) {
    u8 mask = 0;
    for (const Width& width : widths)
        if (width.lanes <= lanes)
            mask |= width.port_info;
    return mask;
}

struct Rate {
    const Speed* speed = find_speed("NDR");
    const Width* width = find_width(4);

    bool operator==(const Rate&) const = default;
    // The planes divide their port's lanes, but each has at least one.
    Rate of_each(unsigned planes) const {
        return {speed, widest(widths_up_to(std::max(width->lanes / planes, 1U)))};
    }
};

} // namespace sim
