/* SPDX-License-Identifier: GPL-2.0 */
// What a PCI function can do to its guest, and what the guest can do to it.
#pragma once

#include "base/bytes.h"

namespace sim {

class Bus {
public:
    virtual ~Bus() = default;
    // Guest memory in place. Breaks the rule dma-range unless all of it is mapped.
    virtual Span dma(u64 address, std::size_t size) = 0;
    virtual void interrupt(unsigned vector) = 0;
};

struct PciIdentity {
    u16 device;
    u32 device_class;
};

class PciFunction {
public:
    static constexpr u64 bar_size = 8 << 20;
    static constexpr unsigned vectors = 64;

    virtual ~PciFunction() = default;
    virtual PciIdentity identity() const = 0;
    virtual void read_bar(u64 offset, Span data) = 0;
    virtual void write_bar(u64 offset, View data) = 0;
    virtual void reset() = 0;
};

} // namespace sim
