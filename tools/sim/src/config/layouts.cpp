// SPDX-License-Identifier: GPL-2.0
#include "config/layouts.h"

#include <cctype>
#include <cstdlib>

namespace sim {
namespace {

constexpr std::string_view layout_prefix = "mlx5_ifc_";
constexpr std::string_view layout_suffix = "_bits";
constexpr std::string_view opcode_prefix = "MLX5_CMD_OP_";

bool in_word(char letter) { return std::isalnum(static_cast<u8>(letter)) || letter == '_'; }

std::vector<std::string_view> tokenise(std::string_view text) {
    std::vector<std::string_view> tokens;
    while (!text.empty()) {
        std::size_t size = 1;
        if (text.starts_with("/*")) {
            size = std::min(text.find("*/"), text.size()) + 2;
        } else if (text.starts_with("//") || text[0] == '#') {
            size = text.find('\n');
        } else if (!std::isspace(static_cast<u8>(text[0]))) {
            while (in_word(text[0]) && size < text.size() && in_word(text[size]))
                ++size;
            tokens.push_back(text.substr(0, size));
        }
        text.remove_prefix(std::min(size, text.size()));
    }
    return tokens;
}

std::string short_name(std::string_view tag) {
    if (tag.starts_with(layout_prefix))
        tag.remove_prefix(layout_prefix.size());
    if (tag.ends_with(layout_suffix))
        tag.remove_suffix(layout_suffix.size());
    return std::string{tag};
}

std::size_t number(std::string_view token) {
    return std::strtoul(std::string{token}.c_str(), nullptr, 0);
}

} // namespace

class Layouts::Parser {
public:
    Parser(Layouts& result, std::string_view header) : result_{result}, tokens_{tokenise(header)} {}

    void run() {
        while (!peek().empty()) {
            const std::string_view token = take();
            if ((token == "struct" || token == "union") && peek(1) == "{")
                body(short_name(take()), token == "union");
            else if (token.starts_with(opcode_prefix) && peek() == "=" &&
                     !token.ends_with("_START"))
                result_.opcodes_.emplace(number(peek(1)), token.substr(opcode_prefix.size()));
        }
    }

private:
    std::string_view peek(std::size_t ahead = 0) const {
        return next_ + ahead < tokens_.size() ? tokens_[next_ + ahead] : std::string_view{};
    }
    std::string_view take() {
        const std::string_view token = peek();
        ++next_;
        return token;
    }

    const Layout* body(const std::string& name, bool is_union) {
        Layout layout{.is_union = is_union};
        for (take(); !peek().empty() && peek() != "}";) {
            Layout::Member next = member();
            next.field.offset = is_union ? 0 : layout.bits;
            layout.bits = std::max(layout.bits, next.field.offset + next.field.bits * next.count);
            layout.members.push_back(std::move(next));
        }
        take();
        return &result_.layouts_.emplace(name, std::move(layout)).first->second;
    }

    Layout::Member member() {
        const bool flexible = peek() == "DECLARE_FLEX_ARRAY";
        next_ += flexible ? 2 : 0;
        Layout::Member member{.type = type()};
        std::vector<std::size_t> dimensions(flexible ? 1 : 0);
        for (std::string_view token; !(token = take()).empty() && token != ";";) {
            if (token == "[")
                dimensions.push_back(number(peek()));
            else if (member.name.empty() && in_word(token[0]))
                member.name = token;
        }
        member.field.bits = member.type ? member.type->bits : 1;
        if (!member.type && !dimensions.empty() && dimensions.back() != 0) {
            member.field.bits = dimensions.back();
            dimensions.pop_back();
        }
        for (const std::size_t dimension : dimensions)
            member.count *= dimension;
        return member;
    }

    const Layout* type() {
        const std::string_view keyword = take();
        if (keyword != "struct" && keyword != "union")
            return nullptr;
        if (peek() == "{")
            return body("unnamed " + std::to_string(next_), keyword == "union");
        return result_.find(short_name(take()));
    }

    Layouts& result_;
    std::vector<std::string_view> tokens_;
    std::size_t next_ = 0;
};

Layouts::Layouts(std::string_view header) { Parser{*this, header}.run(); }

const Layout* Layouts::find(const std::string& name) const {
    const auto found = layouts_.find(name);
    return found == layouts_.end() ? nullptr : &found->second;
}

std::optional<std::string> Layouts::opcode_name(u16 opcode) const {
    const auto found = opcodes_.find(opcode);
    return found == opcodes_.end() ? std::nullopt : std::optional{found->second};
}

std::optional<u16> Layouts::opcode(std::string_view name) const {
    const std::string wanted = lowercase(name);
    for (const auto& [opcode, known] : opcodes_)
        if (lowercase(known) == wanted || lowercase(std::string{opcode_prefix} + known) == wanted)
            return opcode;
    return std::nullopt;
}

std::optional<Field> Layout::find(std::string_view path) const {
    const std::size_t dot = path.find('.');
    for (const Member& member : members) {
        if (member.name != path.substr(0, dot))
            continue;
        if (dot == std::string_view::npos)
            return Field{member.field.offset, member.field.bits * member.count};
        auto inner = member.type ? member.type->find(path.substr(dot + 1)) : std::nullopt;
        if (inner)
            inner->offset += member.field.offset;
        return inner;
    }
    return std::nullopt;
}

Layout::Fields Layout::fields() const {
    Fields all;
    for (const Member& member : members) {
        if (member.name.starts_with("reserved"))
            continue;
        if (!member.type || member.count != 1) {
            all.emplace_back(member.name,
                             Field{member.field.offset, member.field.bits * member.count});
            continue;
        }
        for (const auto& [path, field] : member.type->fields())
            all.emplace_back(member.name.empty() ? path : member.name + "." + path,
                             Field{member.field.offset + field.offset, field.bits});
    }
    return all;
}

} // namespace sim
