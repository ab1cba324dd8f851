// SPDX-License-Identifier: GPL-2.0
#include "config/assembly.h"

#include "base/rules.h"

#include <set>

namespace sim {
namespace {

// These are locally administered, like the other GUIDs that are made up.
constexpr u64 first_mirror_guid = 0x0a03'0000'0000'0000;
// Their LIDs count down from the top, and must stay above those that a manager gives out.
constexpr std::size_t max_mirror_switches = 16'384;

std::vector<Node*> add_switches(Fabric& fabric, const Hardware& hardware) {
    std::vector<Node*> switches;
    for (const SwitchSpec& spec : hardware.switches) {
        Node& node = *switches.emplace_back(&fabric.add(spec.node));
        if (spec.mirrors)
            fabric.make_mirror(node, *switches[*spec.mirrors]);
        for (const auto& [from, cable] : spec.uplinks)
            fabric.connect(node.ports[from], switches[cable.to_switch]->ports[cable.port],
                           spec.rate);
    }
    return switches;
}

// A switch belongs to the lowest plane that reaches it.
void number_planes(const std::vector<Node*>& adapters) {
    std::set<const Node*> reached;
    for (u8 plane = 1; plane <= Hardware::max_planes; ++plane) {
        std::vector<const Port*> ways;
        for (Node* adapter : adapters)
            if (adapter->ports.size() > 2 && adapter->port(plane))
                ways.push_back(adapter->port(plane));
        while (!ways.empty()) {
            const Port* peer = ways.back()->peer;
            ways.pop_back();
            if (!peer || !peer->node->switching || !reached.insert(peer->node).second)
                continue;
            peer->node->plane = plane;
            for (const Port& port : peer->node->ports)
                ways.push_back(&port);
        }
    }
}

std::vector<Node*> add_hardware(Fabric& fabric, const Hardware& hardware) {
    const std::vector<Node*> switches = add_switches(fabric, hardware);
    std::vector<Node*> adapters;
    for (const AdapterSpec& spec : hardware.adapters) {
        Node& node = *adapters.emplace_back(&fabric.add(spec.node, spec.node.ports));
        for (std::size_t plane = 1; const auto& [to_switch, port] : spec.cables)
            fabric.connect(node.ports[plane++], switches[to_switch]->ports[port],
                           spec.rate.of_each(spec.cables.size()));
    }
    number_planes(adapters);
    return adapters;
}

// A node of the topology. An emulated adapter's host is on port 1, so the first cable moves
// there, and further ones go to ports after its planes, which only firmware serves.
struct Placed {
    Node* node;
    bool emulated;
    u8 first_cabled;
    unsigned planes;

