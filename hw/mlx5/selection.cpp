// SPDX-License-Identifier: GPL-2.0
#include "selection.hpp"

#include <optional>

namespace planar::mlx5 {
namespace {

struct Address {
    u32 domain, bus, slot, function;
    std::optional<u32> subfunction; // It has no PCI address.
    bool operator==(const Address&) const = default;
};

// Takes an address off the front of `text`, with the blanks around it. The domain may be left out.
// Eight digits at most are read, so that no number can wrap.
std::optional<Address> read_address(const char*& text) {
    constexpr u32 max_bus = 0xff, max_slot = 0x1f, max_function = 7;
    Address at{};
    int used = 0;
    if (u32 id = 0; planar_sscanf(text, " mlx5_core.sf.%8u %n", &id, &used) == 1) {
        text += used;
        return Address{.subfunction = id};
    }
    if (planar_sscanf(text, "%8x:%8x:%8x.%8x %n", &at.domain, &at.bus, &at.slot, &at.function,
                      &used) != 4) {
        at.domain = 0;
        if (planar_sscanf(text, "%8x:%8x.%8x %n", &at.bus, &at.slot, &at.function, &used) != 3)
            return std::nullopt;
    }
    if (at.bus > max_bus || at.slot > max_slot || at.function > max_function)
        return std::nullopt;
    text += used;
    return at;
}

} // namespace

Result<bool> selects(const char* list, const char* name) {
    int blanks = 0, none = 0;
    planar_sscanf(list, " %nnone %n", &blanks, &none);
    if (list[blanks] == 0 || (none && list[none] == 0))
        return none == 0;
    const auto wanted = read_address(name);
    bool is_listed = false;
    for (const char* rest = list;; ++rest) {
        const auto address = read_address(rest);
        if (!address || (*rest != ',' && *rest != 0))
            return REFUSE(Error::invalid, "devices: \"%s\" does not go on as a list should", rest);
        is_listed |= address == wanted;
        if (*rest == 0)
            return is_listed;
    }
}

} // namespace planar::mlx5
