// SPDX-License-Identifier: GPL-2.0
#include "vfio/guest_bus.h"

#include "base/rules.h"

#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/stat.h>

namespace sim {

int GuestBus::map(const Descriptor& file, u64 file_offset, u64 address, u64 size) {
    struct stat status{};
    if (::fstat(file.get(), &status) < 0)
        return errno;
    const u64 file_size = status.st_size;
    if (address % 4096 || address + size < address || file_offset > file_size ||
        size > file_size - file_offset)
        return EINVAL;
    void* base = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(),
                        static_cast<off_t>(file_offset));
    if (base == MAP_FAILED)
        return errno;
    regions_[address] = {{static_cast<u8*>(base), [size](u8* start) { ::munmap(start, size); }},
                         size};
    return 0;
}

void GuestBus::unmap(u64 address, u64 size) {
    std::erase_if(regions_, [&](const auto& region) { return region.first - address < size; });
}

Span GuestBus::dma(u64 address, std::size_t size) {
    if (auto after = regions_.upper_bound(address); after != regions_.begin()) {
        const auto& [start, region] = *std::prev(after);
        if (address - start <= region.size && size <= region.size - (address - start))
            return {region.base.get() + (address - start), size};
    }
    reject(rule::dma_range, "{} bytes at {:#x} are not guest memory", size, address);
}

void GuestBus::interrupt(unsigned vector) {
    if (vectors_.at(vector))
        ::eventfd_write(vectors_[vector].get(), 1);
}

} // namespace sim
