/* SPDX-License-Identifier: GPL-2.0 */
// The adapters that a hardware file can name as its `model`. docs/models.md has each value's
// source.
#pragma once

#include "base/bytes.h"

namespace sim {

inline constexpr u16 mellanox_pci_vendor = 0x15b3, virtual_function_device = 0x101e;

struct FirmwareRevision {
    u16 major, minor, subminor;
};

struct Model {
    std::string_view name;
    std::string_view product, part_number, board_id;
    u16 device, subsystem_device; // its PCI IDs
    u8 pcie_generation;
    FirmwareRevision fw_rev;
    bool has_infiniband;
    unsigned ethernet_gbps;
};

inline constexpr Model connectx8{.name = "connectx-8",
                                 .product = "ConnectX-8",
                                 .part_number = "900-9X86E-00CX-ST0",
                                 .board_id = "MT_0000001513",
                                 .device = 0x1023,
                                 .subsystem_device = 0x0208,
                                 .pcie_generation = 6,
                                 .fw_rev = {40, 47, 3576},
                                 .has_infiniband = true,
                                 .ethernet_gbps = 400};

inline constexpr Model connectx6dx{.name = "connectx-6dx",
                                   .product = "ConnectX-6 Dx",
                                   .part_number = "MCX623106AN-CDA",
                                   .board_id = "MT_0000000359",
                                   .device = 0x101d,
                                   .subsystem_device = 0x0016,
                                   .pcie_generation = 4,
                                   .fw_rev = {22, 47, 3576},
                                   .has_infiniband = false,
                                   .ethernet_gbps = 100};

// What a ConnectX-4 Lx asks for. No trace of a later adapter is public.
inline constexpr std::size_t firmware_boot_pages = 6, firmware_init_pages = 12'868;

} // namespace sim
