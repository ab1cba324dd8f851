/* SPDX-License-Identifier: GPL-2.0 */
// The cables, and the packets on their way along them.
#pragma once

#include "base/timers.h"
#include "fabric/node.h"

#include <deque>
#include <functional>

namespace sim {

class Fabric {
public:
    // Sees each packet that enters or leaves a port with a host.
    using Tap = std::function<void(const Port&, const Packet&)>;

    Node& add(const NodeSpec& spec, unsigned planes = 1) {
        return nodes_.emplace_back(spec, planes);
    }
    std::deque<Node>& nodes() { return nodes_; }
    void connect(Port& one, Port& other, Rate rate);
    void make_mirror(Node& mirror, Node& original);
    // The switch that has this LID as a mirror, or null.
    const Node* mirror_with(u16 lid) const;
    Timers& timers() { return timers_; }
    void set_tap(Tap tap) { tap_ = std::move(tap); }
    void set_frame_tap(std::function<void(const Frame&)> tap) { frame_tap_ = std::move(tap); }

    // Each of these takes the link through its state changes, with their events and traps.
    void set_plugged(Port& port, bool plugged);
    void set_disabled(Port& port, bool disabled);
    void retrain(Port& port);

    // Sends from an end port. Nothing moves until `run`, so no caller is ever re-entered.
    void send(Port& from, Packet&& packet);
    void send(Port& from, Frame frame);
    void loop_back(Port& port, Frame frame) { frames_.emplace_back(&port, std::move(frame)); }
    // Runs `action` once the packets now in flight have arrived.
    void after_delivery(std::function<void()> action) { deferred_.push_back(std::move(action)); }
    void run();

private:
    struct Arrival {
        Port* port;
        Packet packet;
        unsigned hops;
    };

    void change_link(Port& port, const std::function<void()>& change);
    void settle(Port& port);
    void transmit(Port& from, Packet&& packet, unsigned hops);
    void arrive(Arrival&& arrival);
    void forward(Arrival&& arrival);
    void follow_directed_route(Arrival&& arrival);
    void deliver(Port& port, Packet&& packet);
    void send_reply(Port& port, Packet&& reply);
    void bridge(Port& ingress, const Frame& frame);

    std::deque<Node> nodes_;
    std::vector<const Node*> mirror_switches_;  // by LID, downwards
    std::vector<Arrival> in_flight_, arriving_; // the next hop, and the present one
    std::deque<std::pair<Port*, Frame>> frames_;
    std::deque<std::function<void()>> deferred_;
    Timers timers_;
    Tap tap_;
    std::function<void(const Frame&)> frame_tap_;
};

} // namespace sim
