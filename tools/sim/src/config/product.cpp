// SPDX-License-Identifier: GPL-2.0
#include "config/product.h"

#include "config/overrides.h"

#include <charconv>
#include <ranges>

namespace sim {
namespace {

const Model& read_model(const TomlTable& table, const AdapterSpec* first) {
    if (first && !table.has("model"))
        return *first->model;
    const std::size_t index =
        table.choice("model", {std::string{connectx8.name}, std::string{connectx6dx.name}});
    const Model& model = index == 0 ? connectx8 : connectx6dx;
    if (first && first->model != &model)
        table.fail("model", std::format("a card has one model, and its first function is a \"{}\"",
                                        first->model->name));
    return model;
}

// Returns nothing unless the text is three numbers that fit where devlink reads them.
std::optional<FirmwareRevision> parse_fw_rev(std::string_view text) {
    std::vector<u16> parts;
    for (const auto part : std::views::split(text, '.')) {
        const auto [end, error] = std::from_chars(part.begin(), part.end(), parts.emplace_back());
        if (error != std::errc{} || end != part.end())
            return std::nullopt;
    }
    if (parts.size() != 3 || parts[0] > 0xff || parts[1] > 0xff)
        return std::nullopt;
    return FirmwareRevision{parts[0], parts[1], parts[2]};
}

FirmwareRevision read_fw_rev(const TomlTable& table, FirmwareRevision usual) {
    if (!table.has("firmware"))
        return usual;
    const auto given = parse_fw_rev(table.text("firmware"));
    if (!given)
        table.fail("firmware",
                   std::format("'firmware' must be a version like \"40.47.3576\", up to "
                               "255.255.65535, not \"{}\"",
                               table.text("firmware")));
    return *given;
}

u16 read_pci_id(const TomlTable& table, const std::string& key, u16 usual) {
    return table.has(key) ? wide_number(table, key, 0xffff) : usual;
}

} // namespace

void read_product(const TomlTable& adapter, const AdapterSpec* first, AdapterSpec& spec) {
    constexpr std::size_t psid_size = 16, pages_in_a_gibibyte = 1 << 18;
    const Model& model = read_model(adapter, first);
    if (!model.has_infiniband && !spec.node.is_ethernet)
        adapter.fail("model", std::format("a {} has no InfiniBand; add link = \"ethernet\", or "
                                          "choose \"{}\"",
                                          model.product, connectx8.name));
    spec.model = &model;
    spec.fw_rev = read_fw_rev(adapter, first ? first->fw_rev : model.fw_rev);
    spec.board_id = adapter.text("board_id", first ? first->board_id : std::string{model.board_id});
    if (spec.board_id.size() > psid_size)
        adapter.fail("board_id", std::format("a board ID has at most {} bytes", psid_size));
    spec.node.device = read_pci_id(adapter, "device_id", first ? first->node.device : model.device);
    spec.is_virtual_function |= spec.node.device == virtual_function_device;
    spec.subsystem_vendor = read_pci_id(adapter, "subsystem_vendor",
                                        first ? first->subsystem_vendor : mellanox_pci_vendor);
    spec.subsystem_device = read_pci_id(adapter, "subsystem_device",
                                        first ? first->subsystem_device : model.subsystem_device);
    spec.init_pages = adapter.number("firmware_pages", 0, pages_in_a_gibibyte,
                                     first ? first->init_pages : firmware_init_pages);
}

} // namespace sim
