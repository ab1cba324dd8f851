// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <planar/types.h>

#include <bit>

namespace planar {

// An integer as the wire and the hardware store it.
template <typename T> class BigEndian {
public:
    BigEndian() = default;
    constexpr BigEndian(T value) : stored_{convert(value)} {}
    constexpr operator T() const { return convert(stored_); }

private:
    static constexpr T convert(T value) {
        return std::endian::native == std::endian::big ? value : std::byteswap(value);
    }

    T stored_;
};

using Be16 = BigEndian<u16>;
using Be32 = BigEndian<u32>;
using Be64 = BigEndian<u64>;

} // namespace planar
