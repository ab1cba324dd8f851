// SPDX-License-Identifier: GPL-2.0
#include "ethernet_port.hpp"

namespace planar::mlx5 {
namespace {

constexpr u16 max_gids = 256; // an address vector has eight bits for the index

// ib_core offers both kinds of IP address, or none.
u8 roce_protocols(const Firmware& firmware) {
    constexpr u8 both_ip_versions = 2 | 4, version_1 = 1, version_2 = 4;
    const u8 versions = firmware.capability(IFC(roce_cap, roce_version));
    if (!firmware.facts().has_roce ||
        (firmware.capability(IFC(roce_cap, l3_type)) & both_ip_versions) != both_ip_versions)
        return 0;
    return (versions & version_1 ? roce_v1 : 0) | (versions & version_2 ? roce_v2 : 0);
}

bool is_mapped_ipv4(const Gid& gid) {
    constexpr u8 prefix[12] = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
    return __builtin_memcmp(gid.bytes, prefix, sizeof(prefix)) == 0;
}

} // namespace

PortFacts EthernetPort::facts(const Firmware& firmware) {
    const u8 roce = roce_protocols(firmware);
    const u16 gids = firmware.capability(IFC(roce_cap, roce_address_table_size));
    return {.pkeys = 1,
            .gids = roce ? at_most(gids, max_gids) : u16{0},
            .protocols = static_cast<u8>(roce | raw_packet),
            .is_bond = firmware.facts().bond_ports > 0};
}

Result<Box<EthernetPort>> EthernetPort::create(const Firmware& firmware) {
    mlx5_core_dev* function = firmware.function();
    const bool is_bond = facts(firmware).is_bond;
    auto port = TRY(make_box<EthernetPort>(firmware));
    if (roce_protocols(firmware)) {
        TRY(from_errno(pmlx_roce_enable(function)));
        port->roce_ = decltype(roce_){function};
    }
    if (is_bond) {
        TRY(from_errno(pmlx_bond_join(function)));
        port->bond_ = decltype(bond_){function};
        TRY(adopt(port->demux_, pmlx_demux_create, function));
    }
    TRY(adopt(port->listener_, pmlx_listen_for_netdevs, function, port.get(), is_bond));
    return port;
}

void EthernetPort::send_events_to(EventSink* sink) {
    audience_.lock()->sink = sink;
    if (sink)
        pmlx_repeat_uplink(firmware_.function());
}

void EthernetPort::uplink_changed(net_device* netdev) {
    if (auto audience = audience_.lock(); audience->sink)
        audience->sink->uplink_changed(1, netdev);
}

void EthernetPort::active_member_changed(net_device* netdev) {
    if (auto audience = audience_.lock(); audience->sink)
        audience->sink->active_member_changed(1, netdev);
}

Result<> set_roce_address(const Firmware& firmware, u32 index, const pmlx_roce_address& address) {
    constexpr u8 version_2 = 2;
    constexpr auto vlan = IFC(roce_addr_layout, vlan_id);
    if (address.is_over_macsec) {
        planar_warn(firmware.facts().device, "no RoCE over MACsec: it would leave unencrypted");
        return Error::unsupported;
    }
    COMMAND(set_roce_address, SET_ROCE_ADDRESS) command;
    command.in().set(IFC(set_roce_address_in, roce_address_index), index);
    if (firmware.capability(CAPABILITY(num_vhca_ports)))
        command.in().set(IFC(set_roce_address_in, vhca_port_num), 1);
    const auto entry = command.in().at(IFC(set_roce_address_in, roce_address));
    entry.copy(IFC(roce_addr_layout, source_l3_address), &address.gid, sizeof(address.gid));
    entry.copy(IFC(roce_addr_layout, source_mac_47_32), address.mac, sizeof(address.mac));
    if (address.vlan <= vlan.max) {
        entry.set(IFC(roce_addr_layout, vlan_valid), true);
        entry.set(vlan, address.vlan);
    }
    if (address.is_v2) {
        entry.set(IFC(roce_addr_layout, roce_version), version_2);
        entry.set(IFC(roce_addr_layout, roce_l3_type), !is_mapped_ipv4(address.gid));
    }
    return command.Mailbox::run(firmware);
}

} // namespace planar::mlx5
