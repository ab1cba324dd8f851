// SPDX-License-Identifier: GPL-2.0
#include "mr/memic.h"

namespace sim {

namespace {

constexpr u64 unit = 64; // of sizes and of alignments

} // namespace

// The driver chooses the pages, and firmware the place within them.
void Memic::allocate(Command& command) {
    REQUIRE_CAPABILITY(vhca_, true, device_memory);
    const u64 start = command.get(IFC(alloc_memic_in, range_start_addr)),
              range = command.get(IFC(alloc_memic_in, range_size)),
              size = command.get(IFC(alloc_memic_in, memic_size)),
              log_alignment = command.get(IFC(alloc_memic_in, log_memic_addr_alignment));
    require(start >= limit::memic_start && start < PciFunction::bar_size &&
                range <= PciFunction::bar_size - start && (start | range) % adapter_page_size == 0,
            rule::bad_field, "{} bytes at {:#x} are not pages of device memory", range, start);
    require(size > 0 && size % unit == 0 && size <= range, rule::bad_field, "memic_size is {}",
            size);
    require(log_alignment <= get(vhca_.capabilities.at(cap_device_memory),
                                 IFC(device_mem_cap, log_max_memic_addr_alignment)),
            rule::bad_field, "log_memic_addr_alignment is {}", log_alignment);
    if (std::ranges::any_of(blocks_, [&](const auto& other) {
            return other.first < start + size && start < other.first + other.second->bytes.size();
        }))
        throw Refusal{Status::no_resources};

    command.put(IFC(alloc_memic_out, memic_start_addr), start);
    memory_.resize(limit::memic_size);
    blocks_[start] =
        std::make_shared<Block>(start, Span{memory_}.subspan(start - limit::memic_start, size));
}

void Memic::deallocate(const Command& command) {
    const u64 start = command.get(IFC(dealloc_memic_in, memic_start_addr)),
              size = command.get(IFC(dealloc_memic_in, memic_size));
    const auto found = blocks_.find(start);
    require(found != blocks_.end() && found->second->bytes.size() == size, rule::unknown_object,
            "no block of device memory has {} bytes at {:#x}", size, start);
    require(found->second.use_count() == 1, rule::object_in_use,
            "a key still names the device memory at {:#x}", start);
    blocks_.erase(found);
}

std::shared_ptr<Memic::Block> Memic::holding(u64 start, u64 length) const {
    const auto after = blocks_.upper_bound(start);
    if (after == blocks_.begin())
        return nullptr;
    const auto& block = std::prev(after)->second;
    const u64 size = block->bytes.size();
    return length <= size && start - block->start <= size - length ? block : nullptr;
}

Span Memic::window(u64 start, u64 length) const {
    const auto block = holding(start, length);
    return block ? block->bytes.subspan(start - block->start, length) : Span{};
}

} // namespace sim
