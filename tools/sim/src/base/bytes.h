/* SPDX-License-Identifier: GPL-2.0 */
// Big-endian bit fields in byte buffers, as both InfiniBand and mlx5 lay them out.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <endian.h>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sim {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using Bytes = std::vector<u8>;
using View = std::span<const u8>;
using Span = std::span<u8>;

// Both members are in bits, counted from the first byte's highest bit.
struct Field {
    std::size_t offset;
    std::size_t bits;

    constexpr u64 max() const { return bits >= 64 ? ~u64{0} : (u64{1} << bits) - 1; }
};

struct ShortBuffer : std::out_of_range {
    ShortBuffer() : std::out_of_range("a field lies past the end of its buffer") {}
};

template <typename T> std::span<T> slice(std::span<T> bytes, std::size_t offset, std::size_t size) {
    if (offset > bytes.size() || size > bytes.size() - offset)
        throw ShortBuffer{};
    return bytes.subspan(offset, size);
}

inline View view(View bytes, Field field) { return slice(bytes, field.offset / 8, field.bits / 8); }
inline Span edit(Span bytes, Field field) { return slice(bytes, field.offset / 8, field.bits / 8); }

u64 get_bytewise(View bytes, Field field);
// With a constant field, this folds into one load.
[[gnu::always_inline]] inline u64 get(View bytes, Field field) {
    const std::size_t start = field.offset / 8, end = field.offset % 8 + field.bits;
    u64 word = 0;
    if (field.bits == 0 || end > 64 || start + sizeof(word) > bytes.size())
        return get_bytewise(bytes, field);
    std::memcpy(&word, bytes.data() + start, sizeof(word));
    return be64toh(word) >> (64 - end) & field.max();
}
// Keeps the value's low bits.
void set(Span bytes, Field field, u64 value);
inline void set_saturated(Span bytes, Field field, u64 value) {
    set(bytes, field, std::min(value, field.max()));
}
inline Bytes owned(View bytes) { return {bytes.begin(), bytes.end()}; }

// Copies as much as fits.
void copy(Span to, View from);
inline View bytes_of(std::string_view text) {
    return {reinterpret_cast<const u8*>(text.data()), text.size()};
}
std::string hex(View bytes);
std::string lowercase(std::string_view text);

} // namespace sim
