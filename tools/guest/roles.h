/* SPDX-License-Identifier: GPL-2.0 */
// One static program has three roles. It is not Python, which takes seconds to start without KVM.
#pragma once

#include "channel.h"

#include <span>
#include <sys/socket.h>
#include <sys/un.h>

namespace guest {

// From the initramfs to a writable Debian root.
void boot();
// Tells QEMU where each virtual function's registers will be.
void place_virtual_functions();
// Runs the lab's jobs, for as long as the guest lives.
[[noreturn]] void serve();
// Hands its arguments to the lab, and prints the answer.
int simctl(std::span<char*> arguments);

inline sockaddr_un simctl_address() {
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    std::string_view{simctl_socket}.copy(address.sun_path, sizeof(address.sun_path) - 1);
    return address;
}

} // namespace guest
