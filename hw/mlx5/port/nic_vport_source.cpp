// SPDX-License-Identifier: GPL-2.0
// An Ethernet port has no subnet manager, so there is little to ask.
#include "port_source.hpp"

namespace planar::mlx5 {
namespace {

#define NIC_VPORT(member) IFC(query_nic_vport_context_out, nic_vport_context.member)

Result<PortCaps> query_caps(const Firmware& fw, u32) {
    COMMAND(query_nic_vport_context, QUERY_NIC_VPORT_CONTEXT) command;
    const auto out = TRY(command.run(fw));
    return PortCaps{.node_guid = out.get(NIC_VPORT(node_guid)),
                    .system_image_guid = out.get(NIC_VPORT(system_image_guid))};
}

Result<PortStatus> query_port(const Firmware& fw, u32) {
    if (!fw.info().has_roce)
        return PortStatus{};
    COMMAND(query_nic_vport_context, QUERY_NIC_VPORT_CONTEXT) command;
    // As under mlx5_ib, a port does not become unusable for want of this counter.
    const auto out = command.run(fw);
    return PortStatus{.bad_qkeys = out ? out->get(NIC_VPORT(qkey_violation_counter)) : u16{0}};
}

Result<> query_pkeys(const Firmware&, u32, std::span<u16> table) {
    table[0] = IB_DEFAULT_PKEY_FULL;
    return {};
}

Result<> query_gids(const Firmware&, u32, std::span<Gid>) {
    return REFUSE(Error::unsupported, "an Ethernet port's GIDs come from its netdevs");
}

Result<> modify_cap_mask(const Firmware&, u32, u32 mask, u32) {
    return REFUSE(Error::unsupported, "an Ethernet port cannot change the capabilities %#x", mask);
}

} // namespace

constinit const PortSource nic_vport_source{query_caps, query_port, query_pkeys, query_gids,
                                            modify_cap_mask};

} // namespace planar::mlx5
