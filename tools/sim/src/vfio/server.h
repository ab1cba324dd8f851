/* SPDX-License-Identifier: GPL-2.0 */
// The socket through which QEMU reaches one PCI function.
#pragma once

#include "vfio/protocol.h"

namespace sim {

class VfioServer {
public:
    VfioServer(const std::string& path, PciFunction& function, GuestBus& bus);

    // What to wait on: the listener, then the connection, and -1 once QEMU has gone.
    int descriptor() const { return socket_.get(); }
    void serve();

private:
    bool receive(Span into, std::vector<Descriptor>& files);
    bool serve_message();

    VfioProtocol protocol_;
    Descriptor socket_;
    bool connected_ = false;
};

} // namespace sim
