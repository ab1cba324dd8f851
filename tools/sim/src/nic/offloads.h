/* SPDX-License-Identifier: GPL-2.0 */
// What the adapter does to a frame for its sender: checksums, and cutting a large one up.
#pragma once

#include "fabric/frame.h"

namespace sim {

// An entry of an Ethernet send queue, taken apart.
struct FrameRequest {
    static constexpr u8 large_send = 0x0e;

    // Breaks the rule work-request if it is cut short, or no frame.
    explicit FrameRequest(View entry);

    // `frame` is the inline headers, then the data.
    std::vector<Bytes> finish(Bytes frame) const;

    bool sums_network = false, sums_transport = false;
    std::size_t segment_size = 0; // 0: one frame
    View inline_headers;
    View data_segments;
};

} // namespace sim
