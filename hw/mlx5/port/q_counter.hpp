// SPDX-License-Identifier: GPL-2.0
// A port's queue counters: the files of hw_counters/, under mlx5_ib's names.
//
// Every call but `id` may sleep. It does not change once it is made, so it needs no lock.
#pragma once

#include "../fw/owned.hpp"

namespace planar::mlx5 {

class QCounter {
public:
    // Without the capability it makes an empty one, whose id is 0.
    static Result<QCounter> create(const Firmware& fw);
    // Returns the names of the counters that this firmware has.
    static Result<Array<const char*>> names(const Firmware& fw);

    u32 id() const { return id_.number(); }
    // The values come in the order of `names`.
    Result<> query(const Firmware& fw, std::span<u64> values) const;

private:
    OWNED(dealloc_q_counter, DEALLOC_Q_COUNTER, counter_set_id) id_;
};

} // namespace planar::mlx5
