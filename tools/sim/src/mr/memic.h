/* SPDX-License-Identifier: GPL-2.0 */
// Device memory, which firmware calls MEMIC. The BAR shows it, and an mkey can name it.
#pragma once

#include "fw/handler.h"

#include <map>
#include <memory>

namespace sim {

class Memic {
public:
    // An mkey holds one, which keeps it from being freed.
    struct Block {
        u64 start; // in the BAR
        Span bytes;
    };

    explicit Memic(const Vhca& vhca) : vhca_{vhca} {}

    void allocate(Command& command);
    void deallocate(const Command& command);
    std::size_t size() const { return blocks_.size(); }

    // Returns null unless one block has all of the range.
    std::shared_ptr<Block> holding(u64 start, u64 length) const;
    // Returns an empty span for an access through the BAR that is outside every block.
    Span window(u64 start, u64 length) const;

private:
    const Vhca& vhca_;
    Bytes memory_; // Nothing says that firmware clears a block, so it keeps its last owner's data.
    std::map<u64, std::shared_ptr<Block>> blocks_; // by their start
};

} // namespace sim
