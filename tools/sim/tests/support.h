/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/ifc.h"
#include "base/rules.h"
#include "base/text_file.h"
#include "config/layouts.h"

#include <gmock/gmock.h>
#include <random>

namespace sim::test {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

inline const Layouts& layouts() {
    static const Layouts parsed{read_file(MLX5_IFC_PATH, 16)};
    return parsed;
}

// What `read` says is wrong with its input.
template <typename Read> std::string complaint(Read read) {
    try {
        read();
    } catch (const BadInput& error) {
        return error.what();
    }
    return "(accepted)";
}

inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
    for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
        text.replace(at, from.size(), to);
    return text;
}

} // namespace sim::test
