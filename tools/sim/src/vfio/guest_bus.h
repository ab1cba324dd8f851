/* SPDX-License-Identifier: GPL-2.0 */
// The guest's memory and interrupts, as QEMU shares them.
#pragma once

#include "adapter/bus.h"
#include "base/descriptor.h"

#include <array>
#include <map>
#include <memory>

namespace sim {

class GuestBus final : public Bus {
public:
    // Returns 0 or an error number.
    int map(const Descriptor& file, u64 file_offset, u64 address, u64 size);
    void unmap(u64 address, u64 size);
    Descriptor& vector(unsigned index) { return vectors_.at(index); }

    Span dma(u64 address, std::size_t size) override;
    void interrupt(unsigned vector) override;

private:
    struct Region {
        std::shared_ptr<u8> base;
        u64 size;
    };

    std::map<u64, Region> regions_;
    std::array<Descriptor, PciFunction::vectors> vectors_;
};

} // namespace sim
