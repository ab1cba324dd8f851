/* SPDX-License-Identifier: GPL-2.0 */
// What firmware keeps for one PCI function, apart from its vport and its objects.
#pragma once

#include "base/ifc.h"
#include "config/hardware.h"
#include "fabric/fabric.h"
#include "fw/observer.h"
#include "pci/bus.h"

namespace sim {

// The unit of UARs, of firmware's own pages, and of every log_page_size.
inline constexpr u64 adapter_page_size = 4096;

// The sizes of tables, which the other rooms enforce. An object's number has 24 bits.
namespace limit {
inline constexpr u32 log_max_objects = 24, log_max_transport_domain = 16, log_max_rqt = 20,
                     max_lso_cap = 18, roce_address_table_size = 255;
inline constexpr u32 max_objects = 1U << log_max_objects;
// Device memory lies at the end of the BAR, after the UARs.
inline constexpr u64 memic_size = 256 << 10, memic_start = PciFunction::bar_size - memic_size;
} // namespace limit

// ENABLE_HCA leads to `enabled`, and INIT_HCA to `running`.
enum class Phase : u8 { disabled, enabled, running };

struct Vhca {
    const AdapterSpec& spec;
    Fabric& fabric;
    Bus& bus;
    Observer& observer;

    Phase phase = Phase::disabled;
    u16 issi = 0;
    std::vector<u64> pages{};                    // that MANAGE_PAGES has given to firmware
    std::map<u16, Bytes> capabilities{};         // those in force, by type
    std::map<u16, Bytes> maximum_capabilities{}; // what SET_HCA_CAP may ask for
    std::map<u16, Bytes> overridden_registers{}; // firmware's own, and the hardware file's
    // The source of Qp::epoch. A reset keeps it, because a QP's timers can outlast a reset.
    u64 last_epoch = 0;
    std::vector<const Vhca*> vfs{}; // by their number less one

    void reset();
    u64 capability(Field field) const { return get(capabilities.at(cap_general), field); }
    // Returns `value`, or breaks the rule bad-field if it exceeds a general capability.
    u64 within(u64 value, Field maximum, std::string_view what) const;

    bool is_ethernet() const { return spec.node.is_ethernet; }
    bool is_multi_plane() const;
    // Whether the driver has chosen the memory scheme of page faults, which is the only one here.
    bool has_page_faults() const;
    // A hardware file can withhold has_smi, as firmware does from a virtual function.
    bool allows_smps() const;

    // Reports a violation on one of the kernel's queues. A program's mistake on its own queue
    // breaks no rule, but its use of a feature that is not modelled is still reported.
    void blame(bool is_kernel, const Violation& violation) const;

    // The internal timer. It counts nanoseconds, as device_frequency_khz says.
    u64 clock() const { return fabric.timers().now().count(); }
    // These convert an atomic's operand to and from the byte order that the driver chose.
    Bytes atomic_bytes(u64 value) const;
    u64 atomic_value(View bytes) const;
};

} // namespace sim
