// SPDX-License-Identifier: GPL-2.0
// An Ethernet port has no subnet manager, so there is little to ask.
#include "port_source.hpp"

namespace planar::mlx5 {
namespace {

#define VPORT(member) IFC(query_nic_vport_context_out, nic_vport_context.member)

Result<PortOrigin> origin(const Firmware& firmware, u8) {
    COMMAND(query_nic_vport_context, QUERY_NIC_VPORT_CONTEXT) command;
    const auto reply = TRY(command.run(firmware));
    return PortOrigin{.node_guid = reply.get(VPORT(node_guid)),
                      .system_image_guid = reply.get(VPORT(system_image_guid))};
}

Result<PortStatus> status(const Firmware& firmware, u8) {
    if (!firmware.facts().has_roce)
        return PortStatus{};
    COMMAND(query_nic_vport_context, QUERY_NIC_VPORT_CONTEXT) command;
    return PortStatus{.bad_qkeys = TRY(command.run(firmware)).get(VPORT(qkey_violation_counter))};
}

Result<> pkeys(const Firmware&, u8, std::span<u16> table) {
    constexpr u16 default_partition = 0xffff;
    table[0] = default_partition;
    return {};
}

// ib_core makes the GIDs from netdevs' addresses, and the core keeps the capabilities fixed.
Result<> gids(const Firmware&, u8, std::span<Gid>) { return Error::unsupported; }
Result<> change_capabilities(const Firmware&, u8, u32, u32) { return Error::unsupported; }

} // namespace

constinit const PortSource nic_source{origin, status, pkeys, gids, change_capabilities};

} // namespace planar::mlx5
