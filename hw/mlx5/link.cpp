// SPDX-License-Identifier: GPL-2.0
#include "link.hpp"

#include "ethernet.h"

namespace planar::mlx5 {
namespace {

// PTYS has a bit each for 1X, 2X, 4X, 8X and 12X. A link that is down may set none, and sysfs
// still needs a rate for it.
u8 width_of(u16 bits) {
    constexpr u8 widths[] = {1, 16, 2, 4, 8};
    constexpr u8 four_lanes = 2;
    const unsigned index = std::countr_zero(bits);
    return index < sizeof(widths) ? widths[index] : four_lanes;
}

// 256 bytes is 1, and 4096 is 5.
u8 mtu_of(u16 bytes) { return bytes < 256 ? 1 : bytes >= 4096 ? 5 : std::bit_width(bytes) - 8; }

enum LaneSpeed : u16 {
    sdr = 1,
    ddr = 2,
    qdr = 4,
    fdr = 16,
    edr = 32,
    hdr = 64,
    ndr = 128,
    xdr = 256
};

constexpr u32 modes(auto... numbers) { return ((1U << numbers) | ...); }

// PTYS has two numberings of Ethernet's link modes.
constexpr struct {
    u32 extended_modes, old_modes;
    u8 lanes;
    LaneSpeed speed;
} ethernet_rates[] = {
    {modes(0, 1), modes(0, 1, 24, 25), 1, sdr},         // up to 1 Gb/s
    {modes(3), 0, 1, ddr},                              // 5
    {modes(4), modes(2, 3, 4, 12, 13, 14, 26), 1, qdr}, // 10
    {modes(6), modes(27, 28, 29), 1, edr},              // 25
    {modes(5), modes(6, 7, 15, 16), 4, qdr},            // 40
    {modes(7), 0, 2, edr},                              // 50
    {modes(8), modes(18, 30, 31), 1, hdr},
    {0, modes(8), 4, fdr},                     // 56
    {modes(9), modes(20, 21, 22, 23), 4, edr}, // 100
    {modes(10), 0, 2, hdr},
    {modes(11), 0, 1, ndr},
    {modes(12), 0, 4, hdr}, // 200
    {modes(13), 0, 2, ndr},
    {modes(14), 0, 1, xdr},
    {modes(15), 0, 8, hdr}, // 400
    {modes(16), 0, 4, ndr},
    {modes(17), 0, 2, xdr},
    {modes(19), 0, 8, ndr}, // 800
    {modes(20), 0, 4, xdr},
    {modes(23), 0, 8, xdr}, // 1,600
};

mlx5_core_dev* working_member(const Firmware& firmware) {
    for (u32 index = 0; index < firmware.facts().bond_ports; ++index)
        if (const auto member = pmlx_bond_member(firmware.function(), index);
            member.carries_traffic)
            return member.function;
    return firmware.function();
}

} // namespace

// The register counts lanes; PortStatus has 1 for one lane, 2 for two, 3 for four, and so on.
Result<u8> read_max_vls(const Firmware& firmware, u8 port) {
    Register<LAYOUT(pvlc_reg)> pvlc{RegisterId::pvlc};
    pvlc.in().set(IFC(pvlc_reg, local_port), port);
    const u8 lanes = TRY(pvlc.read(firmware)).get(IFC(pvlc_reg, vl_hw_cap));
    return lanes == 15 ? 5 : std::bit_width(lanes);
}

Result<> read_link(const Firmware& firmware, Path path, PortStatus& status) {
    constexpr u8 infiniband = 1;
    Register<LAYOUT(ptys_reg)> ptys{RegisterId::ptys};
    ptys.in().set(IFC(ptys_reg, local_port), path.port);
    ptys.in().set(IFC(ptys_reg, plane_ind), path.plane);
    ptys.in().set(IFC(ptys_reg, proto_mask), infiniband);
    const auto rate = TRY(ptys.read(firmware));
    status.speed = rate.get(IFC(ptys_reg, ib_proto_oper));
    status.width = width_of(rate.get(IFC(ptys_reg, ib_link_width_oper)));

    Register<LAYOUT(pmtu_reg)> pmtu{RegisterId::pmtu};
    pmtu.in().set(IFC(pmtu_reg, local_port), path.port);
    const auto mtu = TRY(pmtu.read(firmware));
    status.max_mtu = mtu_of(mtu.get(IFC(pmtu_reg, max_mtu)));
    status.active_mtu = mtu_of(mtu.get(IFC(pmtu_reg, oper_mtu)));
    return {};
}

Result<> read_ethernet_rate(const Firmware& firmware, PortStatus& status) {
    constexpr u8 ethernet = 4;
    Register<LAYOUT(ptys_reg)> ptys{RegisterId::ptys};
    ptys.in().set(IFC(ptys_reg, local_port), 1);
    ptys.in().set(IFC(ptys_reg, proto_mask), ethernet);
    const auto link = TRY(ptys.read(working_member(firmware)));
    const bool is_extended = link.get(IFC(ptys_reg, ext_eth_proto_capability));
    status.speed = qdr; // what mlx5_ib shows for a link that is down
    status.width = width_of(0);
    for (const auto& rate : ethernet_rates) {
        if (is_extended ? rate.extended_modes & link.get(IFC(ptys_reg, ext_eth_proto_oper))
                        : rate.old_modes & link.get(IFC(ptys_reg, eth_proto_oper))) {
            status.speed = rate.speed;
            status.width = width_of(rate.lanes);
        }
    }
    return {};
}

} // namespace planar::mlx5
