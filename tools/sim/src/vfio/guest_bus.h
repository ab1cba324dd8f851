/* SPDX-License-Identifier: GPL-2.0 */
// The guest's memory and interrupts, as QEMU shares them.
#pragma once

#include "base/descriptor.h"
#include "pci/bus.h"

#include <array>
#include <map>
#include <memory>

namespace sim {

class GuestBus final : public Bus {
public:
    // Both return 0 or an error number. A region without a file, such as a ROM, takes up its
    // addresses but stays out of the adapter's reach.
    int map(const Descriptor& file, u64 file_offset, u64 address, u64 size, Dma allowed);
    int unmap(u64 address, u64 size);
    void unmap_all() { regions_.clear(); }
    Descriptor& vector(unsigned index) { return vectors_.at(index); }

    Span dma(u64 address, std::size_t size, Dma use) override;
    void interrupt(unsigned vector) override;

private:
    struct Region {
        std::shared_ptr<u8> base;
        u64 size;
        Dma allowed;
    };

    bool overlaps(u64 address, u64 size) const;

    std::map<u64, Region> regions_;
    std::array<Descriptor, PciFunction::vectors> vectors_;
};

} // namespace sim
