// SPDX-License-Identifier: GPL-2.0
// The module parameter `devices`, which says what adapters we take.
#pragma once

#include <planar/refusal.hpp>

namespace planar::mlx5 {

// `list` is PCI addresses between commas, as lspci prints them. It may also be "none", or empty for
// all. Anything else is invalid, wherever in the list it stands.
Result<bool> selects(const char* list, const char* pci_address);

} // namespace planar::mlx5
