/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <cstddef>
#include <string>

namespace sim {

// The file as UTF-8 with LF line ends, whether it was saved as UTF-8, UTF-16 or Windows-1252.
// Throws BadInput.
std::string read_text_file(const std::string& path, std::size_t max_mebibytes);
std::string normalise_text(std::string raw);

} // namespace sim
