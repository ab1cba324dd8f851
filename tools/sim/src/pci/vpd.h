/* SPDX-License-Identifier: GPL-2.0 */
// Vital product data, as the PCI specification encodes it.
#pragma once

#include "base/bytes.h"

namespace sim {

// The part and serial numbers must be shorter than 256 bytes.
Bytes encode_vpd(std::string_view product, std::string_view part_number,
                 std::string_view serial_number);

} // namespace sim
