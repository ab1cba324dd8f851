/* SPDX-License-Identifier: GPL-2.0 */
// The data of a work request. Its keys are looked up at each use, since one may go meanwhile.
#pragma once

#include "adapter/memory_key.h"
#include "fabric/payload.h"

namespace sim {

// A request fails although nobody broke a rule.
struct WorkError {
    u8 syndrome;
};

class ScatterList {
public:
    ScatterList() = default;
    explicit ScatterList(View segments);

    u64 size() const { return size_; }
    void check(const KeyUser& user, Right right) const;
    // Both throw WorkError if the list is too short.
    Payload read(const KeyUser& user, u64 offset, std::size_t size) const;
    void write(const KeyUser& user, u64 offset, View data) const;

private:
    struct Piece {
        Region region;
        Bytes inline_data;
    };

    template <typename Use> void each_part(u64 offset, u64 size, Use use) const;

    std::vector<Piece> pieces_;
    u64 size_ = 0;
};

Payload read_region(const KeyUser& user, Right right, Region region);
void write_region(const KeyUser& user, Right right, Region region, View data);

} // namespace sim
