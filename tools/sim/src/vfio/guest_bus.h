/* SPDX-License-Identifier: GPL-2.0 */
// The guest's memory and interrupts, as QEMU shares them.
#pragma once

#include "base/descriptor.h"
#include "pci/bus.h"

#include <array>
#include <map>
#include <memory>
#include <sys/stat.h>

namespace sim {

class GuestBus final : public Bus {
public:
    // Both return 0 or an error number. A region without a file, such as a ROM, takes up its
    // addresses but stays out of the adapter's reach.
    int map(const Descriptor& file, u64 file_offset, u64 address, u64 size, Dma allowed);
    int unmap(u64 address, u64 size);
    void unmap_all() { regions_.clear(); }
    void disconnect() {
        unmap_all();
        files_.clear();
        vectors_ = {};
    }
    Descriptor& vector(unsigned index) { return vectors_.at(index); }

    Span dma(u64 address, std::size_t size, Dma use) override;
    std::size_t contiguous(u64 address, std::size_t size) const override;
    void interrupt(unsigned vector) override;

private:
    struct Region {
        std::shared_ptr<u8> base;
        u64 size;
        Dma allowed;
    };

    bool overlaps(u64 address, u64 size) const;
    // Null if that fails, with errno set.
    std::shared_ptr<u8> whole_file(const Descriptor& file, const struct stat& status,
                                   bool writable);

    std::map<u64, Region> regions_;
    // An IOMMU maps each page by itself, and a process can have only so many mappings.
    std::map<std::tuple<dev_t, ino_t, off_t, bool>, std::weak_ptr<u8>> files_;
    std::array<Descriptor, PciFunction::vectors> vectors_;
};

} // namespace sim
