// SPDX-License-Identifier: GPL-2.0
#include "lab/targets.h"

namespace sim {
namespace {

std::vector<Node*> switches_named(Fabric& fabric, const std::string& text) {
    const std::string name = lowercase(text);
    std::vector<Node*> found;
    for (Node& node : fabric.nodes())
        if (node.switching && (name == lowercase(node.spec.description) ||
                               name == std::format("{:#x}", node.spec.guid) ||
                               name == std::format("{:#018x}", node.spec.guid)))
            found.push_back(&node);
    return found;
}

Node& in_plane(Node& node, u64 plane) {
    Node& original = node.original ? *node.original : node;
    if (original.plane == plane)
        return original;
    for (Node* mirror : original.mirrors)
        if (mirror->plane == plane)
            return *mirror;
    throw BadInput{std::format("\"{}\" has no mirror in plane {}", node.spec.description, plane)};
}

} // namespace

Function& find_function(Fabric& fabric, std::deque<ServedFunction>& functions,
                        const Json& request) {
    const std::string device = request.at("device"), asker = request.value("host", "");
    const std::string wanted = lowercase(device);
    std::string known;
    for (ServedFunction& served : functions) {
        const AdapterSpec& spec = served.function.vhca().spec;
        const std::string full_name = spec.host + ":" + spec.name;
        const bool is_own = spec.host == asker;
        if (wanted == full_name ||
            (is_own && (wanted == spec.name || wanted == served.pci_address ||
                        "0000:" + wanted == served.pci_address)))
            return served.function;
        known += known.empty() ? "" : ", ";
        known += is_own ? std::format("{} ({})", spec.name, served.pci_address) : full_name;
    }
    if (!switches_named(fabric, device).empty())
        throw BadInput{
            std::format("\"{}\" is a switch; link and counter take one with --port", device)};
    throw BadInput{std::format("no adapter {}; there are {}", device, known)};
}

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

Port& find_switch_port(Fabric& fabric, const Json& request) {
    const std::string name = request.at("device");
    const std::vector<Node*> found = switches_named(fabric, name);
    if (found.empty())
        throw BadInput{std::format("no switch \"{}\"; simctl fabric lists them", name)};
    if (found.size() > 1)
        throw BadInput{
            std::format("{} switches are described \"{}\"; give a GUID, such as {:#018x}",
                        found.size(), name, found[0]->spec.guid)};
    const Json& plane = request.at("plane");
    Node& node = plane.is_null() ? *found[0] : in_plane(*found[0], plane);
    const u64 number = request.at("port");
    if (number == 0 || number > node.spec.ports)
        throw BadInput{std::format("\"{}\" has no port {}: it has {}", node.spec.description,
                                   number, node.spec.ports)};
    return node.ports[number];
}

} // namespace sim
