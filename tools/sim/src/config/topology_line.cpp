// SPDX-License-Identifier: GPL-2.0
#include "config/topology_line.h"

#include "base/rules.h"

#include <charconv>

namespace sim::topology_line {
namespace {

constexpr std::string_view blanks = " \t\f\v";

class Cursor {
public:
    explicit Cursor(std::string_view text) : rest_{text} {}

    std::string_view rest() {
        rest_.remove_prefix(std::min(rest_.find_first_not_of(blanks), rest_.size()));
        return rest_;
    }
    bool at(std::string_view word) { return lowercase(rest().substr(0, word.size())) == word; }
    bool eat(std::string_view word) {
        const bool found = at(word);
        rest_.remove_prefix(found ? word.size() : 0);
        return found;
    }
    void expect(std::string_view word) {
        if (!eat(word))
            fail(std::format("'{}'", word));
    }

    std::optional<u64> try_number(int base) {
        if (base == 16)
            eat("0x");
        u64 value = 0;
        const std::string_view text = rest();
        const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
        if (error != std::errc{})
            return std::nullopt;
        rest_ = {end, text.end()};
        return value;
    }
    u64 number(int base, std::string_view what) {
        const auto value = try_number(base);
        if (!value)
            fail(what);
        return *value;
    }

    std::string quoted_id() {
        expect("\"");
        const std::string_view id = rest_.substr(0, rest_.find('"'));
        rest_.remove_prefix(id.size());
        expect("\"");
        return std::string{id};
    }

private:
    [[noreturn]] void fail(std::string_view what) {
        if (rest().empty())
            throw BadInput{
                std::format("the line ends where {} should follow; is the file cut off?", what)};
        throw BadInput{std::format("expected {} before '{}'", what, rest().substr(0, 24))};
    }

    std::string_view rest_;
};

// Word processors and mail programs curl quotes.
std::string straighten_quotes(std::string_view text) {
    std::string line;
    line.reserve(text.size());
    while (!text.empty()) {
        const bool curly = text.starts_with("\u201c") || text.starts_with("\u201d");
        line += curly ? '"' : text[0];
        text.remove_prefix(curly ? 3 : 1);
    }
    return line;
}

std::optional<Attribute> attribute(Cursor cursor) {
    using enum Attribute::Kind;
    constexpr std::pair<std::string_view, Attribute::Kind> names[] = {
        {"vendid", vendor},   {"devid", device}, {"sysimgguid", system_guid},
        {"switchguid", guid}, {"caguid", guid},  {"hcaguid", guid},
        {"rtguid", guid}};
    for (const auto& [name, kind] : names)
        if (cursor.eat(name) && cursor.eat("="))
            return Attribute{kind, cursor.number(16, "a hexadecimal number of at most 64 bits")};
    return std::nullopt;
}

std::optional<NodeHeader> node_header(Cursor cursor) {
    const bool is_switch = cursor.eat("switch");
    const bool is_router = !is_switch && cursor.eat("rt");
    if (!is_switch && !is_router && !cursor.eat("ca") && !cursor.eat("hca"))
        return std::nullopt;
    const auto ports = cursor.try_number(10);
    if (!ports || !cursor.at("\""))
        return std::nullopt;
    NodeHeader header{is_switch, is_router, *ports, cursor.quoted_id(), std::nullopt};
    const std::string_view comment = cursor.rest();
    if (const std::size_t open = comment.find('"'), close = comment.rfind('"'); open != close)
        header.description = comment.substr(open + 1, close - open - 1);
    return header;
}

// What may follow a port's number: its number on the chassis, then its GUID.
u64 port_suffix(Cursor& cursor) {
    if (cursor.eat("[ext")) {
        cursor.number(10, "a port number");
        cursor.expect("]");
    }
    if (!cursor.eat("("))
        return 0;
    const u64 guid = cursor.number(16, "a port GUID");
    cursor.expect(")");
    return guid;
}

std::optional<Rate> rate(std::string_view comment) {
    const std::string words = lowercase(comment.substr(comment.rfind('"') + 1));
    for (std::size_t x = 0; (x = words.find('x', x + 1)) != std::string::npos;) {
        const std::size_t start = words.find_last_not_of("0123456789", x - 1) + 1;
        const Width* width =
            find_width(Cursor{words.substr(start, x - start)}.try_number(10).value_or(0));
        const std::string_view after = std::string_view{words}.substr(x + 1, 8);
        const Speed* speed = find_speed(after.substr(0, after.find_first_of(blanks)));
        if (width && speed)
            return Rate{speed, width};
    }
    return std::nullopt;
}

std::optional<CableEnd> cable_end(Cursor cursor) {
    const auto port = cursor.eat("[") ? cursor.try_number(10) : std::nullopt;
    if (!port || !cursor.eat("]") || !(cursor.at("\"") || cursor.at("(") || cursor.at("[ext")))
        return std::nullopt;
    CableEnd end{.port = *port, .port_guid = port_suffix(cursor), .peer = cursor.quoted_id()};
    cursor.expect("[");
    end.peer_port = cursor.number(10, "a port number");
    cursor.expect("]");
    end.peer_port_guid = port_suffix(cursor);
    end.rate = rate(cursor.rest());
    return end;
}

// "SW 3 1 0x... 4x NDR - CA ...", or "Ca : 0x... ports 1 ...".
std::optional<Report> report(const Cursor& line) {
    for (const std::string_view type : {"sw", "ca", "rt"})
        if (Cursor cursor = line;
            cursor.eat(type) && cursor.try_number(10) && cursor.try_number(10) && cursor.at("0x"))
            return Report{"-p", "adapters' node GUIDs"};
    for (const std::string_view type : {"switch", "ca", "router"})
        if (Cursor cursor = line;
            cursor.eat(type) && cursor.eat(":") && cursor.try_number(16) && cursor.at("ports"))
            return Report{"-l, -H, -S or -R", "cables"};
    return std::nullopt;
}

} // namespace

Line parse(std::string_view text) {
    const std::string line = straighten_quotes(text);
    Cursor cursor{line};
    while (cursor.eat(">")) // quoted in a mail
        continue;
    if (auto found = cable_end(cursor))
        return std::move(*found);
    if (auto found = node_header(cursor))
        return std::move(*found);
    if (const auto found = attribute(cursor))
        return *found;
    if (const auto found = report(cursor))
        return *found;
    return Other{};
}

std::optional<u64> guid_in(std::string_view id) {
    Cursor cursor{id};
    const auto guid = cursor.eat("s-") || cursor.eat("h-") || cursor.eat("r-")
                          ? cursor.try_number(16)
                          : std::nullopt;
    return cursor.rest().empty() ? guid : std::nullopt;
}

} // namespace sim::topology_line
