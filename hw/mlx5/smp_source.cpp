// SPDX-License-Identifier: GPL-2.0
#include "port_source.hpp"
#include "subnet_agent.hpp"

namespace planar::mlx5 {
namespace {

struct NodeInfo {
    static constexpr u16 attribute = 0x11;
    Be32 versions;
    Be32 system_image_guid[2];
    Be32 node_guid[2];
};

struct GuidBlock {
    static constexpr u16 attribute = 0x14;
    u8 guids[8][8];
};

struct PortInfo {
    static constexpr u16 attribute = 0x15;
    u8 m_key[8];
    u8 gid_prefix[8];
    Be16 lid, sm_lid;
    Be32 capabilities;
    u8 unused1[8];
    u8 state, physical_state, lmc, speeds, sm_sl; // each shares its byte
    u8 unused2[4];
    u8 init_type_reply;
    u8 unused3[4];
    Be16 bad_pkeys, bad_qkeys;
    u8 guid_capacity, subnet_timeout;
    u8 unused4[8];
    Be16 capabilities2;
    u8 extended_speeds[2];
};
static_assert(sizeof(PortInfo) == 64);

struct PkeyBlock {
    static constexpr u16 attribute = 0x16;
    Be16 pkeys[32];
};

template <typename Attribute>
Result<Attribute> get(const Firmware& firmware, u8 port, u32 modifier) {
    Mad mad{.header = {.base_version = 1,
                       .management_class = MadClass::lid_routed_smp,
                       .class_version = 1,
                       .method = MadMethod::get,
                       .attribute = Attribute::attribute,
                       .modifier = modifier}};
    TRY(mad_ifc(firmware, {.port = port}, false, false, mad, mad));
    if (mad.header.status != 0)
        return Error::io;
    return mad.read<Attribute>();
}

Result<PortOrigin> origin(const Firmware& firmware, u8 port) {
    const NodeInfo node = TRY(get<NodeInfo>(firmware, port, 0));
    const auto join = [](const Be32(&halves)[2]) { return u64{halves[0]} << 32 | halves[1]; };
    return PortOrigin{.node_guid = join(node.node_guid),
                      .system_image_guid = join(node.system_image_guid),
                      .has_smi = true};
}

Result<PortStatus> status(const Firmware& firmware, u8 port) {
    const PortInfo info = TRY(get<PortInfo>(firmware, port, port));
    return PortStatus{.state = static_cast<u8>(info.state & 0xf),
                      .physical_state = static_cast<u8>(info.physical_state >> 4),
                      .lid = info.lid,
                      .sm_lid = info.sm_lid,
                      .lmc = static_cast<u8>(info.lmc & 7),
                      .sm_sl = static_cast<u8>(info.sm_sl & 0xf),
                      .capabilities = info.capabilities,
                      .capabilities2 = info.capabilities2,
                      .subnet_timeout = static_cast<u8>(info.subnet_timeout & 0x1f),
                      .init_type_reply = static_cast<u8>(info.init_type_reply >> 4),
                      .bad_pkeys = info.bad_pkeys,
                      .bad_qkeys = info.bad_qkeys};
}

Result<> pkeys(const Firmware& firmware, u8 port, std::span<u16> table) {
    PkeyBlock block;
    for (size_t index = 0; index < table.size(); ++index) {
        if (index % 32 == 0)
            block = TRY(get<PkeyBlock>(firmware, port, index / 32));
        table[index] = block.pkeys[index % 32];
    }
    return {};
}

Result<> gids(const Firmware& firmware, u8 port, std::span<Gid> table) {
    const PortInfo info = TRY(get<PortInfo>(firmware, port, port));
    GuidBlock block;
    for (size_t index = 0; index < table.size(); ++index) {
        if (index % 8 == 0)
            block = index < info.guid_capacity ? TRY(get<GuidBlock>(firmware, port, index / 8))
                                               : GuidBlock{};
        __builtin_memcpy(table[index].bytes, info.gid_prefix, 8);
        __builtin_memcpy(table[index].bytes + 8, block.guids[index % 8], 8);
    }
    return {};
}

// The core lets one change run at a time, so reading and writing back is safe.
Result<> change_capabilities(const Firmware& firmware, u8 port, u32 mask, u32 value) {
    const u32 now = TRY(get<PortInfo>(firmware, port, port)).capabilities;
    Register<LAYOUT(pcap_reg)> pcap{RegisterId::pcap};
    pcap.in().set(IFC(pcap_reg, local_port), port);
    pcap.in().set(IFC(pcap_reg, port_capability_mask[0]), (now & ~mask) | value);
    return pcap.write(firmware);
}

} // namespace

constinit const PortSource smp_source{origin, status, pkeys, gids, change_capabilities};

} // namespace planar::mlx5
