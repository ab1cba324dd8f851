/* SPDX-License-Identifier: GPL-2.0 */
// The data segments of a WQE.
#pragma once

#include "fabric/payload.h"
#include "mr/mkey.h"

namespace sim {

// The lkeys are looked up at each use, because an mkey can be destroyed between two packets.
class SgList {
public:
    SgList() = default;
    explicit SgList(View data_segments);

    u64 size() const { return size_; }
    void check(const MkeyUser& user, MkeyAccess access) const;
    // Returns a list that holds the data itself, as the memory has it now.
    SgList gathered(const MkeyUser& user) const;
    // These four throw WqeError if the list is too short.
    void check_room(const MkeyUser& user, u64 size) const;
    Payload read(const MkeyUser& user, u64 offset, std::size_t size) const;
    // Likewise, but in the pieces in which it lies, so that none is copied.
    std::vector<Payload> read_pieces(const MkeyUser& user, u64 offset, std::size_t size) const;
    void write(const MkeyUser& user, u64 offset, View data) const;
    // Throws PageFault if a page of that part is absent. Any other fault waits for the access.
    void require_pages(const MkeyUser& user, MkeyAccess access, u64 offset, u64 size) const;
    // Writes zeros from `end` to the end of its cache line, as far as its SGE reaches.
    void pad(const MkeyUser& user, u64 end) const;

private:
    struct Sge {
        MkeyRange range;
        Bytes inline_data;
    };

    template <typename Use> void each_part(u64 offset, u64 size, Use use) const;

    std::vector<Sge> sges_;
    u64 size_ = 0;
};

Payload read_range(const MkeyUser& user, MkeyAccess access, MkeyRange range);
void write_range(const MkeyUser& user, MkeyAccess access, MkeyRange range, View data);
void write_range(const MkeyUser& user, MkeyAccess access, MkeyRange range,
                 std::span<const Payload> pieces);

} // namespace sim
