// SPDX-License-Identifier: GPL-2.0
// A port's queue counters: the files of hw_counters/, under mlx5_ib's names.
#pragma once

#include "firmware.hpp"

namespace planar::mlx5 {

class QCounter {
public:
    // Without the capability, an empty one, whose number is 0.
    static Result<QCounter> create(const Firmware& firmware);
    // Those that this firmware keeps.
    static Result<Array<const char*>> names(const Firmware& firmware);

    u32 number() const { return object_.number(); }
    // In the order of `names`.
    Result<> read(const Firmware& firmware, std::span<u64> values) const;

private:
    Owned<COMMAND(dealloc_q_counter, DEALLOC_Q_COUNTER), IFC(dealloc_q_counter_in, counter_set_id)>
        object_;
};

} // namespace planar::mlx5
