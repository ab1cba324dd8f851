/* SPDX-License-Identifier: GPL-2.0 */
// A hardware file: the adapters in each host, and the switches that they are cabled to.
#pragma once

#include "config/layouts.h"
#include "config/models.h"
#include "fabric/node.h"

#include <chrono>

namespace sim {

struct Override {
    Field field;
    u64 value;
};

// One type of capabilities, as QUERY_HCA_CAP gave them on a real adapter.
struct CapturedPage {
    Bytes current, maximum;
    const Layout* layout; // null if this kernel's mlx5_ifc.h has none for the type
};

struct AdapterSpec {
    struct Cable {
        std::size_t to_switch;
        u8 port;
    };

    std::string host; // empty if the file has only one
    std::string name; // within its host
    const Model* model = &connectx8;
    FirmwareRevision fw_rev = connectx8.fw_rev;
    std::string board_id{connectx8.board_id};
    u16 subsystem_vendor = mellanox_pci_vendor, subsystem_device = connectx8.subsystem_device;
    std::size_t init_pages = 0; // what firmware needs for INIT_HCA, beside its boot pages
    NodeSpec node;
    unsigned planes = 0; // 0: an ordinary port
    Rate rate;
    std::vector<Cable> cables; // by plane; none if unplugged
    bool host_has_pma = false;
    bool starts_with_roce = true;
    bool is_virtual_function = false;
    u8 devfn = 0;                     // its place on the guest's PCI bus
    u16 vport_number = 0;             // from 1, for one of `vfs`
    std::vector<AdapterSpec> vfs;     // those that sriov_numvfs can enable
    bool has_second_function = false; // the next adapter is on the same card
    bool is_second_function = false;
    std::map<u16, CapturedPage> capture;               // by QUERY_HCA_CAP's type
    std::map<u16, std::vector<Override>> capabilities; // likewise
    std::vector<Override> vport;
    std::map<u16, Bytes> registers;
    std::chrono::microseconds default_latency{};
    std::map<u16, std::chrono::microseconds> latencies; // by opcode
};

struct SwitchSpec {
    struct Uplink {
        u8 from;
        AdapterSpec::Cable cable;
    };

    NodeSpec node;
    std::optional<std::size_t> mirrors;
    Rate rate;
    std::vector<Uplink> uplinks; // to earlier switches
};

struct Hardware {
    static constexpr std::size_t max_adapters = 16, max_switches = 1024, max_planes = 15,
                                 max_vfs = 127, max_hosts = 8, max_mebibytes = 1;

    std::vector<SwitchSpec> switches;
    std::vector<AdapterSpec> adapters;
};

struct CapabilityGroup {
    const char* layout;
    u16 type;
};

// QUERY_HCA_CAP's types, as the kernel's enum mlx5_cap_type has them.
inline constexpr u16 cap_general = 0x00, cap_ethernet_offloads = 0x01, cap_odp = 0x02,
                     cap_atomic = 0x03, cap_roce = 0x04, cap_flow_table = 0x07,
                     cap_eswitch_flow_table = 0x08, cap_eswitch = 0x09, cap_qos = 0x0c,
                     cap_device_memory = 0x0f, cap_events = 0x14, cap_general_2 = 0x20;
inline constexpr CapabilityGroup capability_groups[] = {
    {"cmd_hca_cap", cap_general},
    {"cmd_hca_cap_2", cap_general_2},
    {"per_protocol_networking_offload_caps", cap_ethernet_offloads},
    {"odp_cap", cap_odp},
    {"atomic_caps", cap_atomic},
    {"roce_cap", cap_roce},
    {"flow_table_nic_cap", cap_flow_table},
    {"flow_table_eswitch_cap", cap_eswitch_flow_table},
    {"e_switch_cap", cap_eswitch},
    {"qos_cap", cap_qos},
    {"debug_cap", 0x0d},
    {"device_mem_cap", cap_device_memory},
    {"tls_cap", 0x11},
    {"virtio_emulation_cap", 0x13},
    {"device_event_cap", cap_events},
    {"ipsec_cap", 0x15},
    {"crypto_cap", 0x1a},
    {"macsec_cap", 0x1f},
    {"port_selection_cap", 0x25},
    {"adv_virtualization_cap", 0x26}};

// Returns null for a type that is not among those.
const CapabilityGroup* find_capability_group(u16 type);

// Both throw BadInput, which starts with "name:line:". `layouts` must outlive the result.
Hardware parse_hardware(std::string_view text, const std::string& name, const Layouts& layouts);
Hardware read_hardware(const std::string& path, const Layouts& layouts);

} // namespace sim
