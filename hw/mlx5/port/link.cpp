// SPDX-License-Identifier: GPL-2.0
#include "link.hpp"

#include "../api/ethernet.h"

#include <planar/rdma.h>

namespace planar::mlx5 {
namespace {

// PTYS has a bit for each of these, from the lowest. A link that is down may set none, and sysfs
// still needs a rate for it.
u8 to_ib_width(u16 ib_link_width_oper) {
    constexpr u8 widths[] = {IB_WIDTH_1X, IB_WIDTH_2X, IB_WIDTH_4X, IB_WIDTH_8X, IB_WIDTH_12X};
    const unsigned bit = std::countr_zero(ib_link_width_oper);
    return bit < std::size(widths) ? widths[bit] : IB_WIDTH_4X;
}

constexpr u32 modes(auto... link_modes) { return ((1U << link_modes) | ...); }

// Linux 6.12 has no names for these extended link modes.
constexpr u32 mode_200gaui_1 = 14, mode_400gaui_2 = 17, mode_800gaui_4 = 20, mode_1600gaui_8 = 23;

// PTYS has two numberings of Ethernet's link modes. If a link has several, the last row counts.
constexpr struct {
    u8 width;
    u16 speed;
    u32 ext_modes, legacy_modes;
} ethernet_rates[] = {
    {IB_WIDTH_1X, IB_SPEED_SDR, modes(MLX5E_SGMII_100M, MLX5E_1000BASE_X_SGMII),
     modes(MLX5E_1000BASE_CX_SGMII, MLX5E_1000BASE_KX, MLX5E_100BASE_TX, MLX5E_1000BASE_T)},
    {IB_WIDTH_1X, IB_SPEED_DDR, modes(MLX5E_5GBASE_R)},
    {IB_WIDTH_1X, IB_SPEED_QDR, modes(MLX5E_10GBASE_XFI_XAUI_1),
     modes(MLX5E_10GBASE_CX4, MLX5E_10GBASE_KX4, MLX5E_10GBASE_KR, MLX5E_10GBASE_CR,
           MLX5E_10GBASE_SR, MLX5E_10GBASE_ER, MLX5E_10GBASE_T)},
    {IB_WIDTH_1X, IB_SPEED_EDR, modes(MLX5E_25GAUI_1_25GBASE_CR_KR),
     modes(MLX5E_25GBASE_CR, MLX5E_25GBASE_KR, MLX5E_25GBASE_SR)},
    {IB_WIDTH_4X, IB_SPEED_QDR, modes(MLX5E_40GBASE_XLAUI_4_XLPPI_4),
     modes(MLX5E_40GBASE_CR4, MLX5E_40GBASE_KR4, MLX5E_40GBASE_SR4, MLX5E_40GBASE_LR4)},
    {IB_WIDTH_2X, IB_SPEED_EDR, modes(MLX5E_50GAUI_2_LAUI_2_50GBASE_CR2_KR2)},
    {IB_WIDTH_1X, IB_SPEED_HDR, modes(MLX5E_50GAUI_1_LAUI_1_50GBASE_CR_KR),
     modes(MLX5E_50GBASE_SR2, MLX5E_50GBASE_CR2, MLX5E_50GBASE_KR2)},
    {IB_WIDTH_4X, IB_SPEED_FDR, 0, modes(MLX5E_56GBASE_R4)},
    {IB_WIDTH_4X, IB_SPEED_EDR, modes(MLX5E_CAUI_4_100GBASE_CR4_KR4),
     modes(MLX5E_100GBASE_CR4, MLX5E_100GBASE_SR4, MLX5E_100GBASE_KR4, MLX5E_100GBASE_LR4)},
    {IB_WIDTH_2X, IB_SPEED_HDR, modes(MLX5E_100GAUI_2_100GBASE_CR2_KR2)},
    {IB_WIDTH_1X, IB_SPEED_NDR, modes(MLX5E_100GAUI_1_100GBASE_CR_KR)},
    {IB_WIDTH_4X, IB_SPEED_HDR, modes(MLX5E_200GAUI_4_200GBASE_CR4_KR4)},
    {IB_WIDTH_2X, IB_SPEED_NDR, modes(MLX5E_200GAUI_2_200GBASE_CR2_KR2)},
    {IB_WIDTH_1X, IB_SPEED_XDR, modes(mode_200gaui_1)},
    {IB_WIDTH_8X, IB_SPEED_HDR, modes(MLX5E_400GAUI_8_400GBASE_CR8)},
    {IB_WIDTH_4X, IB_SPEED_NDR, modes(MLX5E_400GAUI_4_400GBASE_CR4_KR4)},
    {IB_WIDTH_2X, IB_SPEED_XDR, modes(mode_400gaui_2)},
    {IB_WIDTH_8X, IB_SPEED_NDR, modes(MLX5E_800GAUI_8_800GBASE_CR8_KR8)},
    {IB_WIDTH_4X, IB_SPEED_XDR, modes(mode_800gaui_4)},
    {IB_WIDTH_8X, IB_SPEED_XDR, modes(mode_1600gaui_8)},
};

mlx5_core_dev* working_member(const Firmware& fw) {
    for (u32 index = 0; index < fw.info().lag_ports; ++index)
        if (const auto member = pmlx_get_lag_member(fw.mdev(), index); member.is_txable)
            return member.mdev;
    return fw.mdev();
}

} // namespace

// PVLC counts the data VLs. PortInfo's code is 1 for one, 2 for two, 3 for four, 4 for eight and 5
// for all fifteen.
Result<u8> query_max_vl_num(const Firmware& fw, u32 port_num) {
    constexpr u8 all_vls = 15, all_vls_code = 5;
    Register<LAYOUT(pvlc_reg)> pvlc{MLX5_REG_PVLC};
    pvlc.in().set(IFC(pvlc_reg, local_port), port_num);
    const u8 vls = TRY(pvlc.read(fw)).get(IFC(pvlc_reg, vl_hw_cap));
    return vls == all_vls ? all_vls_code : std::bit_width(vls);
}

IbLinkQuery::IbLinkQuery(const Firmware& fw, Path path) : fw_{fw} {
    ptys_.in().set(IFC(ptys_reg, local_port), path.port);
    ptys_.in().set(IFC(ptys_reg, plane_ind), path.plane);
    ptys_.in().set(IFC(ptys_reg, proto_mask), MLX5_PTYS_IB);
    ptys_.start_read(fw);
    pmtu_.in().set(IFC(pmtu_reg, local_port), path.port);
    pmtu_.start_read(fw);
}

Result<> IbLinkQuery::finish(PortStatus& status) {
    const auto rate = TRY(ptys_.read(fw_));
    status.speed = rate.get(IFC(ptys_reg, ib_proto_oper));
    status.width = to_ib_width(rate.get(IFC(ptys_reg, ib_link_width_oper)));

    // mlx5_ib goes on without the MTU, so there may be firmware that refuses this register.
    if (const auto mtu = pmtu_.read(fw_)) {
        status.max_mtu = planar_mtu_int_to_enum(mtu->get(IFC(pmtu_reg, max_mtu)));
        status.active_mtu = planar_mtu_int_to_enum(mtu->get(IFC(pmtu_reg, oper_mtu)));
    }
    return {};
}

Result<> query_ethernet_link(const Firmware& fw, PortStatus& status) {
    Register<LAYOUT(ptys_reg)> ptys{MLX5_REG_PTYS};
    ptys.in().set(IFC(ptys_reg, local_port), 1);
    ptys.in().set(IFC(ptys_reg, proto_mask), MLX5_PTYS_EN);
    const auto link = TRY(ptys.read(working_member(fw)));
    const bool is_extended = link.get(IFC(ptys_reg, ext_eth_proto_capability));
    // mlx5_ib shows 4X QDR for a link that is down.
    status.speed = IB_SPEED_QDR;
    status.width = IB_WIDTH_4X;
    for (const auto& rate : ethernet_rates) {
        if (is_extended ? rate.ext_modes & link.get(IFC(ptys_reg, ext_eth_proto_oper))
                        : rate.legacy_modes & link.get(IFC(ptys_reg, eth_proto_oper))) {
            status.speed = rate.speed;
            status.width = rate.width;
        }
    }
    return {};
}

} // namespace planar::mlx5
