/* SPDX-License-Identifier: GPL-2.0 */
// Everything outside the guests: the fabric, the cards, and a socket for each function.
#pragma once

#include "adapter/card.h"
#include "config/topology.h"
#include "lab/recorder.h"
#include "vfio/server.h"

#include <poll.h>

namespace sim {

// A PCI function, and what connects it to QEMU and to the lab.
struct ServedFunction {
    // A VF has no node of its own.
    ServedFunction(const AdapterSpec& spec, Node* node, Card& card, Journal& journal);

    std::string pci_address;
    std::string socket; // in the working directory
    GuestBus bus;
    Recorder recorder;
    Function& function;
    VfioServer server;
};

class Machine {
public:
    Machine(const Hardware& hardware, const Topology* topology, Journal& journal, u32 seed);

    Fabric& fabric() { return fabric_; }
    // Serves QEMU, and the lab's requests on standard input, until that ends.
    void run();

private:
    void wait(std::span<pollfd> waits, std::optional<Timers::Duration> patience);
    bool serve_lab();

    const Layouts& layouts_;
    Fabric fabric_;
    std::deque<Card> cards_;
    std::deque<ServedFunction> functions_;
    std::string unread_;
    std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
};

} // namespace sim
