// SPDX-License-Identifier: GPL-2.0
// To QEMU a virtual function is a device of its own, which it maps by that device's BAR. Linux
// writes only the physical function's SR-IOV capability, so we copy each address from there.
#include "roles.h"

#if __has_include(<sys/io.h>)
#include <cinttypes>
#include <cstdio>
#include <glob.h>
#include <linux/pci_regs.h>
#include <sys/io.h>

namespace guest {
namespace {

constexpr unsigned short config_address = 0xcf8, config_data = 0xcfc;
constexpr int iov_resource = 7; // the line of the VFs' first BAR, in the file `resource`

struct Range {
    std::uint64_t start = 0, end = 0;
};

// Both return zeros for a file that is not there.
unsigned number_in(const std::string& path) {
    unsigned number = 0;
    if (std::FILE* file = std::fopen(path.c_str(), "r")) {
        if (std::fscanf(file, "%u", &number) != 1)
            die(path);
        std::fclose(file);
    }
    return number;
}

Range range_in(const std::string& path, int line) {
    Range range;
    if (std::FILE* file = std::fopen(path.c_str(), "r")) {
        for (int at = 0; at <= line; ++at)
            if (std::fscanf(file, "%" SCNx64 " %" SCNx64 " %*s", &range.start, &range.end) != 2)
                die(path);
        std::fclose(file);
    }
    return range;
}

// Sysfs knows no function that reads as absent, so this goes through the chipset's ports.
void write_config(unsigned devfn, unsigned offset, std::uint32_t value) {
    constexpr std::uint32_t enable = 1U << 31;
    ::outl(enable | devfn << 8 | offset, config_address);
    ::outl(value, config_data);
}

void place_vfs_of(const std::string& device) {
    unsigned slot = 0, function = 0;
    const unsigned count = number_in(device + "/sriov_totalvfs");
    if (count == 0 || std::sscanf(&device[device.rfind(':')], ":%x.%x", &slot, &function) != 2)
        return;
    if (::ioperm(config_address, 8, 1) < 0)
        die("virtual functions need a kernel with CONFIG_X86_IOPL_IOPERM");
    const Range all = range_in(device + "/resource", iov_resource);
    const unsigned first = slot * 8 + function + number_in(device + "/sriov_offset");
    for (unsigned index = 0; index < count; ++index) {
        const std::uint64_t address = all.start + (all.end + 1 - all.start) / count * index;
        write_config(first + index, PCI_BASE_ADDRESS_0, address);
        write_config(first + index, PCI_BASE_ADDRESS_1, address >> 32);
    }
    ::ioperm(config_address, 8, 0);
}

} // namespace

void place_virtual_functions() {
    glob_t found{};
    ::glob("/sys/bus/pci/devices/0000:00:*", 0, nullptr, &found);
    for (const char* device : std::span{found.gl_pathv, found.gl_pathc})
        place_vfs_of(device);
    ::globfree(&found);
}

} // namespace guest
#else
// The lab gives such a guest no virtual functions.
void guest::place_virtual_functions() {}
#endif
