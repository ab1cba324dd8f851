// SPDX-License-Identifier: GPL-2.0
#include "config/toml_table.h"

#include <ranges>

namespace sim {
namespace {

constexpr std::size_t max_key_parts = 16;

// `text` starts with the string's opening quote.
std::size_t string_length(std::string_view text) {
    const char quote = text[0];
    const std::string_view delimiter =
        text.substr(0, text.starts_with(std::string(3, quote)) ? 3 : 1);
    std::size_t at = delimiter.size();
    while (at < text.size() && !text.substr(at).starts_with(delimiter))
        at += quote == '"' && text[at] == '\\' ? 2 : 1;
    return std::min(text.find_first_not_of(quote, at), text.size());
}

// toml++ limits how deeply values nest, but not keys, and it recurses once for each part of one.
void check_keys(std::string_view text, const std::string& name) {
    for (std::size_t at = 0, dots = 0; at < text.size();) {
        const char letter = text[at];
        dots = letter == '\n' || letter == '=' || letter == ',' ? 0 : dots + (letter == '.');
        if (dots == max_key_parts)
            throw BadInput{std::format("{}:{}: a key has more dotted parts than the limit of {}",
                                       name, 1 + std::ranges::count(text.substr(0, at), '\n'),
                                       max_key_parts)};
        if (letter == '#')
            at = text.find('\n', at);
        else
            at += letter == '"' || letter == '\'' ? string_length(text.substr(at)) : 1;
    }
}

// What to do about a mistake that toml++ can only call bad syntax.
std::string_view advice(const toml::parse_error& error, std::string_view text) {
    auto lines = std::views::split(text, '\n') | std::views::drop(error.source().begin.line - 1);
    const std::string line = lines.empty() ? "" : lowercase(std::string_view{lines.front()});
    const std::string_view code = std::string_view{line}.substr(0, line.find('#'));
    const std::string_view cause = error.description();
    if (code.starts_with("```"))
        return "; remove this Markdown code fence";
    // TOML's integers are signed, so half of all GUIDs do not fit. Nor is a printed GUID one.
    if (cause.contains("is not representable") ||
        (code.contains("guid") && !code.contains('"') && !cause.contains("redefine")))
        return "; write it as hexadecimal digits in quotes, like \"0xfedcba9876543210\"";
    return "";
}

} // namespace

toml::table parse_toml(std::string_view text, const std::string& name) {
    check_keys(text, name);
    try {
        return toml::parse(text, name);
    } catch (const toml::parse_error& error) {
        fail_at(error.source(), std::format("{}{}", error.description(), advice(error, text)));
    }
}

} // namespace sim
