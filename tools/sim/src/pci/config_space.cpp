// SPDX-License-Identifier: GPL-2.0
#include "pci/config_space.h"

#include <linux/pci_regs.h>

namespace sim {

ConfigSpace::ConfigSpace(PciIdentity identity) {
    constexpr std::size_t express = 0x60, msix = 0x9c, vsc = 0xc0;
    constexpr u32 msix_table_in_bar = 0x2000, msix_pba_in_bar = 0x3000;
    constexpr u16 mellanox = 0x15b3;
    constexpr u32 x16_at_32_gigatransfers = 16U << 4 | 5;
    define(PCI_VENDOR_ID, 2, mellanox);
    define(PCI_DEVICE_ID, 2, identity.device);
    define(PCI_COMMAND, 2, 0, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER | PCI_COMMAND_INTX_DISABLE);
    define(PCI_STATUS, 2, PCI_STATUS_CAP_LIST);
    define(PCI_CLASS_PROG, 3, identity.device_class);
    define(PCI_BASE_ADDRESS_0, 8, PCI_BASE_ADDRESS_MEM_TYPE_64 | PCI_BASE_ADDRESS_MEM_PREFETCH,
           ~(PciFunction::bar_size - 1));
    define(PCI_SUBSYSTEM_VENDOR_ID, 2, mellanox);
    define(PCI_CAPABILITY_LIST, 1, express);

    define(express, 2, msix << 8 | PCI_CAP_ID_EXP);
    define(express + PCI_EXP_FLAGS, 2, PCI_EXP_TYPE_ENDPOINT << 4 | 2);
    define(express + PCI_EXP_DEVCTL, 2, 0, 0x7fff);
    define(express + PCI_EXP_LNKCAP, 4, x16_at_32_gigatransfers);
    define(express + PCI_EXP_LNKSTA, 2, x16_at_32_gigatransfers);

    define(msix, 2, vsc << 8 | PCI_CAP_ID_MSIX);
    define(msix + PCI_MSIX_FLAGS, 2, PciFunction::vectors - 1,
           PCI_MSIX_FLAGS_ENABLE | PCI_MSIX_FLAGS_MASKALL);
    define(msix + PCI_MSIX_TABLE, 4, msix_table_in_bar);
    define(msix + PCI_MSIX_PBA, 4, msix_pba_in_bar);

    // The vendor-specific capability (VSC) is a gateway to internal address spaces.
    // It can be locked, and offers none of them.
    constexpr std::size_t control = 0x4, counter = 0x8, semaphore = 0xc, vsc_size = 0x18;
    define(vsc, 3, vsc_size << 16 | PCI_CAP_ID_VNDR);
    define(vsc + control, 4, 0, 0xffff);
    define(vsc + counter, 4, 1);
    define(vsc + semaphore, 4, 0, 0xffffffff);
}

void ConfigSpace::define(std::size_t offset, std::size_t width, u64 value, u64 writable) {
    for (std::size_t i = 0; i < width; ++i) {
        bytes_[offset + i] = value >> 8 * i;
        writable_[offset + i] = writable >> 8 * i;
    }
}

void ConfigSpace::write(std::size_t offset, View data) {
    const Span target = slice(Span{bytes_}, offset, data.size());
    for (std::size_t i = 0; i < data.size(); ++i)
        target[i] = (target[i] & ~writable_[offset + i]) | (data[i] & writable_[offset + i]);
}

} // namespace sim
