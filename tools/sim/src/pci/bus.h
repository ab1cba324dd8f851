/* SPDX-License-Identifier: GPL-2.0 */
// What a PCI function can do to its guest, and what the guest can do to it.
#pragma once

#include "base/bytes.h"

namespace sim {

// What the adapter does to the guest's memory.
enum class Dma : u8 { read = 1, write = 2, both = 3 };

class Bus {
public:
    virtual ~Bus() = default;
    // Returns guest memory in place. Breaks the rule dma-range unless all of it is mapped for that
    // use.
    virtual Span dma(u64 address, std::size_t size, Dma use) = 0;
    // How much of that lies in one piece. Behind an IOMMU, the next page can be anywhere.
    virtual std::size_t contiguous(u64 /*address*/, std::size_t size) const { return size; }
    virtual void interrupt(unsigned vector) = 0;

    template <typename Visit>
    void dma_pieces(u64 address, std::size_t size, Dma use, Visit&& visit) {
        for (std::size_t part = 0; size > 0; address += part, size -= part) {
            part = contiguous(address, size);
            visit(dma(address, part, use));
        }
    }
};

struct PciIdentity {
    u16 device;
    u32 device_class;
    u16 subsystem_vendor, subsystem_device;
    u8 pcie_generation;
    bool is_virtual; // then it lacks power management, VPD, the vendor's capability and AER
    Bytes vpd;
    bool is_hidden = false; // it reads as absent, and is found only through its physical function
    struct Sriov {
        u16 total_vfs, first_vf_offset, vf_device;
    } sriov{};
};

class PciFunction {
public:
    static constexpr u64 bar_size = 32 << 20;
    static constexpr unsigned vectors = 64;

    virtual ~PciFunction() = default;
    virtual PciIdentity identity() const = 0;
    virtual void read_bar(u64 offset, Span data) = 0;
    virtual void write_bar(u64 offset, View data) = 0;
    virtual void reset() = 0;
    // Its host is switched on or off.
    virtual void set_power(bool is_on) = 0;
};

} // namespace sim
