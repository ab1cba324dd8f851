/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "fw/vhca.h"

#include <atomic>
#include <bit>
#include <optional>

namespace sim {

// A queue's memory: pages of one size, anywhere in the guest.
class QueueBuffer {
public:
    // `page_offset` is in 64ths of a page. The adapter either reads a queue or writes it.
    QueueBuffer(Bus& bus, Dma use, View pas, u64 log_page_size, u64 page_offset, std::size_t size)
        : bus_{&bus}, use_{use}, page_size_{adapter_page_size << std::min<u64>(log_page_size, 40)},
          start_{page_offset * page_size_ / 64} {
        const std::size_t needed = size ? (start_ + size + page_size_ - 1) / page_size_ : 0;
        require(pas.size() / 8 >= needed, rule::input_length,
                "the queue needs {} pages and was given {}", needed, pas.size() / 8);
        for (std::size_t i = 0; i < needed; ++i) {
            const u64 page = pages_.emplace_back(get(pas, {64 * i, 64}));
            require(page != 0 && page % adapter_page_size == 0, rule::bad_field,
                    "queue page {} is at {:#x}", i, page);
            const u64 from = i == 0 ? start_ : 0;
            const u64 to = std::min<u64>(page_size_, start_ + size - i * page_size_);
            bus.dma_pieces(page + from, to - from, use, [](Span) {});
        }
    }

    Bytes read(std::size_t offset, std::size_t size) const {
        Bytes bytes(size);
        for (std::size_t done = 0, part = 0; done < size; done += part) {
            part = std::min<u64>(size - done,
                                 adapter_page_size - (start_ + offset + done) % adapter_page_size);
            copy(Span{bytes}.subspan(done), at(offset + done, part));
        }
        return bytes;
    }

    // This is for one entry of up to 64 bytes, which never crosses a page.
    Span at(std::size_t offset, std::size_t size) const {
        offset += start_;
        return bus_->dma(pages_.at(offset / page_size_) + offset % page_size_, size, use_);
    }

    // The last byte holds the owner bit, so a polling driver must see it last.
    void publish(std::size_t offset, View entry) const {
        const Span slot = at(offset, entry.size());
        copy(slot.first(slot.size() - 1), entry);
        std::atomic_ref{slot.back()}.store(entry.back(), std::memory_order_release);
    }

private:
    Bus* bus_;
    Dma use_;
    u64 page_size_;
    u64 start_;
    std::vector<u64> pages_;
};

// Reads one big-endian counter of a doorbell record, which the guest may be writing right now.
inline u32 read_db_record(Bus& bus, u64 address) {
    auto* word = reinterpret_cast<u32*>(bus.dma(address, sizeof(u32), Dma::read).data());
    return std::byteswap(std::atomic_ref{*word}.load(std::memory_order_acquire));
}

// A program asks for signed WQEs, and mlx5_ib passes that on without a look at the capability.
inline bool checked_wq_signature(const Vhca& vhca, bool is_wanted) {
    if (is_wanted && !vhca.capability(IFC(cmd_hca_cap, wq_signature)))
        throw Refusal{Status::bad_parameter};
    return is_wanted;
}

inline u64 checked_db_record(Bus& bus, u64 address) {
    require(address != 0 && address % 8 == 0, rule::bad_field, "the doorbell record is at {:#x}",
            address);
    bus.dma(address, 8, Dma::read);
    return address;
}

} // namespace sim
