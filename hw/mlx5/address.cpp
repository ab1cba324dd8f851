// SPDX-License-Identifier: GPL-2.0
#include "address.hpp"

namespace planar::mlx5 {
namespace {

// By enum ib_rate: the hardware's code, where 0 is the port's own rate and `none` has no code.
constexpr u8 none = 0xff;
constexpr u8 rate_codes[] = {
    0,    none, 7,    8,    9, 10, 11, 12,   13, 14, 15, // unlimited, unused, 2.5 to 120 Gb/s
    none, 1,    none, none, 2, 3,  4,  none,             // 14, 56, 112, 168, 25, 100, 200, 300
    none, 5,    6,    none, 0,                           // 28, 50, 400, 600, 800
};

// A rate that the adapter cannot limit to gives way to the nearest before it that it can.
Result<u8> rate_code(const Firmware& firmware, const pmlx_destination& to) {
    u8 rate = to.rate;
    if (rate >= sizeof(rate_codes) && to.rate_mbps != 0) // a later kernel's, faster than any code
        return 0;
    if (rate == 1 || rate >= sizeof(rate_codes))
        return Error::invalid;
    const u32 supported = firmware.capability(CAPABILITY(stat_rate_support)) | 1;
    while (rate_codes[rate] == none || !(supported >> rate_codes[rate] & 1))
        --rate;
    return rate_codes[rate];
}

constexpr u32 label_bits = 0xfffff;

// These two are RoCE v2's convention, so that both ends of a flow take the same way.
u32 label_between(u32 one_qp, u32 other_qp) {
    u64 mixed = u64{one_qp} * other_qp;
    mixed ^= mixed >> 20;
    return (mixed ^ mixed >> 40) & label_bits;
}

u16 udp_port_for(u32 label) { return 0xc000 | ((label & 0x3fff) ^ label >> 14); }

void put_on_ethernet(const Firmware& firmware, const pmlx_destination& to, AddressVector& vector) {
    constexpr u8 can_take_congestion_marks = 2;
    const u32 label = to.flow_label & label_bits;
    vector.rate_and_sl = (vector.rate_and_sl & 0xf0) | (to.sl & 7) << 1;
    vector.path_bits = 0;
    vector.lid = !to.is_roce_v2 ? 0
                 : label        ? udp_port_for(label)
                                : firmware.capability(IFC(roce_cap, r_roce_min_src_udp_port));
    vector.traffic_class |= to.is_roce_v2 ? can_take_congestion_marks : 0;
    __builtin_memcpy(vector.mac, to.mac, sizeof(to.mac));
}

} // namespace

Result<pmlx_address> encode_address(const Firmware& firmware, const pmlx_destination& to) {
    AddressVector vector{.rate_and_sl =
                             static_cast<u8>(TRY(rate_code(firmware, to)) << 4 | (to.sl & 0xf)),
                         .path_bits = static_cast<u8>(to.path_bits & 0x7f),
                         .lid = to.lid};
    if (to.has_grh) {
        vector.traffic_class = to.traffic_class;
        vector.hop_limit = to.hop_limit;
        vector.grh_gid_and_flow =
            AddressVector::has_grh | u32{to.gid_index} << 20 | (to.flow_label & label_bits);
        vector.gid = to.gid;
    }
    if (to.is_roce)
        put_on_ethernet(firmware, to, vector);
    return std::bit_cast<pmlx_address>(vector);
}

Result<> tell_address(const pmlx_user& user, const pmlx_destination& to) {
    constexpr size_t size = offsetof(pmlx_abi_address_reply, reserved);
    if (!to.is_roce)
        return {};
    pmlx_abi_address_reply reply{.response_length = size};
    __builtin_memcpy(reply.dmac, to.mac, sizeof(to.mac));
    return write_reply(user, reply, size);
}

Result<> encode_path(const Firmware& firmware, const pmlx_destination& to, u32 own_qp,
                     u32 remote_qp, Writer<LAYOUT(ads)> path) {
    if (to.is_roce) {
        path.copy(IFC(ads, rmac_47_32), to.mac, sizeof(to.mac));
        path.set(IFC(ads, eth_prio), to.sl & 7);
    } else {
        path.set(IFC(ads, rlid), to.lid);
        path.set(IFC(ads, mlid), to.path_bits & 0x7f);
        path.set(IFC(ads, sl), to.sl & 0xf);
        path.set(IFC(ads, grh), to.has_grh);
    }
    if (to.is_roce_v2) {
        path.set(IFC(ads, udp_sport),
                 udp_port_for((to.flow_label & label_bits) ?: label_between(own_qp, remote_qp)));
        path.set(IFC(ads, dscp), to.traffic_class >> 2);
    }
    path.set(IFC(ads, stat_rate), TRY(rate_code(firmware, to)));
    if (!to.has_grh)
        return {};
    path.set(IFC(ads, src_addr_index), to.gid_index);
    path.set(IFC(ads, hop_limit), to.hop_limit);
    path.set(IFC(ads, tclass), to.traffic_class);
    path.set(IFC(ads, flow_label), to.flow_label & label_bits);
    path.copy(IFC(ads, rgid_rip), &to.gid, sizeof(to.gid));
    return {};
}

pmlx_destination decode_path(const Firmware& firmware, Reader<LAYOUT(ads)> path) {
    u8 rate = 0;
    while (rate < sizeof(rate_codes) && rate_codes[rate] != path.get(IFC(ads, stat_rate)))
        ++rate;
    pmlx_destination to{.lid = path.get(IFC(ads, rlid)),
                        .sl = path.get(IFC(ads, sl)),
                        .path_bits = path.get(IFC(ads, mlid)),
                        .rate = static_cast<u8>(rate % sizeof(rate_codes)),
                        .has_grh = path.get(IFC(ads, grh)) != 0,
                        .gid_index = path.get(IFC(ads, src_addr_index)),
                        .hop_limit = path.get(IFC(ads, hop_limit)),
                        .traffic_class = path.get(IFC(ads, tclass)),
                        .flow_label = path.get(IFC(ads, flow_label))};
    __builtin_memcpy(&to.gid, path.raw(IFC(ads, rgid_rip)), sizeof(to.gid));
    if (firmware.is_ethernet()) {
        to.is_roce = to.has_grh = true;
        to.sl = path.get(IFC(ads, eth_prio));
        __builtin_memcpy(to.mac, path.raw(IFC(ads, rmac_47_32)), sizeof(to.mac));
    }
    return to;
}

} // namespace planar::mlx5
