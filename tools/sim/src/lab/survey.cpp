// SPDX-License-Identifier: GPL-2.0
#include "lab/survey.h"

namespace sim {
namespace {

using Emulated = std::map<const Node*, const AdapterSpec*>;

struct Plane {
    Json switches = Json::array(), adapters = Json::array(), cables = Json::array();
    std::set<const Node*> listed;
};

// JSON's numbers do not hold 64 bits everywhere.
std::string guid_of(const Node& node) { return std::format("{:#018x}", node.spec.guid); }

// An adapter's planes share their settings with its port 1.
unsigned plane_of(const Port& port) {
    const Node& node = *port.node;
    if (node.switching || node.original)
        return node.plane;
    return port.settings == node.ports[1].settings ? port.number : 1;
}

void list(Plane& plane, Port& port, const Emulated& emulated) {
    const Node& node = *port.node;
    if (!plane.listed.insert(&node).second)
        return;
    Json entry{{"guid", guid_of(node)},
               {"description", node.spec.description},
               {"lid", port.end_port().settings->lid()}};
    if (node.switching && node.original)
        entry["mirrors"] = guid_of(*node.original);
    if (const auto found = emulated.find(&node); found != emulated.end())
        entry.update({{"host", found->second->host}, {"device", found->second->name}});
    (node.switching ? plane.switches : plane.adapters).push_back(std::move(entry));
}

Json cable(const Port& port) {
    Json ends = Json::array();
    for (const Port* end : {&port, static_cast<const Port*>(port.peer)})
        ends.push_back({{"guid", guid_of(*end->node)}, {"port", end->number}});
    return {{"ends", ends},
            {"speed", port.rate().speed->name},
            {"width", port.rate().width->lanes},
            {"up", port.link_up()},
            {"plugged", port.plugged}};
}

} // namespace

Json survey(Fabric& fabric, std::deque<ServedFunction>& functions) {
    Emulated emulated; // a physical function comes before its VFs
    for (ServedFunction& served : functions)
        emulated.emplace(&served.function.vport().port.node, &served.function.vhca().spec);
    std::map<unsigned, Plane> planes;
    std::set<const Port*> seen;
    for (Node& node : fabric.nodes()) {
        if (node.switching)
            list(planes[node.plane], node.ports[0], emulated);
        for (Port& port : node.ports) {
            if (!port.peer || seen.contains(&port))
                continue;
            seen.insert(port.peer);
            Plane& plane = planes[plane_of(node.switching ? port : *port.peer)];
            list(plane, port, emulated);
            list(plane, *port.peer, emulated);
            plane.cables.push_back(cable(port));
        }
    }
    Json result = Json::array();
    for (auto& [number, plane] : planes)
        result.push_back({{"plane", number},
                          {"switches", std::move(plane.switches)},
                          {"adapters", std::move(plane.adapters)},
                          {"cables", std::move(plane.cables)}});
    return {{"planes", std::move(result)}};
}

} // namespace sim
