/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "pci/bus.h"

#include <array>

namespace sim {

// PCI configuration space: one 64-bit BAR, PCI Express, MSI-X and the vendor's capability.
class ConfigSpace {
public:
    static constexpr std::size_t size = 4096;

    explicit ConfigSpace(PciIdentity identity);
    void read(std::size_t offset, Span data) const {
        copy(data, slice(View{bytes_}, offset, data.size()));
    }
    void write(std::size_t offset, View data);

private:
    void define(std::size_t offset, std::size_t width, u64 value, u64 writable = 0);

    std::array<u8, size> bytes_{};
    std::array<u8, size> writable_{};
};

} // namespace sim
