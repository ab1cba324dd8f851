/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "pci/bus.h"
#include "pci/gateway.h"

#include <array>

namespace sim {

// PCI configuration space, with one 64-bit BAR and its capabilities where a ConnectX-8 has them.
class ConfigSpace {
public:
    static constexpr std::size_t size = 4096;

    explicit ConfigSpace(const PciIdentity& identity);
    void read(std::size_t offset, Span data);
    void write(std::size_t offset, View data);
    // Whether a write has asked for a function level reset, which also makes this space afresh.
    bool wants_reset() const;

private:
    void define(std::size_t offset, std::size_t width, u64 value, u64 writable = 0);
    u32 value_at(std::size_t offset, std::size_t width) const;
    void define_physical_function();
    void define_express(u8 generation);
    void define_sriov(PciIdentity::Sriov vfs);
    void serve_vpd();
    std::vector<Gateway::Register> gateway_registers(std::size_t offset, std::size_t count) const;

    std::array<u8, size> bytes_{};
    std::array<u8, size> writable_{};
    bool is_virtual_;
    Bytes vpd_;
    Gateway gateway_;
};

} // namespace sim
