// SPDX-License-Identifier: GPL-2.0
#include "config/assembly.h"

#include "base/rules.h"

namespace sim {
namespace {

std::vector<Node*> add_switches(Fabric& fabric, const Hardware& hardware) {
    std::vector<Node*> switches;
    for (const SwitchSpec& spec : hardware.switches) {
        Node& node = *switches.emplace_back(&fabric.add(spec.node));
        if (spec.mirrors) {
            node.switching->original = switches[*spec.mirrors];
            node.switching->mirror_lid = first_multicast_lid - switches.size();
        }
    }
    return switches;
}

void mirror_by_number(Node& mirror) {
    for (Port& port : mirror.ports)
        if (Port* original = mirror.switching->original->port(port.number))
            original->mirrors.push_back(&port);
}

// A topology takes plane 1 away from the mirror's original. So each of its ports follows the one
// at the far end of its adapter's plane 1, and the switch itself follows the first of those.
void mirror_by_cable(Node& mirror) {
    bool follows_a_switch = false;
    for (Port& port : mirror.ports) {
        Port* original = port.peer ? port.peer->node->ports[1].peer : nullptr;
        if (!original || !original->node->switching)
            continue;
        original->mirrors.push_back(&port);
        if (!std::exchange(follows_a_switch, true)) {
            original->end_port().mirrors.push_back(&port.end_port());
            mirror.switching->original = original->node;
        }
    }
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
};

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
    return adapters;
}

} // namespace

std::vector<Node*> assemble(Fabric& fabric, const Hardware& hardware, const Topology* topology) {
    const std::vector<Node*> switches = add_switches(fabric, hardware);
    std::vector<Node*> adapters =
        topology ? add_topology(fabric, hardware, *topology) : std::vector<Node*>{};
    for (std::size_t index = 0; const AdapterSpec& spec : hardware.adapters) {
        if (!topology)
            adapters.push_back(&fabric.add(spec.node, spec.node.ports));
        Node& node = *adapters[index++];
        for (std::size_t plane = topology ? 1 : 0; plane < spec.cables.size(); ++plane) {
            const auto [to_switch, port] = spec.cables[plane];
            fabric.connect(node.ports[plane + 1], switches[to_switch]->ports[port],
                           spec.rate.of_each(spec.cables.size()));
        }
    }
    for (Node* node : switches)
        if (node->switching->original)
            (topology ? mirror_by_cable : mirror_by_number)(*node);
    return adapters;
}

} // namespace sim
