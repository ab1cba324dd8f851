/* SPDX-License-Identifier: GPL-2.0 */
// The socket through which QEMU reaches one PCI function.
#pragma once

#include "vfio/message_reader.h"

#include <optional>

namespace sim {

class VfioServer {
public:
    VfioServer(const std::string& path, PciFunction& function, GuestBus& bus);

    // What to wait on: QEMU's connection, or the listener until the next QEMU comes.
    int descriptor() const { return (protocol_ ? socket_ : listener_).get(); }
    void serve();

private:
    bool answer(const VfioHeader& header, View body, std::span<Descriptor> files);

    PciFunction& function_;
    GuestBus& bus_;
    Descriptor listener_, socket_;
    std::optional<VfioProtocol> protocol_; // while QEMU is connected
    MessageReader reader_;
};

} // namespace sim
