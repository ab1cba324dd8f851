// SPDX-License-Identifier: GPL-2.0
#include "fabric/mirrors.h"

namespace sim {
namespace {

void copy_settings(const Port& original, Port& mirror) {
    PortSettings& settings = *mirror.settings;
    settings.info = original.settings->info;
    settings.pkeys = original.settings->pkeys;
    if (mirror.link_up())
        settings.state = std::max(settings.state, original.settings->state);
    for (const auto& [key, table] : original.node->qos_tables)
        if (key[1] == original.number)
            mirror.node->qos_tables[{key[0], mirror.number, key[2]}] = table;
    if (mirror.number != 0)
        return;
    SwitchState& own = *mirror.node->switching;
    own.info = original.node->switching->info;
    set(settings.info, port_info::lmc, 0);
    if (settings.lid() != 0)
        set(settings.info, port_info::lid, own.mirror_lid);
}

void copy_routes(const Port& original, Port& mirror) {
    const SwitchState& from = *original.node->switching;
    SwitchState& to = *mirror.node->switching;
    to.lft.resize(std::max(to.lft.size(), from.lft.size()), SwitchState::no_route);
    std::ranges::replace(to.lft, mirror.number, SwitchState::no_route);
    for (std::size_t lid = 0; lid < from.lft.size(); ++lid)
        if (from.lft[lid] == original.number)
            to.lft[lid] = mirror.number;
    for (auto& [lid, ports] : to.mft)
        ports.reset(mirror.number);
    for (const auto& [lid, ports] : from.mft)
        if (ports[original.number])
            to.mft[lid].set(mirror.number);
}

} // namespace

void update_mirrors(const Node& original) {
    for (const Port& port : original.ports)
        for (Port* mirror : port.mirrors) {
            copy_settings(port, *mirror);
            copy_routes(port, *mirror);
        }
}

} // namespace sim
