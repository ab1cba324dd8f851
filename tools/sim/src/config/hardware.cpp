// SPDX-License-Identifier: GPL-2.0
#include "config/hardware.h"

#include "base/ifc.h"
#include "base/text_file.h"
#include "config/overrides.h"
#include "config/product.h"

#include <ranges>
#include <set>

namespace sim {
namespace {

constexpr u64 format_version = 1;
// These are locally administered, so that none belongs to a real device. They cannot start with
// 0x02: ib_srpt listens on a GUID as its service ID, and ib_cm keeps that range for its own IDs.
constexpr u64 first_adapter_guid = 0x0a02'c903'00a0'0000, first_switch_guid = 0x0a02'c903'00b0'0000;
constexpr u16 quantum3 = 0xd2f4;
// The chipset has the guest's last PCI slot.
constexpr unsigned first_pci_slot = 8, last_pci_slot = 30, functions_in_a_slot = 8;

AdapterSpec vf_of(AdapterSpec spec, unsigned index) {
    spec.name += std::format(".vf{}", index);
    spec.is_virtual_function = true;
    spec.vport_number = index + 1;
    spec.init_pages = 0;
    spec.capture.clear();
    if (!spec.node.is_ethernet)
        spec.vport = {{IFC(hca_vport_context, has_smi), 0},
                      {IFC(hca_vport_context, grh_required), 1}};
    return spec;
}

class Reader {
public:
    explicit Reader(const Layouts& layouts) : layouts_{layouts} {}

    Hardware read(const TomlTable& file) {
        file.allow_only({"format", "switch", "adapter"});
        if (const u64 format = file.number("format", 1, ~0U, format_version);
            format != format_version)
            file.fail("format", std::format("format {} is newer than this release, which reads {}",
                                            format, format_version));
        for (const TomlTable& table : file.tables("switch"))
            add_switch(table);
        for (const TomlTable& table : file.tables("adapter"))
            add_adapter(table);
        if (result_.adapters.empty())
            file.fail("adapter", "the file has no [[adapter]]; is it cut off?");
        for (const auto& [host, count] : adapters_of_host_)
            place_on_the_bus(file, host);
        return std::move(result_);
    }

private:
    // Each card has a slot, and the virtual functions fill the slots after the last card.
    void place_on_the_bus(const TomlTable& file, const std::string& host) {
        auto own = result_.adapters |
                   std::views::filter([&](const AdapterSpec& spec) { return spec.host == host; });
        unsigned slot = first_pci_slot;
        for (AdapterSpec& spec : own)
            spec.devfn = spec.is_second_function ? (slot - 1) * functions_in_a_slot + 1
                                                 : slot++ * functions_in_a_slot;
        unsigned devfn = slot * functions_in_a_slot;
        for (AdapterSpec& spec : own)
            for (AdapterSpec& vf : spec.vfs)
                vf.devfn = devfn++;
        if (devfn > (last_pci_slot + 1) * functions_in_a_slot)
            file.fail("adapter",
                      std::format("beside these cards, the guest's bus has room for {} VFs",
                                  (last_pci_slot + 1 - slot) * functions_in_a_slot));
    }

    static void read_vfs(const TomlTable& table, AdapterSpec& spec) {
        const unsigned count = table.number("vfs", 0, Hardware::max_vfs, 0);
        if (count > 0 && (spec.planes > 0 || spec.is_second_function || spec.is_virtual_function))
            table.fail("vfs",
                       "only a card's one physical function, without planes, can have 'vfs'");
        std::vector<AdapterSpec> vfs;
        vfs.reserve(count);
        for (unsigned index = 0; index < count; ++index)
            vfs.push_back(vf_of(spec, index));
        spec.vfs = std::move(vfs);
    }

    NodeSpec identity(const TomlTable& table, u64 usual_guid, const std::string& description) {
        const u64 guid = table.has("guid") ? wide_number(table, "guid", ~u64{0}) : usual_guid;
        if (guid == 0 || !guids_.insert(guid).second)
            table.fail("guid",
                       guid ? std::format("duplicate GUID {:#018x}", guid) : "a GUID cannot be 0");
        if (description.size() > Block{}.size())
            table.fail("description", "a description has at most 64 bytes");
        return {.is_ethernet = table.choice("link", {"infiniband", "ethernet"}) == 1,
                .guid = guid,
                .system_guid = guid,
                .description = description};
    }

