/* SPDX-License-Identifier: GPL-2.0 */
// The requests behind simctl.
#pragma once

#include "lab/machine.h"

namespace sim {

// Takes one line of JSON. Returns {"reply": ...} or {"error": "..."}.
Json control(Fabric& fabric, std::deque<ServedFunction>& functions, const Layouts& layouts,
             std::string_view line);

} // namespace sim
