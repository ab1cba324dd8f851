/* SPDX-License-Identifier: GPL-2.0 */
// Objects that are little more than their number.
#pragma once

#include "base/ifc.h"

#include <memory>

#define Q_COUNTER(name) IFC(query_q_counter_out, name)

namespace sim {

struct Xrcd {
    u32 number;
};

struct Uar {
    u32 number;
    // Set once an EQ or one of the kernel's QPs uses it. A bad doorbell through any other UAR is a
    // program's mistake, for which no driver is to blame.
    bool is_kernel = false;
};

// What a driver wrote to a bfreg.
struct SendDoorbell {
    const Uar& uar;
    u32 qpn;
    bool is_fast_path;
    View blueflame; // the copy of the WQE, if one came whole and in time
};

struct QCounter {
    u32 number;
    Bytes counts = Bytes(IFC_BYTES(query_q_counter_out));

    void count(Field field, u32 amount = 1) { set(counts, field, get(counts, field) + amount); }
};

} // namespace sim
