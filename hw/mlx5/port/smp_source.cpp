// SPDX-License-Identifier: GPL-2.0
// A port's addresses and tables, asked for with SMPs as a subnet manager would.
#include "port_source.hpp"
#include "smp.hpp"

namespace planar::mlx5 {
namespace {

Result<PortCaps> query_caps(const Firmware& fw, u32 port_num) {
    const NodeInfo node = TRY(subn_get<NodeInfo>(fw, {port_num}, 0));
    const auto join = [](const Be32(&halves)[2]) { return u64{halves[0]} << 32 | halves[1]; };
    return PortCaps{.node_guid = join(node.node_guid),
                    .system_image_guid = join(node.sys_guid),
                    .has_smi = true};
}

Result<PortStatus> query_port(const Firmware& fw, u32 port_num) {
    const PortInfo info = TRY(subn_get<PortInfo>(fw, {port_num}, port_num));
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

Result<> query_pkeys(const Firmware& fw, u32 port_num, std::span<u16> table) {
    PkeyTable block;
    for (size_t index = 0; index < table.size(); ++index) {
        if (index % PkeyTable::entries == 0)
            block = TRY(subn_get<PkeyTable>(fw, {port_num}, index / PkeyTable::entries));
        table[index] = block.pkeys[index % PkeyTable::entries];
    }
    return {};
}

Result<> query_gids(const Firmware& fw, u32 port_num, std::span<Gid> table) {
    const PortInfo info = TRY(subn_get<PortInfo>(fw, {port_num}, port_num));
    GuidInfo block;
    for (size_t index = 0; index < table.size(); ++index) {
        if (index % GuidInfo::entries == 0)
            block = index < info.guid_cap
                        ? TRY(subn_get<GuidInfo>(fw, {port_num}, index / GuidInfo::entries))
                        : GuidInfo{};
        const auto& guid = block.guids[index % GuidInfo::entries];
        __builtin_memcpy(table[index].bytes, info.gid_prefix, sizeof(info.gid_prefix));
        __builtin_memcpy(table[index].bytes + sizeof(info.gid_prefix), guid, sizeof(guid));
    }
    return {};
}

// The core lets one change run at a time, so reading and writing back is safe.
Result<> modify_cap_mask(const Firmware& fw, u32 port_num, u32 mask, u32 value) {
    const u32 cap_mask = TRY(subn_get<PortInfo>(fw, {port_num}, port_num)).cap_mask;
    Register<LAYOUT(pcap_reg)> pcap{MLX5_REG_PCAP};
    pcap.in().set(IFC(pcap_reg, local_port), port_num);
    pcap.in().set(IFC(pcap_reg, port_capability_mask[0]), (cap_mask & ~mask) | value);
    return pcap.write(fw);
}

} // namespace

constinit const PortSource smp_source{query_caps, query_port, query_pkeys, query_gids,
                                      modify_cap_mask};

} // namespace planar::mlx5
