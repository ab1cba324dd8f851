// SPDX-License-Identifier: GPL-2.0
#include "base/rules.h"

namespace sim {

void throw_violation(const Rule& rule, std::string_view text, std::format_args args) {
    throw Violation{rule, std::vformat(text, args)};
}

} // namespace sim
