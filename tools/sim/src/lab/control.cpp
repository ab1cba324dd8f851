// SPDX-License-Identifier: GPL-2.0
#include "lab/control.h"

#include <ranges>

namespace sim {
namespace {

Adapter& find_adapter(std::deque<Slot>& slots, const std::string& device) {
    std::string known;
    for (Slot& slot : slots) {
        const std::string& name = slot.adapter.hca().spec.name;
        if (device == name || lowercase(device) == slot.pci_address ||
            "0000:" + lowercase(device) == slot.pci_address)
            return slot.adapter;
        known += std::format("{}{} ({})", known.empty() ? "" : ", ", name, slot.pci_address);
    }
    throw BadInput{std::format("no adapter {}; there are {}", device, known)};
}

// The named plane, or else every one.
std::span<Port> chosen_ports(const Hca& hca, const Json& request) {
    const std::span<Port> all = std::span{hca.node.ports}.subspan(1, hca.spec.node.ports);
    if (request.at("plane").is_null())
        return all;
    const u64 plane = request.at("plane");
    if (plane == 0 || plane > hca.spec.planes)
        throw BadInput{
            std::format("{} has no plane {}: it has {}", hca.spec.name, plane, hca.spec.planes)};
    return all.subspan(plane - 1, 1);
}

Json stats(Adapter& adapter) {
    const auto& executed = adapter.firmware().executed();
    const auto& struck = adapter.firmware().struck();
    return {
        {"commands", std::ranges::fold_left(executed | std::views::values, u64{0}, std::plus{})},
        {"by_opcode", executed},
        {"live_objects", adapter.hca().objects->census()},
        {"struck", struck ? Json(*struck) : Json()}};
}

void fail(Adapter& adapter, const Layouts& layouts, const Json& request) {
    const std::string name = request.at("opcode");
    if (lowercase(name) == "none") {
        adapter.firmware().inject(std::nullopt);
        return;
    }
    auto opcode = layouts.opcode(name);
    if (!opcode && name.starts_with("0x") && name.size() > 2 && name.size() <= 6 &&
        name.find_first_not_of("0123456789abcdefABCDEF", 2) == std::string::npos)
        opcode = std::stoul(name, nullptr, 16);
    if (!opcode && lowercase(name) != "any")
        throw BadInput{std::format("mlx5_ifc.h has no command MLX5_CMD_OP_{}", name)};
    adapter.firmware().inject(Firmware::Fault{opcode, request.at("nth"), request.at("hang"),
                                              request.at("short"), request.at("times")});
}

// The port as a whole is the sum of its planes, so there the first one takes the value.
void set_counter(Hca& hca, const Json& request) {
    const std::string name = request.at("name");
    const auto* found = std::ranges::find(counter_names, lowercase(name), lowercase);
    if (found == counter_names.end()) {
        std::string known;
        for (const std::string_view each : counter_names)
            known += std::format(" {}", each);
        throw BadInput{std::format("no counter {}; there are{}", name, known)};
    }
    const auto counter = static_cast<Counter>(found - counter_names.begin());
    u64 value = hca.nic.roce_traffic[counter] = request.at("value");
    for (Port& port : chosen_ports(hca, request))
        port.counters[counter] = std::exchange(value, 0);
}

Json dispatch(std::deque<Slot>& slots, const Layouts& layouts, const Json& request) {
    const std::string action = request.at("action");
    if (action == "sync")
        return nullptr;
    Adapter& adapter = find_adapter(slots, request.at("device"));
    Hca& hca = adapter.hca();
    if (action == "stats")
        return stats(adapter);
    if (action == "fail")
        fail(adapter, layouts, request);
    else if (action == "crash")
        adapter.crash();
    else if (action == "stray")
        adapter.send_strays();
    else if (action == "counter")
        set_counter(hca, request);
    else if (action == "link")
        for (Port& port : chosen_ports(hca, request))
            hca.fabric.set_plugged(port, request.at("state") == "up");
    else
        throw BadInput{"no action " + action};
    return nullptr;
}

} // namespace

Json control(std::deque<Slot>& slots, const Layouts& layouts, std::string_view line) {
    try {
        return {{"reply", dispatch(slots, layouts, Json::parse(line))}};
    } catch (const BadInput& error) {
        return {{"error", error.what()}};
    } catch (const Json::exception& error) {
        return {{"error", error.what()}};
    }
}

} // namespace sim
