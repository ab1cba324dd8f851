/* SPDX-License-Identifier: GPL-2.0 */
// `simctl fabric`: the fabric as it is now. docs/lab.md has the format.
#pragma once

#include "lab/machine.h"

namespace sim {

Json survey(Fabric& fabric, std::deque<ServedFunction>& functions);

} // namespace sim
