/* SPDX-License-Identifier: GPL-2.0 */
// Objects that are little more than their number.
#pragma once

#include "base/ifc.h"

#include <memory>

#define Q_COUNTER(name) IFC(query_q_counter_out, name)

namespace sim {

struct Pd {
    u32 number;
};

struct Xrcd {
    u32 number;
};

struct Uar {
    u32 number;
    // An EQ or a privileged QP uses it. A mistake through any other is a program's, for which
    // hardware has an error completion or silence, and no driver is to blame.
    bool is_kernels = false;
};

struct QCounter {
    u32 number;
    Bytes counts = Bytes(IFC_BYTES(query_q_counter_out));

    void count(Field field, u32 amount = 1) { set(counts, field, get(counts, field) + amount); }
};

} // namespace sim
