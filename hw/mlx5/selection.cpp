// SPDX-License-Identifier: GPL-2.0
#include "selection.hpp"

namespace planar::mlx5 {
namespace {

// Each takes what it reads off the front of `text`.
bool skip(std::string_view& text, char wanted) {
    const bool found = text.starts_with(wanted);
    text.remove_prefix(found);
    return found;
}

void skip_blanks(std::string_view& text) {
    while (skip(text, ' ') || skip(text, '\n'))
        continue;
}

Result<u32> read_number(std::string_view& text, u32 most) {
    u64 value = 0;
    const size_t before = text.size();
    for (; !text.empty() && value <= most; text.remove_prefix(1)) {
        const char letter = static_cast<char>(text.front() | 0x20);
        if (text.front() >= '0' && text.front() <= '9')
            value = value * 16 + (text.front() - '0');
        else if (letter >= 'a' && letter <= 'f')
            value = value * 16 + (letter - 'a' + 10);
        else
            break;
    }
    if (text.size() == before || value > most)
        return Error::invalid;
    return static_cast<u32>(value);
}

struct PciAddress {
    u32 domain, bus, slot, function;
    bool operator==(const PciAddress&) const = default;
};

Result<PciAddress> read_address(std::string_view& text) {
    constexpr u32 max_bus = 0xff, max_slot = 0x1f, max_function = 7;
    PciAddress address{};
    int parts = 0;
    do // the domain may be left out, so each number pushes the others up
        address = {address.bus, address.slot, TRY(read_number(text, ~0U)), 0};
    while (++parts < 3 && skip(text, ':'));
    if (parts < 2 || !skip(text, '.') || address.bus > max_bus || address.slot > max_slot)
        return Error::invalid;
    address.function = TRY(read_number(text, max_function));
    return address;
}

} // namespace

Result<bool> selects(std::string_view list, std::string_view address) {
    skip_blanks(list);
    if (list.empty() || list == "none" || list == "none\n")
        return list.empty();
    const Result<PciAddress> wanted = read_address(address);
    bool found = false;
    do {
        skip_blanks(list);
        const PciAddress each = TRY(read_address(list));
        found |= wanted && *wanted == each;
        skip_blanks(list);
    } while (skip(list, ','));
    if (!list.empty())
        return Error::invalid;
    return found;
}

} // namespace planar::mlx5
