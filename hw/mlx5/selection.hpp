// SPDX-License-Identifier: GPL-2.0
// The module parameter `devices`, which says what adapters we take.
#pragma once

#include <planar/refusal.hpp>

namespace planar::mlx5 {

// `list` has PCI addresses as lspci prints them, or subfunctions such as mlx5_core.sf.2, between
// commas. It may also be "none", or empty for all. Anything else is invalid, wherever in the list
// it stands.
Result<bool> selects(const char* list, const char* name);

} // namespace planar::mlx5