    std::size_t switch_named(const TomlTable& table, const std::string& key) const {
        const auto found = switches_.find(lowercase(table.text(key)));
        if (found == switches_.end())
            table.fail(key,
                       std::format("no earlier [[switch]] is described \"{}\"", table.text(key)));
        return found->second;
    }

    void add_switch(const TomlTable& table) {
        table.allow_only(
            {"description", "guid", "link", "ports", "mirrors", "cables", "speed", "width"});
        const std::size_t index = result_.switches.size();
        if (index == Hardware::max_switches)
            table.fail("description", std::format("more switches than the limit of {}", index));
        SwitchSpec spec{
            .node = identity(table, first_switch_guid + (index << 8), table.text("description")),
            .rate = rate(table)};
        spec.node.is_switch = true;
        spec.node.device = quantum3;
        spec.node.ports = table.number("ports", 1, 254, 8);
        if (table.has("mirrors")) {
            spec.mirrors = switch_named(table, "mirrors");
            if (result_.switches[*spec.mirrors].mirrors)
                table.fail("mirrors", "that switch is itself a mirror; name its original");
        }
        networks_.push_back(index);
        for (const TomlTable& entry : table.tables("cables"))
            spec.uplinks.push_back(uplink(entry, spec.node));
        if (!switches_.emplace(lowercase(spec.node.description), index).second)
            table.fail("description",
                       std::format("two switches are described \"{}\"", spec.node.description));
        result_.switches.push_back(std::move(spec));
    }

    static Rate rate(const TomlTable& table) {
        const Rate rate{find_speed(table.text("speed", "NDR")),
                        find_width(table.number("width", 1, 12, 4))};
        if (!rate.speed)
            table.fail(
                "speed",
                std::format(
                    "'speed' must be SDR, DDR, QDR, FDR10, FDR, EDR, HDR, NDR or XDR, not \"{}\"",
                    table.text("speed")));
        if (!rate.width)
            table.fail("width", "'width' must be 1, 2, 4, 8 or 12");
        return rate;
    }

    AdapterSpec::Cable cable(const TomlTable& table, bool is_ethernet) {
        const std::size_t to = switch_named(table, "switch");
        if (result_.switches[to].node.is_ethernet != is_ethernet)
            table.fail("switch", "only one end of this cable has link = \"ethernet\"");
        const u8 port = table.number("port", 1, result_.switches[to].node.ports);
        if (!cabled_.emplace(to, port).second)
            table.fail("port", std::format("port {} of \"{}\" already has a cable", port,
                                           table.text("switch")));
        return {to, port};
    }

    // Of the switch that is being read.
    SwitchSpec::Uplink uplink(const TomlTable& table, const NodeSpec& own) {
        table.allow_only({"from", "switch", "port"});
        const std::size_t index = result_.switches.size();
        const u8 from = table.number("from", 1, own.ports);
        if (!cabled_.emplace(index, from).second)
            table.fail("from", std::format("port {} of this switch already has a cable", from));
        const AdapterSpec::Cable to = cable(table, own.is_ethernet);
        const std::size_t network = networks_[to.to_switch];
        if (own.is_ethernet && network == index)
            table.fail("switch",
                       "this cable closes a loop, and Ethernet switches run no spanning tree");
        std::ranges::replace(networks_, network, index);
        return {from, to};
    }

    // It becomes the guest's host name, and part of a file's name.
    std::string host(const TomlTable& table) const {
        constexpr std::size_t longest = 32;
        const std::string name = lowercase(table.text("host", ""));
        if (table.has("host") &&
            (name.empty() || name.size() > longest || name[0] < 'a' ||
             name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos))
            table.fail("host",
                       std::format("'host' must be a letter, then up to {} letters, digits or '-'",
                                   longest - 1));
        if (!result_.adapters.empty() && result_.adapters[0].host.empty() != name.empty())
            table.fail("host", "either every adapter names its 'host', or none does");
        if (!adapters_of_host_.contains(name) && adapters_of_host_.size() == Hardware::max_hosts)
            table.fail("host", std::format("more hosts than the limit of {}", Hardware::max_hosts));
        return name;
    }

