// SPDX-License-Identifier: GPL-2.0
#include "lab/control.h"

#include <ranges>

namespace sim {
namespace {

Function& find_function(std::deque<ServedFunction>& functions, const std::string& device) {
    std::string known;
    for (ServedFunction& served : functions) {
        const std::string& name = served.function.vhca().spec.name;
        if (device == name || lowercase(device) == served.pci_address ||
            "0000:" + lowercase(device) == served.pci_address)
            return served.function;
        known += std::format("{}{} ({})", known.empty() ? "" : ", ", name, served.pci_address);
    }
    throw BadInput{std::format("no adapter {}; there are {}", device, known)};
}

// The link of the plane that the request names, or else of every plane.
std::span<Port> chosen_links(Function& function, const Json& request) {
    const PhysicalPort& port = function.vport().port;
    if (request.at("plane").is_null())
        return port.links();
    const u64 plane = request.at("plane");
    if (plane == 0 || plane > port.planes)
        throw BadInput{std::format("{} has no plane {}: it has {}", function.vhca().spec.name,
                                   plane, port.planes)};
    return port.links().subspan(plane - 1, 1);
}

Json stats(Function& function) {
    const auto& executed = function.firmware().executed();
    const auto& struck = function.firmware().struck();
    return {
        {"commands", std::ranges::fold_left(executed | std::views::values, u64{0}, std::plus{})},
        {"by_opcode", executed},
        {"live_objects", function.objects().census()},
        {"struck", struck ? Json(*struck) : Json()}};
}

void fail(Function& function, const Layouts& layouts, const Json& request) {
    const std::string name = request.at("opcode");
    if (lowercase(name) == "none") {
        function.firmware().inject(std::nullopt);
        return;
    }
    auto opcode = layouts.opcode(name);
    if (!opcode && name.starts_with("0x") && name.size() > 2 && name.size() <= 6 &&
        name.find_first_not_of("0123456789abcdefABCDEF", 2) == std::string::npos)
        opcode = std::stoul(name, nullptr, 16);
    if (!opcode && lowercase(name) != "any")
        throw BadInput{std::format("mlx5_ifc.h has no command MLX5_CMD_OP_{}", name)};
    function.firmware().inject(Firmware::Fault{opcode, request.at("nth"), request.at("hang"),
                                               request.at("short"), request.at("times")});
}

// The port as a whole is the sum of its planes, so without --plane the first takes the value.
void set_counter(Function& function, const Json& request) {
    const std::string name = request.at("name");
    const auto* found = std::ranges::find(counter_names, lowercase(name), lowercase);
    if (found == std::end(counter_names)) {
        std::string known;
        for (const std::string_view each : counter_names)
            known += std::format(" {}", each);
        throw BadInput{std::format("no counter {}; there are{}", name, known)};
    }
    const auto counter = static_cast<Counter>(found - counter_names);
    const std::span<Port> links = chosen_links(function, request);
    u64 value = request.at("value");
    // On Ethernet, a driver reads its traffic from the vport and not from the port.
    if (function.vhca().is_ethernet())
        function.vport().rdma_traffic[counter] = value;
    for (Port& link : links)
        link.counters[counter] = std::exchange(value, 0);
}

void drain_send_queue(Function& function, u64 qpn) {
    Qp* qp = function.objects().qp.qps.find(qpn);
    if (!qp || qp->state() != Qp::State::rts)
        throw BadInput{std::format("{} has no QP {} in RTS", function.vhca().spec.name, qpn)};
    qp->drain_send_queue();
}

Json dispatch(std::deque<ServedFunction>& functions, const Layouts& layouts, const Json& request) {
    const std::string action = request.at("action");
    if (action == "sync")
        return nullptr;
    Function& function = find_function(functions, request.at("device"));
    if (action == "stats")
        return stats(function);
    if (action == "fail")
        fail(function, layouts, request);
    else if (action == "crash")
        function.crash();
    else if (action == "stray")
        function.send_strays();
    else if (action == "drain")
        drain_send_queue(function, request.at("qpn"));
    else if (action == "counter")
        set_counter(function, request);
    else if (action == "link")
        for (Port& link : chosen_links(function, request))
            function.vhca().fabric.set_plugged(link, request.at("state") == "up");
    else
        throw BadInput{"no action " + action};
    return nullptr;
}

} // namespace

Json control(std::deque<ServedFunction>& functions, const Layouts& layouts, std::string_view line) {
    try {
        return {{"reply", dispatch(functions, layouts, Json::parse(line))}};
    } catch (const BadInput& error) {
        return {{"error", error.what()}};
    } catch (const Json::exception& error) {
        return {{"error", error.what()}};
    }
}

} // namespace sim
