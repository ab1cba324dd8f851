// SPDX-License-Identifier: GPL-2.0
#include "config/overrides.h"

#include "base/ifc.h"

#include <charconv>

namespace sim {
namespace {

constexpr std::size_t longer_than_any_path = 512;

// Calls `visit` with the dotted path of every value, however the file nests its tables.
template <typename Visit>
void each_value(const TomlTable& table, const std::string& prefix, const Visit& visit) {
    for (const auto& [key, value] : table.values()) {
        if (value->is_table() && prefix.size() < longer_than_any_path)
            each_value(TomlTable{*value}, prefix + key + ".", visit);
        else
            visit(table, key, prefix + key);
    }
}

std::optional<Field> find_field(const Layouts& layouts, const std::string& layout,
                                std::string_view path) {
    const Layout* found = layouts.find(layout);
    return found ? found->find(path) : std::nullopt;
}

Override read_value(const TomlTable& table, const std::string& key, Field field) {
    if (field.bits == 0 || field.bits > 64)
        table.fail(key,
                   std::format("'{}' has {} bits, and a value can fill 1 to 64", key, field.bits));
    return {field, wide_number(table, key, field.max())};
}

std::vector<Override> read_fields(const toml::node& node, const Layouts& layouts,
                                  const std::string& layout) {
    std::vector<Override> fields;
    each_value(TomlTable{node}, "",
               [&](const TomlTable& table, const std::string& key, const std::string& path) {
                   const auto field = find_field(layouts, layout, path);
                   if (!field)
                       table.fail(key,
                                  std::format("mlx5_ifc.h has no field '{}' in {}", path, layout));
                   fields.push_back(read_value(table, key, *field));
               });
    return fields;
}

void read_capabilities(const toml::node& node, const Layouts& layouts, AdapterSpec& spec) {
    each_value(TomlTable{node}, "",
               [&](const TomlTable& table, const std::string& key, const std::string& path) {
                   for (const auto& [layout, type] : capability_groups) {
                       const std::string prefix = std::string{layout} + ".";
                       const std::string_view name = std::string_view{path}.substr(
                           path.starts_with(prefix) ? prefix.size() : 0);
                       if (const auto field = find_field(layouts, layout, name)) {
                           spec.capabilities[type].push_back(read_value(table, key, *field));
                           return;
                       }
                   }
                   table.fail(key, std::format("mlx5_ifc.h has no capability '{}'", path));
               });
}

Bytes read_bytes(const TomlTable& table, const std::string& key) {
    std::string digits = table.text(key);
    std::erase_if(digits, [](char letter) { return std::isspace(static_cast<u8>(letter)); });
    if (digits.size() % 2 ||
        digits.find_first_not_of("0123456789abcdefABCDEF") != std::string::npos)
        table.fail(key, std::format("'{}' must be pairs of hexadecimal digits", key));
    Bytes reply;
    for (std::size_t i = 0; i < digits.size(); i += 2)
        reply.push_back(std::stoul(digits.substr(i, 2), nullptr, 16));
    return reply;
}

Bytes read_reply(const TomlTable& table, const Layouts& layouts) {
    if (table.has("bytes") == table.has("layout") || (table.has("bytes") && table.has("fields")))
        table.fail("bytes", "a register needs either 'bytes', or 'layout' with 'fields'");
    if (table.has("bytes"))
        return read_bytes(table, "bytes");
    const std::string name = lowercase(table.text("layout"));
    const Layout* layout = layouts.find(name);
    if (!layout)
        table.fail("layout", std::format("mlx5_ifc.h has no struct mlx5_ifc_{}_bits", name));
    Bytes reply((layout->bits + 7) / 8);
    for (const auto& [field, value] : read_fields(table.required("fields"), layouts, name))
        set(reply, field, value);
    return reply;
}

// A capture leaves out the zeros at the end.
Bytes read_page(const TomlTable& table, const std::string& key) {
    constexpr std::size_t size = IFC(query_hca_cap_out, capability).bits / 8;
    Bytes page = read_bytes(table, key);
    if (page.size() > size)
        table.fail(key, std::format("'{}' has {} bytes, and capabilities at most {}", key,
                                    page.size(), size));
    page.resize(size);
    return page;
}

void read_capture(const TomlTable& adapter, const Layouts& layouts, AdapterSpec& spec) {
    for (const TomlTable& table : adapter.tables("capture")) {
        table.allow_only({"type", "current", "maximum"});
        const u16 type = wide_number(table, "type", 0x7fff);
        const CapabilityGroup* group = find_capability_group(type);
        const CapturedPage page{read_page(table, "current"),
                                read_page(table, table.has("maximum") ? "maximum" : "current"),
                                group ? layouts.find(group->layout) : nullptr};
        if (!spec.capture.emplace(type, page).second)
            table.fail("type", std::format("type {:#x} is given twice", type));
    }
    if (spec.capture.empty())
        return;
    if (!spec.capture.contains(cap_general))
        adapter.fail("capture", "this capture lacks type 0, the general capabilities");
    const bool is_ethernet = get(spec.capture.at(cap_general).current,
                                 IFC(cmd_hca_cap, port_type)) == MLX5_CAP_PORT_TYPE_ETH;
    if (is_ethernet != spec.node.is_ethernet)
        adapter.fail("capture", std::format("this capture needs link = \"{}\"",
                                            is_ethernet ? "ethernet" : "infiniband"));
}

void read_latencies(const TomlTable& table, const Layouts& layouts, AdapterSpec& spec) {
    constexpr u64 ten_minutes = 600'000'000;
    for (const auto& [name, value] : table.values()) {
        const std::chrono::microseconds latency(table.number(name, 0, ten_minutes));
        if (name == "default")
            spec.default_latency = latency;
        else if (const auto opcode = layouts.opcode(name))
            spec.latencies[*opcode] = latency;
        else
            table.fail(name, std::format("mlx5_ifc.h has no command '{}'", name));
    }
}

} // namespace

u64 wide_number(const TomlTable& table, const std::string& key, u64 max) {
    if (!table.required(key).is_string())
        return table.number(key, 0, max);
    std::string digits = lowercase(table.text(key));
    if (digits.starts_with("0x"))
        digits.erase(0, 2);
    std::erase(digits, ':');
    u64 value = 0;
    const char* end = digits.data() + digits.size();
    const auto result = std::from_chars(digits.data(), end, value, 16);
    if (result.ec != std::errc{} || result.ptr != end || value > max)
        table.fail(key, std::format("'{}' must be a hexadecimal number up to {:#x}", key, max));
    return value;
}

void read_overrides(const TomlTable& adapter, const Layouts& layouts, AdapterSpec& spec) {
    read_capture(adapter, layouts, spec);
    if (adapter.has("capabilities"))
        read_capabilities(adapter.required("capabilities"), layouts, spec);
    if (adapter.has("latency_us"))
        read_latencies(TomlTable{adapter.required("latency_us")}, layouts, spec);
    if (adapter.has("vport"))
        spec.vport = read_fields(adapter.required("vport"), layouts, "hca_vport_context");
    for (const TomlTable& table : adapter.tables("register")) {
        table.allow_only({"id", "layout", "fields", "bytes"});
        table.required("id");
        const u16 id = wide_number(table, "id", 0xffff);
        if (!spec.registers.emplace(id, read_reply(table, layouts)).second)
            table.fail("id", std::format("register {:#x} is given twice", id));
    }
}

} // namespace sim
