// SPDX-License-Identifier: GPL-2.0
// What a function says of itself before any command.
#include "adapter/function.h"

namespace sim {

PciIdentity Function::identity() const {
    constexpr u16 any_virtual_function = 0x101e;
    constexpr u32 ethernet_controller = 0x020000, infiniband_controller = 0x020700;
    return {vhca_.spec.is_virtual_function ? any_virtual_function : vhca_.spec.node.device,
            vhca_.is_ethernet() ? ethernet_controller : infiniband_controller};
}

} // namespace sim
