// SPDX-License-Identifier: GPL-2.0
#include "av.hpp"

#include "../user/udata.hpp"

#include <planar/rdma.h>

namespace planar::mlx5 {
namespace {

constexpr u8 sl_mask = 0xf, eth_prio_mask = 7, path_bits_mask = 0x7f;
constexpr u8 port_rate = 0; // As a stat_rate, it sets no limit.

// The rates that hardware has a stat_rate for, in the order of enum ib_rate.
constexpr struct {
    u8 ib_rate, stat_rate;
} stat_rates[] = {
    {IB_RATE_PORT_CURRENT, port_rate},
    {IB_RATE_2_5_GBPS, 7},
    {IB_RATE_10_GBPS, 8},
    {IB_RATE_30_GBPS, 9},
    {IB_RATE_5_GBPS, 10},
    {IB_RATE_20_GBPS, 11},
    {IB_RATE_40_GBPS, 12},
    {IB_RATE_60_GBPS, 13},
    {IB_RATE_80_GBPS, 14},
    {IB_RATE_120_GBPS, 15},
    {IB_RATE_56_GBPS, 1},
    {IB_RATE_25_GBPS, 2},
    {IB_RATE_100_GBPS, 3},
    {IB_RATE_200_GBPS, 4},
    {IB_RATE_50_GBPS, 5},
    {IB_RATE_400_GBPS, 6},
    {IB_RATE_800_GBPS, port_rate},
};

// As in mlx5_ib, a rate that the adapter cannot limit to gives way to the nearest before it in enum
// ib_rate that it can. A later kernel has rates above 800 Gb/s, and those need no limit either.
Result<u8> to_stat_rate(const Firmware& fw, const pmlx_ah_attr& attr) {
    const u8 rate = attr.static_rate;
    if (rate == IB_RATE_PORT_CURRENT)
        return port_rate;
    if (rate < IB_RATE_2_5_GBPS || (rate > IB_RATE_800_GBPS && attr.rate_mbps == 0))
        return REFUSE(Error::invalid, "static_rate %u is no rate", rate);
    const u32 supported = fw.cap(CAP_GEN(stat_rate_support)) | 1U << port_rate;
    u8 chosen = port_rate;
    for (const auto& [ib_rate, stat_rate] : stat_rates)
        if (ib_rate <= rate && supported >> stat_rate & 1)
            chosen = stat_rate;
    return chosen;
}

u8 to_ib_rate(u8 wanted) {
    for (const auto& [ib_rate, stat_rate] : stat_rates)
        if (stat_rate == wanted)
            return ib_rate;
    return IB_RATE_PORT_CURRENT;
}

u32 flow_label_of(const pmlx_ah_attr& attr) { return attr.flow_label & IB_GRH_FLOWLABEL_MASK; }

u16 datagram_udp_sport(const Firmware& fw, const pmlx_ah_attr& attr) {
    return flow_label_of(attr) ? planar_flow_label_to_udp_sport(flow_label_of(attr))
                               : fw.cap(CAP_ROCE(r_roce_min_src_udp_port));
}

Result<mlx5_av> to_av(const Firmware& fw, const pmlx_ah_attr& attr) {
    constexpr u32 stat_rate_shift = 4, eth_prio_shift = 1;   // in stat_rate_sl
    constexpr u32 grh_bit = 1U << 30, sgid_index_shift = 20; // in grh_gid_fl
    mlx5_av av{.stat_rate_sl = static_cast<u8>(TRY(to_stat_rate(fw, attr)) << stat_rate_shift)};
    if (attr.has_grh) {
        av.tclass = attr.traffic_class;
        av.hop_limit = attr.hop_limit;
        av.grh_gid_fl = grh_bit | u32{attr.sgid_index} << sgid_index_shift | flow_label_of(attr);
        __builtin_memcpy(av.rgid, &attr.dgid, sizeof(av.rgid));
    }
    if (!attr.is_roce) {
        av.stat_rate_sl |= attr.sl & sl_mask;
        av.fl_mlid = attr.src_path_bits & path_bits_mask;
        av.rlid = attr.dlid;
        return av;
    }
    av.stat_rate_sl |= (attr.sl & eth_prio_mask) << eth_prio_shift;
    __builtin_memcpy(av.rmac, attr.dmac, sizeof(av.rmac));
    if (attr.is_roce_v2) {
        av.rlid = datagram_udp_sport(fw, attr); // The two share their place.
        av.tclass |= INET_ECN_ECT_0;
    }
    return av;
}

} // namespace

// libmlx5 makes its own vector. On RoCE it needs the MAC address, which only the kernel can find.
Result<mlx5_av> create_ah(const Firmware& fw, const pmlx_ah_attr& attr, const pmlx_udata* udata) {
    const mlx5_av av = TRY(to_av(fw, attr));
    if (udata && attr.is_roce) {
        constexpr size_t length = offsetof(mlx5_ib_create_ah_resp, reserved);
        mlx5_ib_create_ah_resp resp{.response_length = length};
        __builtin_memcpy(resp.dmac, attr.dmac, sizeof(resp.dmac));
        TRY(write_resp(*udata, resp, length));
    }
    return av;
}

Result<> set_ads(const Firmware& fw, const pmlx_ah_attr& attr, u32 local_qpn, u32 remote_qpn,
                 Writer<LAYOUT(ads)> ads) {
    constexpr u32 dscp_shift = 2;
    if (attr.is_roce) {
        ads.copy(IFC(ads, rmac_47_32), attr.dmac, sizeof(attr.dmac));
        ads.set(IFC(ads, eth_prio), attr.sl & eth_prio_mask);
    } else {
        ads.set(IFC(ads, rlid), attr.dlid);
        ads.set(IFC(ads, mlid), attr.src_path_bits & path_bits_mask);
        ads.set(IFC(ads, sl), attr.sl & sl_mask);
        ads.set(IFC(ads, grh), attr.has_grh);
    }
    if (attr.is_roce_v2) {
        const u32 flow_label = flow_label_of(attr) ?: planar_calc_flow_label(local_qpn, remote_qpn);
        // A DC initiator has no one peer, and takes the port from each address vector.
        ads.set(IFC(ads, udp_sport), remote_qpn ? planar_flow_label_to_udp_sport(flow_label) : 0);
        ads.set(IFC(ads, dscp), attr.traffic_class >> dscp_shift);
    }
    ads.set(IFC(ads, stat_rate), TRY(to_stat_rate(fw, attr)));
    if (!attr.has_grh)
        return {};
    ads.set(IFC(ads, src_addr_index), attr.sgid_index);
    ads.set(IFC(ads, hop_limit), attr.hop_limit);
    ads.set(IFC(ads, tclass), attr.traffic_class);
    ads.set(IFC(ads, flow_label), flow_label_of(attr));
    ads.copy(IFC(ads, rgid_rip), &attr.dgid, sizeof(attr.dgid));
    return {};
}

pmlx_ah_attr get_ads(const Firmware& fw, Reader<LAYOUT(ads)> ads) {
    pmlx_ah_attr attr{.dlid = ads.get(IFC(ads, rlid)),
                      .sl = ads.get(IFC(ads, sl)),
                      .src_path_bits = ads.get(IFC(ads, mlid)),
                      .static_rate = to_ib_rate(ads.get(IFC(ads, stat_rate))),
                      .has_grh = ads.get(IFC(ads, grh)) != 0,
                      .sgid_index = ads.get(IFC(ads, src_addr_index)),
                      .hop_limit = ads.get(IFC(ads, hop_limit)),
                      .traffic_class = ads.get(IFC(ads, tclass)),
                      .flow_label = ads.get(IFC(ads, flow_label))};
    __builtin_memcpy(&attr.dgid, ads.addr_of(IFC(ads, rgid_rip)), sizeof(attr.dgid));
    if (fw.is_ethernet()) {
        attr.is_roce = attr.has_grh = true;
        attr.sl = ads.get(IFC(ads, eth_prio));
        __builtin_memcpy(attr.dmac, ads.addr_of(IFC(ads, rmac_47_32)), sizeof(attr.dmac));
    }
    return attr;
}

} // namespace planar::mlx5
