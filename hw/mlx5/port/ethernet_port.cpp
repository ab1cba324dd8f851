// SPDX-License-Identifier: GPL-2.0
#include "ethernet_port.hpp"

#include <planar/rdma.h>

namespace planar::mlx5 {
namespace {

// An address vector has eight bits for the index.
constexpr u16 max_gids = 256;

// ib_core makes GIDs of both kinds of IP address, so RoCE needs both.
u8 roce_protocols(const Firmware& fw) {
    constexpr u8 both_l3_types = MLX5_ROCE_L3_TYPE_IPV4_CAP | MLX5_ROCE_L3_TYPE_IPV6_CAP;
    const u8 versions = fw.cap(CAP_ROCE(roce_version));
    if (!fw.info().has_roce || (fw.cap(CAP_ROCE(l3_type)) & both_l3_types) != both_l3_types)
        return 0;
    return (versions & MLX5_ROCE_VERSION_1_CAP ? roce_v1 : 0) |
           (versions & MLX5_ROCE_VERSION_2_CAP ? roce_v2 : 0);
}

} // namespace

PortFacts EthernetPort::facts(const Firmware& fw) {
    const u8 roce = roce_protocols(fw);
    return {.pkeys = 1,
            .gids = roce ? at_most(fw.cap(CAP_ROCE(roce_address_table_size)), max_gids) : u16{0},
            .protocols = static_cast<u8>(roce | raw_packet),
            .is_bond = fw.info().lag_ports > 0};
}

Result<Box<EthernetPort>> EthernetPort::create(const Firmware& fw) {
    mlx5_core_dev* mdev = fw.mdev();
    const device* log = fw.info().device;
    const bool is_bond = facts(fw).is_bond;
    auto port = TRY(needed(log, "allocate the Ethernet port", make_box<EthernetPort>(fw)));
    if (roce_protocols(fw)) {
        TRY(needed(log, "enable RoCE", from_errno(pmlx_enable_roce(mdev))));
        port->roce_ = decltype(roce_){mdev};
    }
    if (is_bond) {
        TRY(needed(log, "create the vport LAG", from_errno(pmlx_create_vport_lag(mdev))));
        port->vport_lag_ = decltype(vport_lag_){mdev};
        TRY(needed(log, "create the LAG demux table",
                   adopt(port->lag_demux_, pmlx_lag_demux_create, mdev)));
    }
    TRY(needed(log, "register for netdev events",
               adopt(port->notifier_, pmlx_netdev_notifier_register, mdev, port.get(), is_bond)));
    return port;
}

void EthernetPort::send_events_to(EventSink* sink) {
    event_target_.lock()->sink = sink;
    if (sink)
        pmlx_uplink_netdev_event_replay(fw_.mdev());
}

void EthernetPort::uplink_changed(net_device* netdev) {
    if (auto target = event_target_.lock(); target->sink)
        target->sink->uplink_changed(1, netdev);
}

void EthernetPort::active_member_changed(net_device* netdev) {
    if (auto target = event_target_.lock(); target->sink)
        target->sink->active_member_changed(1, netdev);
}

Result<> set_roce_gid(const Firmware& fw, u32 index, const pmlx_gid_attr& attr) {
    if (attr.is_over_macsec) {
        planar_warn(fw.info().device, "no RoCE over MACsec: it would leave unencrypted");
        return REFUSE(Error::unsupported, "GID %u is on a MACsec netdev", index);
    }
    COMMAND(set_roce_address, SET_ROCE_ADDRESS) command;
    command.in().set(IFC(set_roce_address_in, roce_address_index), index);
    if (fw.cap(CAP_GEN(num_vhca_ports)))
        command.in().set(IFC(set_roce_address_in, vhca_port_num), 1);
    const auto entry = command.in().at(IFC(set_roce_address_in, roce_address));
    entry.copy(IFC(roce_addr_layout, source_l3_address), &attr.gid, sizeof(attr.gid));
    entry.copy(IFC(roce_addr_layout, source_mac_47_32), attr.mac, sizeof(attr.mac));
    if (attr.vlan_id <= VLAN_VID_MASK) {
        entry.set(IFC(roce_addr_layout, vlan_valid), true);
        entry.set(IFC(roce_addr_layout, vlan_id), attr.vlan_id);
    }
    if (attr.is_roce_v2) {
        entry.set(IFC(roce_addr_layout, roce_version), MLX5_ROCE_VERSION_2);
        entry.set(IFC(roce_addr_layout, roce_l3_type), planar_gid_is_v4mapped(&attr.gid)
                                                           ? MLX5_ROCE_L3_TYPE_IPV4
                                                           : MLX5_ROCE_L3_TYPE_IPV6);
    }
    return command.exec(fw);
}

} // namespace planar::mlx5
