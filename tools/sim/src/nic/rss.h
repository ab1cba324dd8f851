/* SPDX-License-Identifier: GPL-2.0 */
// Receive side scaling: the hash by which a TIR chooses among the RQs of its table.
#pragma once

#include "fabric/frame.h"

namespace sim {

// `tirc` has the function, its key and the fields. A field that the frame lacks is left out.
u32 rss_hash(View tirc, View frame);

} // namespace sim
