/* SPDX-License-Identifier: GPL-2.0 */
// A ConnectX card: what its PCI functions share, and which of them gets what arrives at a port.
#pragma once

#include "adapter/function.h"

namespace sim {

class Card {
public:
    Card(Fabric& fabric, const Layouts& layouts) : fabric_{fabric}, layouts_{layouts} {}
    Card(const Card&) = delete;
    Card& operator=(const Card&) = delete;

    // Adds `node` as the card's next physical port, with the function that manages that port.
    Function& add_port(const AdapterSpec& spec, Node& node, Bus& bus, Observer& observer);
    // Adds the next VF of the port that was added last.
    Function& add_vf(const AdapterSpec& spec, Bus& bus, Observer& observer);

private:
    // The card's side of one physical port, as the fabric sees it.
    class Uplink final : public Host {
    public:
        Uplink(Card& card, PhysicalPort& port, Function& manager)
            : card_{card}, port_{port}, manager_{manager} {}

        void receive(Port& plane, const Packet& packet) override;
        void receive(Port& plane, const Frame& frame) override;
        void notify(PortEvent event) override;
        bool has_pma() const override;
        Function& manager() const { return manager_; }

    private:
        Function& at(u16 vport) const { return vport == 0 ? manager_ : *manager_.vfs()[vport - 1]; }
        void loop_back(const Frame& frame);
        void deliver(Function& function, const Frame& frame, u32 reg_c_0 = 0);

        Card& card_;
        PhysicalPort& port_;
        Function& manager_;
    };

    Fabric& fabric_;
    const Layouts& layouts_;
    CardPorts ports_;
    std::deque<Function> functions_;
    std::deque<Uplink> uplinks_;
};

} // namespace sim
