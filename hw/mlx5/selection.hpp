// SPDX-License-Identifier: GPL-2.0
// The parameter `devices`: which adapters we take.
#pragma once

#include <planar/result.hpp>

#include <string_view>

namespace planar::mlx5 {

// `list` is PCI addresses between commas, as lspci prints them; or "none"; or empty, for all.
// Anything else is invalid, wherever in the list it stands.
Result<bool> selects(std::string_view list, std::string_view address);

} // namespace planar::mlx5
