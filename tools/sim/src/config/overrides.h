/* SPDX-License-Identifier: GPL-2.0 */
// The parts of a hardware file that name fields of mlx5_ifc.h.
#pragma once

#include "config/hardware.h"
#include "config/toml_table.h"

namespace sim {

// Reads an adapter's `capture`, `capabilities`, `vport`, `latency_us` and `register` tables.
void read_overrides(const TomlTable& adapter, const Layouts& layouts, AdapterSpec& spec);
// A TOML integer, or hexadecimal digits in quotes, which alone can fill 64 bits.
u64 wide_number(const TomlTable& table, const std::string& key, u64 max);

} // namespace sim
