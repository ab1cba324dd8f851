/* SPDX-License-Identifier: GPL-2.0 */
// Splits what comes over QEMU's socket into messages, each with the files that it carries.
#pragma once

#include "vfio/protocol.h"

#include <functional>

namespace sim {

class MessageReader {
public:
    using Handle = std::function<bool(const VfioHeader&, View body, std::span<Descriptor> files)>;

    // It reads once, since BlueFlame makes a message of each word, and handles each whole message.
    // Returns false at the socket's end, for a size that cannot be, or as soon as `handle` does.
    bool read(int socket, const Handle& handle);

private:
    Bytes unread_;
    std::vector<Descriptor> files_; // They came with the message that starts `unread_`.
};

} // namespace sim
