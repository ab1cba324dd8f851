/* SPDX-License-Identifier: GPL-2.0 */
// Everything outside the guest: the fabric, and each adapter with its socket.
#pragma once

#include "adapter/adapter.h"
#include "config/topology.h"
#include "lab/recorder.h"
#include "vfio/server.h"

#include <poll.h>

namespace sim {

struct Slot {
    Slot(const AdapterSpec& spec, Node& node, Fabric& fabric, Journal& journal, unsigned pci_slot);

    std::string pci_address;
    std::string socket; // in the working directory
    GuestBus bus;
    Recorder recorder;
    Adapter adapter;
    VfioServer server;
};

class Machine {
public:
    Machine(const Hardware& hardware, const Topology* topology, Journal& journal);

    Fabric& fabric() { return fabric_; }
    // Serves QEMU, and the lab's requests on standard input, until that ends.
    void run();

private:
    void wait(std::span<pollfd> waits, bool polling);
    bool serve_lab();

    const Layouts& layouts_;
    Fabric fabric_;
    std::deque<Slot> slots_;
    std::string unread_;
    std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
};

} // namespace sim
