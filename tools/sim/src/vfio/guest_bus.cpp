// SPDX-License-Identifier: GPL-2.0
#include "vfio/guest_bus.h"

#include "base/rules.h"

#include <sys/eventfd.h>
#include <sys/mman.h>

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

std::shared_ptr<u8> GuestBus::whole_file(const Descriptor& file, const struct stat& status,
                                         bool writable) {
    const std::size_t size = status.st_size;
    std::weak_ptr<u8>& known = files_[{status.st_dev, status.st_ino, status.st_size, writable}];
    if (auto whole = known.lock())
        return whole;
    void* base =
        ::mmap(nullptr, size, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, file.get(), 0);
    if (base == MAP_FAILED)
        return nullptr;
    std::shared_ptr<u8> whole{static_cast<u8*>(base), [size](u8* start) { ::munmap(start, size); }};
    known = whole;
    return whole;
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
        const auto whole = whole_file(file, status, includes(allowed, Dma::write));
        if (!whole)
            return errno;
        region.base = {whole, whole.get() + file_offset};
    }
    regions_.emplace(address, std::move(region));
    return 0;
}

// The specification wants exactly one region. But when a guest frees a whole table of its IOMMU,
// QEMU names all of that table's range at once. No region may be cut.
int GuestBus::unmap(u64 address, u64 size) {
    const auto first = regions_.lower_bound(address);
    auto end = first;
    for (; end != regions_.end() && end->first - address < size; ++end)
        if (end->second.size > size - (end->first - address))
            return ENOENT;
    if (first == end || (first->first != address && overlaps(address, 1)))
        return ENOENT;
    regions_.erase(first, end);
    return 0;
}

// What is not mapped at all counts as one piece, which `dma` then refuses.
std::size_t GuestBus::contiguous(u64 address, std::size_t size) const {
    const auto after = regions_.upper_bound(address);
    if (after == regions_.begin())
        return size;
    const auto& [start, region] = *std::prev(after);
    return address - start < region.size ? std::min<u64>(size, region.size - (address - start))
                                         : size;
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
    reject(rule::dma_range, "{} bytes at {:#x} are not mapped for the adapter", size, address);
}

void GuestBus::interrupt(unsigned vector) {
    if (vectors_.at(vector))
        ::eventfd_write(vectors_[vector].get(), 1);
}

} // namespace sim
