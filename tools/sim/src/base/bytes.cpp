// SPDX-License-Identifier: GPL-2.0
#include "base/bytes.h"

#include <format>

namespace sim {
namespace {

using Window = unsigned __int128; // 64 bits at any bit offset span nine bytes

template <typename T> std::span<T> covering(std::span<T> bytes, Field field) {
    return slice(bytes, field.offset / 8, (field.offset % 8 + field.bits + 7) / 8);
}

Window load(View bytes) {
    Window window = 0;
    for (const u8 byte : bytes)
        window = window << 8 | byte;
    return window;
}

std::size_t bits_after(Field field) { return (8 - (field.offset + field.bits) % 8) % 8; }

} // namespace

u64 get_bytewise(View bytes, Field field) {
    return static_cast<u64>(load(covering(bytes, field)) >> bits_after(field)) & field.max();
}

void set(Span bytes, Field field, u64 value) {
    const Span target = covering(bytes, field);
    const std::size_t shift = bits_after(field);
    Window window = load(target) & ~(Window{field.max()} << shift);
    window |= Window{value & field.max()} << shift;
    for (std::size_t i = target.size(); i-- > 0; window >>= 8)
        target[i] = static_cast<u8>(window);
}

void copy(Span to, View from) {
    std::copy_n(from.begin(), std::min(to.size(), from.size()), to.begin());
}

std::string hex(View bytes) {
    std::string text;
    for (const u8 byte : bytes)
        text += std::format("{:02x}", byte);
    return text;
}

std::string lowercase(std::string_view text) {
    std::string lower{text};
    for (char& letter : lower)
        if (letter >= 'A' && letter <= 'Z')
            letter += 'a' - 'A';
    return lower;
}

} // namespace sim
