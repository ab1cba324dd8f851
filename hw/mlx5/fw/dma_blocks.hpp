// SPDX-License-Identifier: GPL-2.0
// The DMA addresses of a umem's blocks, in order. Any context.
//
// It gives what rdma_umem_for_each_dma_block would. That makes a call for each block, which costs
// as much as pinning the page, where this makes one for each entry of the scatter list.
#pragma once

#include "dma.hpp"

#include <planar/endian.hpp>

namespace planar::mlx5 {

class DmaBlocks {
public:
    explicit DmaBlocks(const pmlx_umem& umem)
        : size_{u64{1} << umem.page_shift}, block_{umem.first_block},
          range_{pmlx_unpack_sg(umem.sg)} {}

    // With these two, the caller asks for no more than num_dma_blocks in all.
    u64 next() {
        find_range();
        return std::exchange(block_, block_ + size_);
    }
    // Each gets `flags` in its low bits.
    void fill(std::span<Be64> mtts, u64 flags) {
        while (!mtts.empty()) {
            find_range();
            const u64 in_range =
                ((range_.dma + range_.length - block_ - 1) >> std::countr_zero(size_)) + 1;
            const u64 size = size_;
            const size_t count = at_most<u64>(mtts.size(), in_range);
            for (u64 value = block_ | flags; Be64 & mtt : mtts.first(count))
                mtt = std::exchange(value, value + size);
            block_ += count * size;
            mtts = mtts.subspan(count);
        }
    }

private:
    // An entry that starts within a block continues the entry before it, which had that block.
    void find_range() {
        while (block_ >= range_.dma + range_.length && range_.next) {
            range_ = pmlx_unpack_sg(range_.next);
            block_ = (range_.dma + size_ - 1) & -size_;
        }
    }

    u64 size_;
    u64 block_;
    pmlx_dma_range range_;
};

} // namespace planar::mlx5
