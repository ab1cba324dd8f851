// SPDX-License-Identifier: GPL-2.0
#include "vfio/guest_bus.h"

#include "base/rules.h"

#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/stat.h>

namespace sim {
namespace {

bool includes(Dma allowed, Dma use) {
    return (~std::to_underlying(allowed) & std::to_underlying(use)) == 0;
}

} // namespace

// Regions are disjoint, so only the last that starts before the range ends can reach into it.
bool GuestBus::overlaps(u64 address, u64 size) const {
    const auto after = regions_.upper_bound(address + (size - 1));
    if (after == regions_.begin())
        return false;
    const auto& [start, region] = *std::prev(after);
    return start + (region.size - 1) >= address;
}

int GuestBus::map(const Descriptor& file, u64 file_offset, u64 address, u64 size, Dma allowed) {
    if (address % 4096 || size == 0 || address + (size - 1) < address)
        return EINVAL;
    if (overlaps(address, size))
        return EEXIST;
    Region region{nullptr, size, allowed};
    if (file) {
        struct stat status{};
        if (::fstat(file.get(), &status) < 0)
            return errno;
        const u64 file_size = status.st_size;
        if (file_offset > file_size || size > file_size - file_offset)
            return EINVAL;
        const int protection = PROT_READ | (includes(allowed, Dma::write) ? PROT_WRITE : 0);
        void* base = ::mmap(nullptr, size, protection, MAP_SHARED, file.get(),
                            static_cast<off_t>(file_offset));
        if (base == MAP_FAILED)
            return errno;
        region.base = {static_cast<u8*>(base), [size](u8* start) { ::munmap(start, size); }};
    }
    regions_.emplace(address, std::move(region));
    return 0;
}

int GuestBus::unmap(u64 address, u64 size) {
    const auto found = regions_.find(address);
    if (found == regions_.end() || found->second.size != size)
        return ENOENT;
    regions_.erase(found);
    return 0;
}

Span GuestBus::dma(u64 address, std::size_t size, Dma use) {
    if (auto after = regions_.upper_bound(address); after != regions_.begin()) {
        const auto& [start, region] = *std::prev(after);
        const u64 offset = address - start;
        if (region.base && offset <= region.size && size <= region.size - offset) {
            require(includes(region.allowed, use), rule::dma_range,
                    "{} bytes at {:#x} are mapped only for {}", size, address,
                    region.allowed == Dma::read ? "reading" : "writing");
            return {region.base.get() + offset, size};
        }
    }
    reject(rule::dma_range, "{} bytes at {:#x} are not guest memory", size, address);
}

void GuestBus::interrupt(unsigned vector) {
    if (vectors_.at(vector))
        ::eventfd_write(vectors_[vector].get(), 1);
}

} // namespace sim
