// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <planar/types.h>

#include <optional>

namespace planar {

// Events that wait to be delivered: each kind once, in the order of its latest coming. So the last
// that a listener hears is what holds now, and adding one needs no memory.
class PendingEvents {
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

    u8 events_[7]{}; // a port has that many kinds, and a queue fewer
    u8 count_ = 0;
};

} // namespace planar
