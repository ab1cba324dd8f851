// SPDX-License-Identifier: GPL-2.0
// A set of queue counters, in which firmware counts the events of the QPs that name it.
//
// Every call but `id` may sleep. It does not change once it is made, so it needs no lock.
#pragma once

#include "../fw/owned.hpp"

namespace planar::mlx5 {

class QCounter {
public:
    // Without the capability it makes an empty one, whose id is 0. A shared one belongs to no
    // user context of firmware's. We share those that mlx5_ib does.
    static Result<QCounter> create(const Firmware& fw, bool is_shared);
    // These tell which counters this firmware has in a set, under mlx5_ib's names.
    static size_t count(const Firmware& fw);
    static void list(const Firmware& fw, std::span<const char*> names);

    u32 id() const { return id_.number(); }
    // The values come in the order of `list`.
    Result<> query(const Firmware& fw, std::span<u64> values) const;

private:
    OWNED(dealloc_q_counter, DEALLOC_Q_COUNTER, counter_set_id) id_;
};

} // namespace planar::mlx5
