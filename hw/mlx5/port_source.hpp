// SPDX-License-Identifier: GPL-2.0
// Where a port's addresses and tables come from. Firmware with ib_virt has vport commands for
// them; any other is asked with SMPs, as a subnet manager would.
#pragma once

#include "firmware.hpp"

#include <planar/provider.hpp>

namespace planar::mlx5 {

struct PortOrigin {
    u64 node_guid;
    u64 system_image_guid;
    u8 planes; // as reported, whatever the capabilities say
    bool has_smi;
    bool grh_required;
};

struct PortSource {
    Result<PortOrigin> (*origin)(const Firmware&, u8 port);
    // All but speed, width, MTU and virtual lanes, which registers give.
    Result<PortStatus> (*status)(const Firmware&, u8 port);
    Result<> (*pkeys)(const Firmware&, u8 port, std::span<u16> table);
    Result<> (*gids)(const Firmware&, u8 port, std::span<Gid> table);
    Result<> (*change_capabilities)(const Firmware&, u8 port, u32 mask, u32 value);
};

extern const PortSource vport_source;
extern const PortSource smp_source;
extern const PortSource nic_source;

// Only an adapter with two ports takes a port's number in its vport commands.
inline u8 vport_port_number(const Firmware& firmware, u8 port) {
    return firmware.capability(CAPABILITY(num_ports)) > 1 ? port : 0;
}

} // namespace planar::mlx5
