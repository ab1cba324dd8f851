/* SPDX-License-Identifier: GPL-2.0 */
// A TOML table read strictly: keys in any letter case, none unknown, and errors with their line.
#pragma once

#include "base/rules.h"

#include <map>
#include <optional>
#include <toml++/toml.hpp>

namespace sim {

[[noreturn]] inline void fail_at(const toml::source_region& place, std::string_view cause) {
    throw BadInput{std::format("{}:{}: {}", place.path ? *place.path : "",
                               std::max(place.begin.line, 1U), cause)};
}

// Throws BadInput, which starts with "name:line:".
toml::table parse_toml(std::string_view text, const std::string& name);

class TomlTable {
public:
    explicit TomlTable(const toml::node& node) : node_{&node} {
        if (!node.is_table())
            fail_at(node.source(), "expected a table of keys and values");
        for (const auto& [key, value] : *node.as_table())
            if (!values_.emplace(lowercase(key.str()), &value).second)
                fail_at(value.source(), std::format("'{}' is given twice", key.str()));
    }

    const std::map<std::string, const toml::node*>& values() const { return values_; }
    bool has(const std::string& key) const { return values_.contains(key); }

    [[noreturn]] void fail(const std::string& key, std::string_view cause) const {
        fail_at((has(key) ? values_.at(key) : node_)->source(), cause);
    }

    void allow_only(std::initializer_list<std::string_view> keys) const {
        std::string known;
        for (const std::string_view key : keys)
            known += std::format("{}{}", known.empty() ? "" : ", ", key);
        for (const auto& [key, value] : values_)
            if (std::ranges::find(keys, key) == keys.end())
                fail(key, std::format("unknown key '{}' (known here: {})", key, known));
    }

    const toml::node& required(const std::string& key) const {
        if (!has(key))
            fail(key, std::format("'{}' is missing from this table; is the file cut off?", key));
        return *values_.at(key);
    }

    std::string text(const std::string& key, std::optional<std::string> fallback = {}) const {
        if (fallback && !has(key))
            return *fallback;
        if (!required(key).is_string())
            fail(key, std::format("'{}' must be text in quotes", key));
        return required(key).as_string()->get();
    }

    bool flag(const std::string& key, bool fallback) const {
        if (has(key) && !required(key).is_boolean())
            fail(key, std::format("'{}' must be true or false", key));
        return has(key) ? required(key).as_boolean()->get() : fallback;
    }

    // The index of the word given, in any letter case. The first is the default.
    std::size_t choice(const std::string& key, std::initializer_list<std::string> words) const {
        const auto found = std::ranges::find(words, lowercase(text(key, *words.begin())));
        if (found != words.end())
            return found - words.begin();
        std::string known;
        for (const std::string& word : words)
            known += std::format("{}\"{}\"", known.empty() ? "" : " or ", word);
        fail(key, std::format("'{}' must be {}, not \"{}\"", key, known, text(key)));
    }

    u64 number(const std::string& key, u64 low, u64 high, std::optional<u64> fallback = {}) const {
        if (fallback && !has(key))
            return *fallback;
        const auto value = required(key).value<std::int64_t>();
        const bool is_one_bit = low == 0 && high == 1; // only there can true and false be meant
        if (!value || (required(key).is_boolean() && !is_one_bit) || *value < 0 ||
            static_cast<u64>(*value) < low || static_cast<u64>(*value) > high)
            fail(key, std::format("'{}' must be a whole number from {} to {}{}", key, low, high,
                                  required(key).is_string() ? ", without quotes" : ""));
        return *value;
    }

    std::vector<TomlTable> tables(const std::string& key) const {
        std::vector<TomlTable> result;
        if (!has(key))
            return result;
        if (!required(key).is_array())
            fail(key, std::format("'{0}' must be a list of tables, as [[{0}]] makes", key));
        for (const toml::node& element : *required(key).as_array())
            result.emplace_back(element);
        return result;
    }

private:
    const toml::node* node_;
    std::map<std::string, const toml::node*> values_;
};

} // namespace sim
