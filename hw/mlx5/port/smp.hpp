// SPDX-License-Identifier: GPL-2.0
// Asks the adapter's own subnet management agent for an attribute. That may sleep.
#pragma once

#include "mad_ifc.hpp"

namespace planar::mlx5 {

// The attributes have the names of ib_smi.h.
struct NodeInfo {
    static constexpr u16 attribute = IB_SMP_ATTR_NODE_INFO;
    u8 base_version, class_version, node_type, num_ports;
    Be32 sys_guid[2];
    Be32 node_guid[2];
};

struct GuidInfo {
    static constexpr u16 attribute = IB_SMP_ATTR_GUID_INFO;
    static constexpr u32 entries = 8;
    u8 guids[entries][8];
};

struct PortInfo {
    static constexpr u16 attribute = IB_SMP_ATTR_PORT_INFO;
    u8 mkey[8];
    u8 gid_prefix[8];
    Be16 lid, sm_lid;
    Be32 cap_mask;
    u8 unused1[8];
    u8 linkspeed_portstate, portphysstate_linkdown, mkeyprot_resv_lmc, linkspeedactive_enabled;
    u8 neighbormtu_mastersmsl;
    u8 unused2[4];
    u8 inittypereply_mtucap;
    u8 unused3[4];
    Be16 pkey_violations, qkey_violations;
    u8 guid_cap, clientrereg_resv_subnetto;
    u8 unused4[8];
    Be16 cap_mask2;
    u8 unused5[2];

    u8 port_state() const { return linkspeed_portstate & 0xf; }
    u8 phys_state() const { return portphysstate_linkdown >> 4; }
    u8 lmc() const { return mkeyprot_resv_lmc & 7; }
    u8 sm_sl() const { return neighbormtu_mastersmsl & 0xf; }
    u8 init_type_reply() const { return inittypereply_mtucap >> 4; }
    u8 subnet_timeout() const { return clientrereg_resv_subnetto & 0x1f; }
};
static_assert(sizeof(PortInfo) == 64);

struct PkeyTable {
    static constexpr u16 attribute = IB_SMP_ATTR_PKEY_TABLE;
    static constexpr u32 entries = 32;
    Be16 pkeys[entries];
};

template <typename Attribute>
Result<Attribute> subn_get(const Firmware& fw, Path path, u32 attr_mod) {
    Mad mad{.header = {.base_version = IB_MGMT_BASE_VERSION,
                       .management_class = MadClass::lid_routed_smp,
                       .class_version = 1,
                       .method = MadMethod::get,
                       .attribute = Attribute::attribute,
                       .modifier = attr_mod}};
    TRY(mad_ifc(fw, path, false, false, mad, mad));
    if (const u16 status = mad.header.status)
        return REFUSE(Error::io,
                      "port %u, plane %u: SMP attribute %#x, modifier %u, has the status %#x",
                      path.port, path.plane, Attribute::attribute, attr_mod, status);
    return mad.read<Attribute>();
}

} // namespace planar::mlx5
