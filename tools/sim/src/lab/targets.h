/* SPDX-License-Identifier: GPL-2.0 */
// Finds what a request of simctl names. Each throws BadInput, which says what there is instead.
#pragma once

#include "lab/machine.h"

namespace sim {

// A bare name or address is of the host that asks, and HOST:NAME is of any.
Function& find_function(Fabric& fabric, std::deque<ServedFunction>& functions, const Json& request);
// The link of the plane that the request names, or else of every plane.
std::span<Port> chosen_links(Function& function, const Json& request);
// By the switch's description or GUID. With a plane, it is that of the switch's mirror there.
Port& find_switch_port(Fabric& fabric, const Json& request);

} // namespace sim
