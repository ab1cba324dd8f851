// SPDX-License-Identifier: GPL-2.0
// A port's addresses and tables, asked for with SMPs as a subnet manager would.
#include "mad_ifc.hpp"
#include "port_source.hpp"

namespace planar::mlx5 {
namespace {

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
Result<Attribute> subn_get(const Firmware& fw, u8 port_num, u32 attr_mod) {
    Mad mad{.header = {.base_version = IB_MGMT_BASE_VERSION,
                       .management_class = MadClass::lid_routed_smp,
                       .class_version = 1,
                       .method = MadMethod::get,
                       .attribute = Attribute::attribute,
                       .modifier = attr_mod}};
    TRY(mad_ifc(fw, {.port = port_num}, false, false, mad, mad));
    if (const u16 status = mad.header.status)
        return REFUSE(Error::io, "port %u: SMP attribute %#x, modifier %u, has the status %#x",
                      port_num, Attribute::attribute, attr_mod, status);
    return mad.read<Attribute>();
}

Result<PortCaps> query_caps(const Firmware& fw, u8 port_num) {
    const NodeInfo node = TRY(subn_get<NodeInfo>(fw, port_num, 0));
    const auto join = [](const Be32(&halves)[2]) { return u64{halves[0]} << 32 | halves[1]; };
    return PortCaps{.node_guid = join(node.node_guid),
                    .system_image_guid = join(node.sys_guid),
                    .has_smi = true};
}

Result<PortStatus> query_port(const Firmware& fw, u8 port_num) {
    const PortInfo info = TRY(subn_get<PortInfo>(fw, port_num, port_num));
    return PortStatus{.state = info.port_state(),
                      .physical_state = info.phys_state(),
                      .lid = info.lid,
                      .sm_lid = info.sm_lid,
                      .lmc = info.lmc(),
                      .sm_sl = info.sm_sl(),
                      .capabilities = info.cap_mask,
                      .capabilities2 = info.cap_mask2,
                      .subnet_timeout = info.subnet_timeout(),
                      .init_type_reply = info.init_type_reply(),
                      .bad_pkeys = info.pkey_violations,
                      .bad_qkeys = info.qkey_violations};
}

Result<> query_pkeys(const Firmware& fw, u8 port_num, std::span<u16> table) {
    PkeyTable block;
    for (size_t index = 0; index < table.size(); ++index) {
        if (index % PkeyTable::entries == 0)
            block = TRY(subn_get<PkeyTable>(fw, port_num, index / PkeyTable::entries));
        table[index] = block.pkeys[index % PkeyTable::entries];
    }
    return {};
}

Result<> query_gids(const Firmware& fw, u8 port_num, std::span<Gid> table) {
    const PortInfo info = TRY(subn_get<PortInfo>(fw, port_num, port_num));
    GuidInfo block;
    for (size_t index = 0; index < table.size(); ++index) {
        if (index % GuidInfo::entries == 0)
            block = index < info.guid_cap
                        ? TRY(subn_get<GuidInfo>(fw, port_num, index / GuidInfo::entries))
                        : GuidInfo{};
        const auto& guid = block.guids[index % GuidInfo::entries];
        __builtin_memcpy(table[index].bytes, info.gid_prefix, sizeof(info.gid_prefix));
        __builtin_memcpy(table[index].bytes + sizeof(info.gid_prefix), guid, sizeof(guid));
    }
    return {};
}

// The core lets one change run at a time, so reading and writing back is safe.
Result<> modify_cap_mask(const Firmware& fw, u8 port_num, u32 mask, u32 value) {
    const u32 cap_mask = TRY(subn_get<PortInfo>(fw, port_num, port_num)).cap_mask;
    Register<LAYOUT(pcap_reg)> pcap{MLX5_REG_PCAP};
    pcap.in().set(IFC(pcap_reg, local_port), port_num);
    pcap.in().set(IFC(pcap_reg, port_capability_mask[0]), (cap_mask & ~mask) | value);
    return pcap.write(fw);
}

} // namespace

constinit const PortSource smp_source{query_caps, query_port, query_pkeys, query_gids,
                                      modify_cap_mask};

} // namespace planar::mlx5
