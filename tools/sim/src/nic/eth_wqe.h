/* SPDX-License-Identifier: GPL-2.0 */
// A WQE of an Ethernet SQ, and the offloads that it can ask for: checksums and LSO.
#pragma once

#include "fabric/frame.h"

namespace sim {

struct EthWqe {
    // Breaks the rule work-request if the WQE is cut short, or is neither a send nor an LSO.
    explicit EthWqe(View bytes);

    // `frame` is the inline headers, then the data.
    std::vector<Bytes> to_frames(Bytes frame) const;

    bool l3_csum = false, l4_csum = false;
    std::size_t mss = 0; // 0 without LSO
    View inline_headers;
    View data_segments;
};

} // namespace sim
