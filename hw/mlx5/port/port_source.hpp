// SPDX-License-Identifier: GPL-2.0
// Where a port's addresses and tables come from. InfiniBand firmware with ib_virt has HCA vport
// commands for them, and any other is asked with SMPs through MAD_IFC. Ethernet has its NIC vport.
//
// Every call may sleep. A source keeps no state.
#pragma once

#include "../fw/command.hpp"

#include <planar/provider.hpp>

namespace planar::mlx5 {

// This does not change while the function is bound.
struct PortCaps {
    u64 node_guid;
    u64 system_image_guid;
    u8 num_port_plane; // as reported, whatever the function's capabilities say
    bool has_smi;
    bool grh_required;
};

struct PortSource {
    Result<PortCaps> (*query_caps)(const Firmware&, u32 port_num);
    // It leaves out the speed, the width, the MTU and the VLs, which registers give.
    Result<PortStatus> (*query_port)(const Firmware&, u32 port_num);
    Result<> (*query_pkeys)(const Firmware&, u32 port_num, std::span<u16> table);
    Result<> (*query_gids)(const Firmware&, u32 port_num, std::span<Gid> table);
    Result<> (*modify_cap_mask)(const Firmware&, u32 port_num, u32 mask, u32 value);
};

extern const PortSource hca_vport_source;
extern const PortSource smp_source;
extern const PortSource nic_vport_source;

// Only an adapter with two ports takes a port's number in its vport commands.
inline u32 vport_port_num(const Firmware& fw, u32 port_num) {
    return fw.cap(CAP_GEN(num_ports)) > 1 ? port_num : 0;
}

} // namespace planar::mlx5
