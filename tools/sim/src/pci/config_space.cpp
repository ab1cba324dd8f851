// SPDX-License-Identifier: GPL-2.0
#include "pci/config_space.h"

#include <linux/pci_regs.h>

namespace sim {
namespace {

constexpr std::size_t power = 0x4c, vpd = 0x54, gateway = 0x5c, express = 0x74, msix = 0xb0,
                      aer = 0x100, sriov = 0x168;

bool overlaps(std::size_t offset, std::size_t count, std::size_t start, std::size_t width) {
    return offset < start + width && start < offset + count;
}

} // namespace

ConfigSpace::ConfigSpace(const PciIdentity& identity)
    : is_virtual_{identity.is_virtual}, vpd_{identity.vpd} {
    constexpr u32 msix_table_in_bar = 0x2000, msix_pba_in_bar = 0x3000;
    constexpr u16 mellanox = 0x15b3;
    define(PCI_VENDOR_ID, 4, identity.is_hidden ? ~0U : u32{identity.device} << 16 | mellanox);
    define(PCI_COMMAND, 2, 0, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER | PCI_COMMAND_INTX_DISABLE);
    define(PCI_STATUS, 2, PCI_STATUS_CAP_LIST);
    define(PCI_CLASS_PROG, 3, identity.device_class);
    define(PCI_BASE_ADDRESS_0, 8, PCI_BASE_ADDRESS_MEM_TYPE_64 | PCI_BASE_ADDRESS_MEM_PREFETCH,
           ~(PciFunction::bar_size - 1));
    define(PCI_SUBSYSTEM_VENDOR_ID, 2, identity.subsystem_vendor);
    define(PCI_SUBSYSTEM_ID, 2, identity.subsystem_device);
    define(PCI_CAPABILITY_LIST, 1, is_virtual_ ? express : power);
    if (!is_virtual_)
        define_physical_function();
    define_express(identity.pcie_generation);
    if (identity.sriov.total_vfs > 0)
        define_sriov(identity.sriov);

    define(msix, 2, PCI_CAP_ID_MSIX);
    define(msix + PCI_MSIX_FLAGS, 2, PciFunction::vectors - 1,
           PCI_MSIX_FLAGS_ENABLE | PCI_MSIX_FLAGS_MASKALL);
    define(msix + PCI_MSIX_TABLE, 4, msix_table_in_bar);
    define(msix + PCI_MSIX_PBA, 4, msix_pba_in_bar);
}

void ConfigSpace::define_physical_function() {
    constexpr u32 power_version = 3, aer_version = 3;
    define(power, 2, vpd << 8 | PCI_CAP_ID_PM);
    define(power + PCI_PM_PMC, 2, power_version);
    define(power + PCI_PM_CTRL, 2, PCI_PM_CTRL_NO_SOFT_RESET, PCI_PM_CTRL_STATE_MASK);

    define(vpd, 2, gateway << 8 | PCI_CAP_ID_VPD);
    define(vpd + PCI_VPD_ADDR, 2, 0, 0xffff);
    define(vpd + PCI_VPD_DATA, 4, 0, 0xffffffff);

    define(gateway, 3, std::size_t{Gateway::end} << 16 | express << 8 | PCI_CAP_ID_VNDR);
    for (const Gateway::Register which : gateway_registers(0, size))
        define(gateway + which, 4, 0, 0xffffffff);

    // The link makes no errors, so the status registers stay 0.
    define(aer, 4, aer_version << 16 | PCI_EXT_CAP_ID_ERR);
    for (const std::size_t setting : {PCI_ERR_UNCOR_MASK, PCI_ERR_UNCOR_SEVER, PCI_ERR_COR_MASK})
        define(aer + setting, 4, 0, 0xffffffff);
}

void ConfigSpace::define_express(u8 generation) {
    constexpr u32 version = 2, payload_of_512 = 2, lanes = 16;
    const u32 link = lanes << PCI_EXP_LNKSTA_NLW_SHIFT | generation;
    define(express, 2, msix << 8 | PCI_CAP_ID_EXP);
    define(express + PCI_EXP_FLAGS, 2, PCI_EXP_TYPE_ENDPOINT << 4 | version);
    define(express + PCI_EXP_DEVCAP, 4,
           payload_of_512 | PCI_EXP_DEVCAP_EXT_TAG | PCI_EXP_DEVCAP_RBER | PCI_EXP_DEVCAP_FLR);
    define(express + PCI_EXP_DEVCTL, 2,
           PCI_EXP_DEVCTL_RELAX_EN | PCI_EXP_DEVCTL_EXT_TAG | PCI_EXP_DEVCTL_READRQ_512B, 0xffff);
    define(express + PCI_EXP_LNKCAP, 4, link);
    define(express + PCI_EXP_LNKSTA, 2, link);
    define(express + PCI_EXP_DEVCAP2, 4,
           PCI_EXP_DEVCAP2_ATOMIC_COMP32 | PCI_EXP_DEVCAP2_ATOMIC_COMP64);
    define(express + PCI_EXP_DEVCTL2, 2, 0, PCI_EXP_DEVCTL2_ATOMIC_REQ);
    define(express + PCI_EXP_LNKCAP2, 4, ((1U << generation) - 1) << 1);
}

void ConfigSpace::define_sriov(PciIdentity::Sriov vfs) {
    constexpr u32 version = 1, page_sizes = 0x553;
    define(aer, 4, sriov << 20 | value_at(aer, 4));
    define(sriov, 4, version << 16 | PCI_EXT_CAP_ID_SRIOV);
    define(sriov + PCI_SRIOV_CTRL, 2, 0, PCI_SRIOV_CTRL_VFE | PCI_SRIOV_CTRL_MSE);
    define(sriov + PCI_SRIOV_INITIAL_VF, 2, vfs.total_vfs);
    define(sriov + PCI_SRIOV_TOTAL_VF, 2, vfs.total_vfs);
    define(sriov + PCI_SRIOV_NUM_VF, 2, 0, 0xffff);
    define(sriov + PCI_SRIOV_VF_OFFSET, 2, vfs.first_vf_offset);
    define(sriov + PCI_SRIOV_VF_STRIDE, 2, 1);
    define(sriov + PCI_SRIOV_VF_DID, 2, vfs.vf_device);
    define(sriov + PCI_SRIOV_SUP_PGSIZE, 4, page_sizes);
    define(sriov + PCI_SRIOV_SYS_PGSIZE, 4, 1, page_sizes);
    define(sriov + PCI_SRIOV_BAR, 8, PCI_BASE_ADDRESS_MEM_TYPE_64 | PCI_BASE_ADDRESS_MEM_PREFETCH,
           ~(PciFunction::bar_size - 1));
}

void ConfigSpace::define(std::size_t offset, std::size_t width, u64 value, u64 writable) {
    for (std::size_t i = 0; i < width; ++i) {
        bytes_[offset + i] = value >> 8 * i;
        writable_[offset + i] = writable >> 8 * i;
    }
}

u32 ConfigSpace::value_at(std::size_t offset, std::size_t width) const {
    u32 value = 0;
    for (std::size_t i = 0; i < width; ++i)
        value |= u32{bytes_[offset + i]} << 8 * i;
    return value;
}

// Those that an access of `count` bytes touches.
std::vector<Gateway::Register> ConfigSpace::gateway_registers(std::size_t offset,
                                                              std::size_t count) const {
    std::vector<Gateway::Register> touched;
    for (u8 at = Gateway::control; at < Gateway::end && !is_virtual_; at += 4)
        if (overlaps(offset, count, gateway + at, 4))
            touched.push_back(static_cast<Gateway::Register>(at));
    return touched;
}

void ConfigSpace::read(std::size_t offset, Span data) {
    for (const Gateway::Register which : gateway_registers(offset, data.size()))
        define(gateway + which, 4, gateway_.read(which), 0xffffffff);
    copy(data, slice(View{bytes_}, offset, data.size()));
    // QEMU reads the whole space at once, and would hide SR-IOV from the guest if it saw it there.
    if (value_at(sriov, 4) != 0 && offset < aer && offset + data.size() > aer)
        std::ranges::fill(data.subspan(aer - offset), 0);
}

void ConfigSpace::write(std::size_t offset, View data) {
    const Span target = slice(Span{bytes_}, offset, data.size());
    for (std::size_t i = 0; i < data.size(); ++i)
        target[i] = (target[i] & ~writable_[offset + i]) | (data[i] & writable_[offset + i]);
    for (const Gateway::Register which : gateway_registers(offset, data.size()))
        gateway_.write(which, value_at(gateway + which, 4));
    if (!is_virtual_ && overlaps(offset, data.size(), vpd + PCI_VPD_ADDR + 1, 1))
        serve_vpd();
}

// The flag turns over when the transfer is done. All of the data is read-only, so a write is lost.
void ConfigSpace::serve_vpd() {
    const u32 request = value_at(vpd + PCI_VPD_ADDR, 2);
    for (std::size_t i = 0; i < 4 && !(request & PCI_VPD_ADDR_F); ++i)
        bytes_[vpd + PCI_VPD_DATA + i] = request + i < vpd_.size() ? vpd_[request + i] : 0;
    define(vpd + PCI_VPD_ADDR, 2, request ^ PCI_VPD_ADDR_F, 0xffff);
}

bool ConfigSpace::wants_reset() const {
    return value_at(express + PCI_EXP_DEVCTL, 2) & PCI_EXP_DEVCTL_BCR_FLR;
}

} // namespace sim
