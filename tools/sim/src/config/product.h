/* SPDX-License-Identifier: GPL-2.0 */
// The keys of a hardware file that say which product an adapter is.
#pragma once

#include "config/hardware.h"
#include "config/toml_table.h"

namespace sim {

// A card's second function takes its defaults from `first`, which is null for any other.
void read_product(const TomlTable& adapter, const AdapterSpec* first, AdapterSpec& spec);

} // namespace sim
