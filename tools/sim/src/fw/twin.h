/* SPDX-License-Identifier: GPL-2.0 */
// A twin advertises what its capture holds, as far as the emulator can do it.
#pragma once

#include "config/layouts.h"

namespace sim {

struct TwinPage {
    struct Difference {
        std::string name;
        Field field;
        u64 captured = 0, advertised = 0; // both are 0 for a field of more than 64 bits
    };

    Bytes bytes;
    std::vector<Difference> differences;
    std::size_t unnamed_bits = 0; // those that are withheld, and that the layout has no name for
};

// `captured` and `offered` are one type of capabilities, and equally long. `layout` may be null.
TwinPage twin_page(const Layout* layout, View captured, View offered);

} // namespace sim
