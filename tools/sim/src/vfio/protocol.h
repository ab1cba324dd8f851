/* SPDX-License-Identifier: GPL-2.0 */
// The server's half of vfio-user, one message at a time. It knows nothing of sockets.
#pragma once

#include "pci/config_space.h"
#include "vfio/guest_bus.h"

namespace sim {

struct VfioHeader {
    static constexpr u32 is_reply = 1, no_reply = 1U << 4, is_error = 1U << 5;

    u16 id;
    u16 command;
    u32 size; // with this header
    u32 flags;
    u32 error;
};

class VfioProtocol {
public:
    static constexpr std::size_t max_descriptors = 16, max_transfer = 4096;

    VfioProtocol(PciFunction& function, GuestBus& bus)
        : function_{function}, bus_{bus}, config_{function.identity()} {}

    // Returns the whole reply, or nothing if none is wanted.
    Bytes handle(const VfioHeader& header, View body, std::span<Descriptor> files);

private:
    Bytes dispatch(u16 command, View body, std::span<Descriptor> files);
    Bytes negotiate(View body);
    Bytes map(View body, std::span<Descriptor> files);
    Bytes unmap(View body);
    Bytes set_interrupts(View body, std::span<Descriptor> files);
    Bytes access(View body, bool is_write);

    PciFunction& function_;
    GuestBus& bus_;
    ConfigSpace config_;
    std::size_t transfer_limit_ = max_transfer; // the lower of ours and the client's
};

} // namespace sim
