// SPDX-License-Identifier: GPL-2.0
#include "lab/control.h"

#include "lab/survey.h"
#include "lab/targets.h"

#include <ranges>

namespace sim {
namespace {

Json stats(Function& function) {
    const auto& executed = function.firmware().executed();
    const auto& struck = function.firmware().struck();
    return {
        {"commands", std::ranges::fold_left(executed | std::views::values, u64{0}, std::plus{})},
        {"by_opcode", executed},
        {"doorbells", function.doorbells()},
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

Counter named_counter(const Json& request) {
    const std::string name = request.at("name");
    const auto* found = std::ranges::find(counter_names, lowercase(name), lowercase);
    if (found == std::end(counter_names)) {
        std::string known;
        for (const std::string_view each : counter_names)
            known += std::format(" {}", each);
        throw BadInput{std::format("no counter {}; there are{}", name, known)};
    }
    return static_cast<Counter>(found - counter_names);
}

// The port as a whole is the sum of its planes, so without --plane the first takes the value.
void set_counter(Function& function, const Json& request) {
    const Counter counter = named_counter(request);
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

void drive_switch(Fabric& fabric, Port& port, const Json& request) {
    if (request.at("action") == "counter")
        port.counters[named_counter(request)] = request.at("value");
    else if (port.peer)
        fabric.set_plugged(port, request.at("state") == "up");
    else
        throw BadInput{std::format("port {} of \"{}\" has no cable", port.number,
                                   port.node->spec.description)};
}

Json dispatch(Fabric& fabric, std::deque<ServedFunction>& functions, const Layouts& layouts,
              const Json& request) {
    const std::string action = request.at("action");
    if (action == "sync")
        return nullptr;
    if (action == "fabric")
        return survey(fabric, functions);
    if (!request.value("port", Json()).is_null()) {
        drive_switch(fabric, find_switch_port(fabric, request), request);
        return nullptr;
    }
    Function& function = find_function(fabric, functions, request);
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
            fabric.set_plugged(link, request.at("state") == "up");
    else
        throw BadInput{"no action " + action};
    return nullptr;
}

} // namespace

Json control(Fabric& fabric, std::deque<ServedFunction>& functions, const Layouts& layouts,
             std::string_view line) {
    try {
        return {{"reply", dispatch(fabric, functions, layouts, Json::parse(line))}};
    } catch (const BadInput& error) {
        return {{"error", error.what()}};
    } catch (const Json::exception& error) {
        return {{"error", error.what()}};
    }
}

} // namespace sim
