// SPDX-License-Identifier: GPL-2.0
// A request's list of buffers, as every kind of queue takes it.
#pragma once

#include "entries.hpp"

#include <planar/memory.hpp>

namespace planar::mlx5 {

inline std::span<const pmlx_segment> segments_of(const pmlx_work& work) {
    return {work.segments, work.segment_count};
}

inline Result<> check_segments(const pmlx_work& work, u32 most) {
    if (work.segment_count > most)
        return Error::invalid;
    for (const pmlx_segment& segment : segments_of(work))
        if (segment.length > DataSegment::max_length)
            return Error::invalid;
    return {};
}

// Returns how many it wrote. To the adapter a length of 0 means 2 GiB, so those are left out.
template <typename Slot> u32 write_segments(const pmlx_work& work, Slot slot) {
    u32 count = 0;
    for (const pmlx_segment& segment : segments_of(work))
        if (segment.length != 0)
            slot(count++) = DataSegment{segment.length, segment.key, segment.address};
    return count;
}

inline void write_receive(const pmlx_work& work, std::span<DataSegment> entry) {
    const u32 used = write_segments(work, [&](u32 index) -> DataSegment& { return entry[index]; });
    if (used < entry.size())
        entry[used] = {.key = DataSegment::end_of_list_key};
}

// Stops at the first request that `append` refuses, and leaves `chain` there.
template <typename Unpack, typename Append>
Result<> append_each(const void*& chain, Unpack unpack, Append append) {
    while (chain) {
        const pmlx_work work = unpack(chain);
        TRY(append(work));
        chain = work.next;
    }
    return {};
}

} // namespace planar::mlx5
