/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <cstddef>
#include <string>

namespace sim {

// Both throw BadInput.
std::string read_file(const std::string& path, std::size_t max_mebibytes);
// UTF-8 with LF line ends, whether the file `name` was saved as UTF-8, UTF-16 or Windows-1252.
std::string normalise_text(std::string raw, const std::string& name);

} // namespace sim
