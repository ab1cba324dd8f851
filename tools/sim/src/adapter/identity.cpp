// SPDX-License-Identifier: GPL-2.0
// What a function says of itself before any command.
#include "adapter/function.h"
#include "pci/vpd.h"

namespace sim {

PciIdentity Function::identity() const {
    constexpr u32 ethernet_controller = 0x020000, infiniband_controller = 0x020700;
    const AdapterSpec& spec = vhca_.spec;
    // The product's name is where a report from a guest shows that it is not from hardware.
    return {.device = spec.is_virtual_function ? virtual_function_device : spec.node.device,
            .device_class = vhca_.is_ethernet() ? ethernet_controller : infiniband_controller,
            .subsystem_vendor = spec.subsystem_vendor,
            .subsystem_device = spec.subsystem_device,
            .pcie_generation = spec.model->pcie_generation,
            .is_virtual = spec.is_virtual_function,
            .vpd =
                encode_vpd(std::format("{}, emulated by planar-sim", spec.model->product),
                           spec.model->part_number, std::format("{:016X}", spec.node.system_guid)),
            .is_hidden = spec.vport_number != 0,
            .sriov = {static_cast<u16>(spec.vfs.size()),
                      static_cast<u16>(spec.vfs.empty() ? 0 : spec.vfs[0].devfn - spec.devfn),
                      virtual_function_device}};
}

} // namespace sim