    void read_function(const TomlTable& table, AdapterSpec& spec) {
        using Keys = std::vector<std::string>;
        for (const std::string& key :
             spec.node.is_ethernet ? Keys{"planes", "speed", "width", "performance_agent", "vport"}
                                   : Keys{"function", "roce"})
            if (table.has(key))
                table.fail(
                    key, std::format("'{}' is only for {}", key,
                                     spec.node.is_ethernet ? "InfiniBand" : "link = \"ethernet\""));
        spec.starts_with_roce = !spec.node.is_ethernet || table.flag("roce", true);
        const std::size_t function = table.choice("function", {"first", "second", "virtual"});
        spec.is_virtual_function = function == 2;
        if (function != 1)
            return;
        AdapterSpec* first = result_.adapters.empty() ? nullptr : &result_.adapters.back();
        if (!first || !first->node.is_ethernet || first->is_second_function ||
            first->is_virtual_function || first->host != spec.host)
            table.fail("function", "a second function must follow an Ethernet card's first");
        if (!first->vfs.empty())
            table.fail("function", "a card with 'vfs' can have no second function");
        first->has_second_function = spec.is_second_function = true;
        spec.node.system_guid = first->node.system_guid;
    }

    void add_adapter(const TomlTable& table) {
        table.allow_only({"description",
                          "guid",
                          "link",
                          "function",
                          "roce",
                          "planes",
                          "speed",
                          "width",
                          "cables",
                          "performance_agent",
                          "capabilities",
                          "vport",
                          "register",
                          "latency_us",
                          "model",
                          "firmware",
                          "board_id",
                          "device_id",
                          "subsystem_vendor",
                          "subsystem_device",
                          "firmware_pages",
                          "capture",
                          "vfs",
                          "host"});
        const std::size_t index = result_.adapters.size();
        if (index == Hardware::max_adapters)
            table.fail("cables", std::format("more adapters than the limit of {}", index));
        AdapterSpec spec{.host = host(table)};
        spec.name = std::format("mlx5_{}", adapters_of_host_[spec.host]++);
        const std::string description = (spec.host.empty() ? "lab" : spec.host) + " " + spec.name;
        spec.node = identity(table, first_adapter_guid + (index << 8),
                             table.text("description", description));
        spec.planes = table.number("planes", 0, Hardware::max_planes, 0);
        spec.node.ports = std::max(spec.planes, 1U);
        spec.rate = rate(table);
        table.required("cables");
        for (const TomlTable& entry : table.tables("cables")) {
            entry.allow_only({"switch", "port"});
            spec.cables.push_back(cable(entry, spec.node.is_ethernet));
        }
        if (!spec.cables.empty() && spec.cables.size() != spec.node.ports)
            table.fail("cables", std::format("this adapter takes {} cables or none, not {}",
                                             spec.node.ports, spec.cables.size()));
        spec.host_has_pma = table.choice("performance_agent", {"firmware", "host"}) == 1;
        read_function(table, spec);
        read_product(table, spec.is_second_function ? &result_.adapters.back() : nullptr, spec);
        read_overrides(table, layouts_, spec);
        read_vfs(table, spec);
        result_.adapters.push_back(std::move(spec));
    }

    const Layouts& layouts_;
    Hardware result_;
    std::map<std::string, std::size_t> switches_;
    std::map<std::string, unsigned> adapters_of_host_;
    std::vector<std::size_t> networks_; // switches that cables join have the same number here
    std::set<u64> guids_;
    std::set<std::pair<std::size_t, u8>> cabled_;
};

} // namespace

const CapabilityGroup* find_capability_group(u16 type) {
    const auto* const found = std::ranges::find(capability_groups, type, &CapabilityGroup::type);
    return found == std::end(capability_groups) ? nullptr : found;
}

Hardware parse_hardware(std::string_view text, const std::string& name, const Layouts& layouts) {
    const toml::table file = parse_toml(text, name);
    return Reader{layouts}.read(TomlTable{file});
}

Hardware read_hardware(const std::string& path, const Layouts& layouts) {
    return parse_hardware(normalise_text(read_file(path, Hardware::max_mebibytes), path), path,
                          layouts);
}

} // namespace sim
