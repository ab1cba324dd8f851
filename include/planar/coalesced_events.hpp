// SPDX-License-Identifier: GPL-2.0
// Events that wait to be delivered: each kind once, in the order of its latest coming. So the last
// event that a listener gets is the one that holds now, and adding one needs no memory.
//
// The caller does the locking.
#pragma once

#include <planar/types.h>

#include <optional>

namespace planar {

class CoalescedEvents {
public:
    bool is_empty() const { return count_ == 0; }

    void add(u8 event) {
        u8 at = 0;
        while (at < count_ && events_[at] != event)
            ++at;
        if (at < count_ || count_ == sizeof(events_))
            remove(at % sizeof(events_));
        events_[count_++] = event;
    }

    std::optional<u8> take() {
        if (is_empty())
            return std::nullopt;
        const u8 oldest = events_[0];
        remove(0);
        return oldest;
    }

private:
    void remove(u8 at) {
        for (--count_; at < count_; ++at)
            events_[at] = events_[at + 1];
    }

    u8 events_[8]{}; // A QP has that many kinds of event, and a port has fewer.
    u8 count_ = 0;
};

} // namespace planar
