// SPDX-License-Identifier: GPL-2.0
#include "port/physical_port.h"

#include "base/rules.h"
#include "fabric/traps.h"

namespace sim {

Port& PhysicalPort::plane(u64 index) const {
    require(index <= planes, rule::plane, "there is no plane {}: the port has {}", index, planes);
    return node.ports[std::max<u64>(index, 1)];
}

Port& PhysicalPort::data_link() const {
    for (Port& link : links())
        if (link.link_up())
            return link;
    return plane(0);
}

Port& PhysicalPort::link_to(u16 dlid) const {
    const Node* mirror = fabric.mirror_with(dlid);
    for (Port& link : links())
        if (link.link_up() && (mirror ? link.peer->node->plane == mirror->plane
                                      : link.peer->end_port().settings->has_lid(dlid)))
            return link;
    return data_link();
}

Counters PhysicalPort::counters(u64 plane_index) const {
    Counters total = plane(plane_index).counters;
    for (unsigned index = 2; plane_index == 0 && index <= planes; ++index)
        total += plane(index).counters;
    return total;
}

void PhysicalPort::set_capability_mask(u32 mask) {
    if (mask == settings()[port_info::capability_mask])
        return;
    set(settings().info, port_info::capability_mask, mask);
    trap_local_change(fabric, data_link(), LocalChange::capability_mask);
}

} // namespace sim
