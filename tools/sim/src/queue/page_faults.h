/* SPDX-License-Identifier: GPL-2.0 */
// Page faults of the memory scheme: an event names an mkey and a range, and a command answers it.
#pragma once

#include "mr/mkey.h"

#include <map>

namespace sim {

struct QueueObjects;

class PageFaults {
public:
    // It is told whether the driver has found the pages. Its queue may be gone by then.
    using Resume = std::function<void(bool is_resolved)>;

    explicit PageFaults(const QueueObjects& objects) : objects_{objects} {}

    // Whether the driver has chosen this scheme, and has an EQ for its events.
    bool are_taken() const;
    void raise(const PageFault& fault, Resume resume);
    void resume(const Command& command);

private:
    const QueueObjects& objects_;
    std::map<u64, Resume> pending_; // by their token
    u64 last_token_ = u64{1} << 32; // so that a driver needs both of a token's fields
};

} // namespace sim
