/* SPDX-License-Identifier: GPL-2.0 */
// mlx5_ifc.h read at run time, so that traces and hardware files know every name in the header
// of the kernel under test, even one that a patch has just added.
#pragma once

#include "base/bytes.h"

#include <map>
#include <optional>

namespace sim {

struct Layout {
    struct Member {
        std::string name;      // empty for an unnamed union
        Field field;           // of the first element
        std::size_t count = 1; // 0: as many as the buffer holds
        const Layout* type = nullptr;
    };

    using Fields = std::vector<std::pair<std::string, Field>>;

    std::vector<Member> members;
    std::size_t bits = 0;
    bool is_union = false;

    // `path` is a member's name, or several joined by dots.
    std::optional<Field> find(std::string_view path) const;
    // Every field that is not reserved, with its path. An array counts as one.
    Fields fields() const;
};

class Layouts {
public:
    explicit Layouts(std::string_view header);
    Layouts(const Layouts&) = delete;
    Layouts& operator=(const Layouts&) = delete;

    // `name` is without mlx5_ifc_ and _bits.
    const Layout* find(const std::string& name) const;
    std::optional<std::string> opcode_name(u16 opcode) const;
    std::optional<u16> opcode(std::string_view name) const;

private:
    class Parser;

    std::map<std::string, Layout> layouts_;
    std::map<u16, std::string> opcodes_;
};

} // namespace sim