    Port& port(u8 number) const {
        if (!emulated)
            return node->ports[number];
        return node->ports[number == first_cabled ? 1 : planes + number - first_cabled];
    }
    // In a later plane, whose mirrors were the last to be made. Null if the port is not there.
    Port* repeated(u8 number, u8 plane) const {
        if (!emulated)
            return &node->mirrors.back()->ports[number];
        return number == first_cabled && plane <= planes ? &node->ports[plane] : nullptr;
    }
};

// An adapter is the same one in every plane, but a switch is another chip.
void add_mirror(Fabric& fabric, Node& original, u8 plane) {
    NodeSpec spec = original.spec;
    if (spec.is_switch) {
        const std::string suffix = std::format(" plane {}", plane);
        spec.description = spec.description.substr(0, Block{}.size() - suffix.size()) + suffix;
        spec.guid = first_mirror_guid + (fabric.nodes().size() << 8);
    }
    Node& mirror = fabric.add(spec);
    mirror.plane = plane;
    for (unsigned number = 1; !spec.is_switch && number <= spec.ports; ++number)
        mirror.ports[number].settings->guid = original.ports[number].settings->guid;
    fabric.make_mirror(mirror, original);
}

void repeat(Fabric& fabric, const Topology& topology, const std::vector<Placed>& placed, u8 plane) {
    for (const Placed& each : placed)
        if (!each.emulated)
            add_mirror(fabric, *each.node, plane);
    for (const auto& [ends, rate] : topology.cables) {
        Port* one = placed[ends[0].node].repeated(ends[0].port, plane);
        Port* other = placed[ends[1].node].repeated(ends[1].port, plane);
        if (one && other)
            fabric.connect(*one, *other, rate);
    }
}

unsigned planes_to_make(const Hardware& hardware, const Topology& topology) {
    std::size_t planes = 1, ports = 0, switches = 0;
    for (const AdapterSpec& adapter : hardware.adapters)
        planes = std::max<std::size_t>(planes, adapter.planes);
    for (const NodeSpec& node : topology.nodes) {
        ports += node.ports;
        switches += node.is_switch;
    }
    if (ports * planes > Topology::max_ports)
        throw BadInput{std::format("in {} planes, the topology has more ports than the limit of {}",
                                   planes, Topology::max_ports)};
    if (switches * (planes - 1) > max_mirror_switches)
        throw BadInput{
            std::format("in {} planes, the topology needs more mirrors than the limit of {}",
                        planes, max_mirror_switches)};
    return planes;
}

std::vector<u8> first_cabled_ports(const Topology& topology) {
    std::vector<u8> first(topology.nodes.size());
    for (const Topology::Cable& cable : topology.cables)
        for (const Topology::End& end : cable.ends)
            first[end.node] = first[end.node] ? std::min(first[end.node], end.port) : end.port;
    return first;
}

std::vector<Node*> add_topology(Fabric& fabric, const Hardware& hardware,
                                const Topology& topology) {
    for (const AdapterSpec& adapter : hardware.adapters)
        if (adapter.node.is_ethernet)
            throw BadInput{
                std::format("a topology is InfiniBand, and {} is Ethernet", adapter.name)};
    const unsigned most_planes = planes_to_make(hardware, topology);
    const std::vector<u8> first_cabled = first_cabled_ports(topology);
    std::vector<Node*> adapters;
    std::vector<Placed> placed;
    for (NodeSpec spec : topology.nodes) {
        const bool emulated =
            !spec.is_switch && !spec.is_router && adapters.size() < hardware.adapters.size();
        const unsigned planes = emulated ? hardware.adapters[adapters.size()].node.ports : 1;
        if (emulated) {
            spec.device = hardware.adapters[adapters.size()].node.device;
            spec.ports += planes - 1;
            if (spec.ports > 254)
                throw BadInput{std::format("\"{}\" has too many ports to take {} planes",
                                           spec.description, planes)};
        }
        placed.push_back(
            {&fabric.add(spec, planes), emulated, first_cabled[placed.size()], planes});
        if (emulated)
            adapters.push_back(placed.back().node);
    }
    if (adapters.size() < hardware.adapters.size())
        throw BadInput{std::format(
            "the hardware has {} adapters, and the topology only {} for them to replace",
            hardware.adapters.size(), adapters.size())};
    for (const Topology::Cable& cable : topology.cables) {
        const auto plug = [&](const Topology::End& end) -> Port& {
            Port& port = placed[end.node].port(end.port);
            if (end.port_guid != 0 && !port.node->switching)
                port.settings->guid[0] = end.port_guid;
            return port;
        };
        fabric.connect(plug(cable.ends[0]), plug(cable.ends[1]), cable.rate);
    }
    for (unsigned plane = 2; plane <= most_planes; ++plane)
        repeat(fabric, topology, placed, plane);
    return adapters;
}

} // namespace

std::vector<Node*> assemble(Fabric& fabric, const Hardware& hardware, const Topology* topology) {
    return topology ? add_topology(fabric, hardware, *topology) : add_hardware(fabric, hardware);
}

} // namespace sim
