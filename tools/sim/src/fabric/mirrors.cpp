// SPDX-License-Identifier: GPL-2.0
#include "fabric/mirrors.h"

#include "fabric/fabric.h"

namespace sim {
namespace {

constexpr u16 first_mirror_lid = first_multicast_lid - 2;

void copy_settings(const Port& original, Port& mirror) {
    PortSettings& settings = *mirror.settings;
    settings.info = original.settings->info;
    settings.pkeys = original.settings->pkeys;
    if (mirror.link_up())
        settings.state = std::max(settings.state, original.settings->state);
}

void copy_tables(const SwitchState& original, Node& mirror) {
    SwitchState& own = *mirror.switching;
    own.info = original.info;
    own.lft = original.lft;
    own.mft = original.mft;
    PortSettings& settings = *mirror.ports[0].settings;
    set(settings.info, port_info::lmc, 0);
    if (settings.lid() != 0)
        set(settings.info, port_info::lid, own.mirror_lid);
}

} // namespace

void Fabric::make_mirror(Node& mirror, Node& original) {
    mirror.original = &original;
    original.mirrors.push_back(&mirror);
    if (!mirror.switching)
        return;
    mirror.switching->mirror_lid = first_mirror_lid - mirror_switches_.size();
    mirror_switches_.push_back(&mirror);
}

const Node* Fabric::mirror_with(u16 lid) const {
    const std::size_t index = static_cast<u16>(first_mirror_lid - lid);
    return index < mirror_switches_.size() ? mirror_switches_[index] : nullptr;
}

void update_mirrors(const Node& original) {
    for (Node* mirror : original.mirrors) {
        for (const Port& port : original.ports)
            if (Port* own = port.settings ? mirror->port(port.number) : nullptr)
                copy_settings(port, *own);
        mirror->qos_tables = original.qos_tables;
        if (original.switching)
            copy_tables(*original.switching, *mirror);
    }
}

} // namespace sim
