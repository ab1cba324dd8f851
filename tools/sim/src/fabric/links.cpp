// SPDX-License-Identifier: GPL-2.0
// What happens when a link goes down or comes up: port states, events and traps.
#include "fabric/fabric.h"
#include "fabric/traps.h"

namespace sim {
namespace {

bool any_plane_up(const Port& port) {
    if (port.node->switching)
        return port.link_up();
    return std::ranges::any_of(port.node->ports, [&](const Port& plane) {
        return plane.settings == port.settings && plane.link_up();
    });
}

bool is_cabled(const Port& port) {
    const Port* peer = port.peer;
    return peer && port.plugged && !port.disabled && !peer->disabled;
}

// No subnet manager sees a mirror, so its link rejoins in the state of the adapter that it serves.
// Between two mirrors, it takes the state of the original link.
PortState state_when_trained(const Port& port) {
    if (!port.node->original)
        return PortState::init;
    const Port* model =
        port.peer->node->original ? port.node->original->port(port.number) : port.peer;
    return model ? std::max(PortState::init, model->settings->state) : PortState::init;
}

} // namespace

void Fabric::connect(Port& one, Port& other, Rate rate) {
    change_link(one, [&] {
        one.peer = &other;
        other.peer = &one;
        one.best_rate = other.best_rate = rate;
    });
}

void Fabric::set_plugged(Port& port, bool plugged) {
    change_link(port, [&] {
        port.plugged = plugged;
        if (port.peer) // either end can put back a cable that the other pulled
            port.peer->plugged = plugged;
    });
}

void Fabric::set_disabled(Port& port, bool disabled) {
    change_link(port, [&] { port.disabled = disabled; });
}

void Fabric::retrain(Port& port) {
    set_disabled(port, true);
    set_disabled(port, false);
}

void Fabric::change_link(Port& port, const std::function<void()>& change) {
    const bool was_up = port.link_up(), was_cabled = is_cabled(port);
    change();
    if (is_cabled(port) == was_cabled)
        return;
    // If its ends have no width in common, a link goes on polling.
    port.trained = port.peer->trained =
        was_cabled ? nullptr : widest(port.widths_enabled() & port.peer->widths_enabled());
    if (port.link_up() == was_up)
        return;
    for (Port* end : {&port, port.peer}) {
        end->counters[Counter::link_downed] += was_up;
        settle(*end);
    }
}

void Fabric::settle(Port& port) {
    const bool up = any_plane_up(port);
    PortState& state = port.settings->state;
    if (up == (state != PortState::down))
        return;
    if (port.node->spec.is_ethernet) { // Ethernet has no subnet manager to wait for
        state = up ? PortState::active : PortState::down;
        if (port.host)
            port.host->notify(up ? PortEvent::active : PortEvent::down);
        return;
    }
    state = up ? state_when_trained(port) : PortState::down;
    if (port.host)
        port.host->notify(up ? PortEvent::initialized : PortEvent::down);
    if (port.node->switching) {
        set(port.node->switching->info, switch_info::port_state_change, 1);
        trap_link_change(*this, *port.node);
    }
}

} // namespace sim
