/* SPDX-License-Identifier: GPL-2.0 */
// What the adapter says that it can do.
#pragma once

#include "fw/handler.h"

namespace sim {

// By QUERY_HCA_CAP's type, with the hardware file's capture and then its overrides applied.
std::map<u16, Bytes> initial_capabilities(const AdapterSpec& spec,
                                          Bytes CapturedPage::* mode = &CapturedPage::maximum);
// Names all that the adapter's capture holds and its twin does not advertise.
std::vector<std::string> withheld_from_capture(const AdapterSpec& spec);
Handlers<Vhca> capability_commands();

} // namespace sim
