/* SPDX-License-Identifier: GPL-2.0 */
// A function's PDs, mkeys and device memory.
#pragma once

#include "fw/handler.h"
#include "fw/object_table.h"
#include "mr/mkey.h"

namespace sim {

struct MrObjects {
    Vhca& vhca;

    ObjectTable<Pd> pds{"pd", 0x11, limit::max_objects};
    ObjectTable<Mkey> mkeys{"mkey", 0x800, limit::max_objects};
    Memic memic{vhca};
};

Handlers<MrObjects> mr_commands();

} // namespace sim
