// SPDX-License-Identifier: GPL-2.0
#include "matcher.hpp"

namespace planar::mlx5 {

Result<Array<u8>> FlowMatcher::read_param(const void* bytes, size_t size) {
    auto param = TRY(Array<u8>::create(bytes_of<LAYOUT(fte_match_param)>));
    for (size_t at = 0; const u8 byte : std::span{static_cast<const u8*>(bytes), size}) {
        if (at < param.size())
            param[at++] = byte;
        else if (byte)
            return REFUSE(Error::unsupported, "a match has fields past %zu bytes", param.size());
    }
    return param;
}

Result<Box<FlowMatcher>> FlowMatcher::create(const pmlx_matcher_attr& attr) {
    if (attr.flow_type != MLX5_IB_FLOW_TYPE_NORMAL ||
        attr.ft_type > MLX5_IB_UAPI_FLOW_TABLE_TYPE_NIC_TX)
        return REFUSE(Error::unsupported, "there are no matchers of type %u for tables of type %u",
                      attr.flow_type, attr.ft_type);
    auto matcher = TRY(make_box<FlowMatcher>());
    matcher->mask_ = TRY(read_param(attr.mask, attr.mask_size));
    matcher->priority_ = attr.priority;
    matcher->criteria_enable_ = attr.criteria_enable;
    matcher->is_egress_ = attr.ft_type == MLX5_IB_UAPI_FLOW_TABLE_TYPE_NIC_TX ||
                          attr.flags & IB_FLOW_ATTR_FLAGS_EGRESS;
    return matcher;
}

bool FlowMatcher::is_multicast_only(const Array<u8>& value) const {
    constexpr size_t dmac = IFC(fte_match_param, outer_headers.dmac_47_16).offset / 8;
    constexpr size_t ipv4 =
        IFC(fte_match_param, outer_headers.dst_ipv4_dst_ipv6.ipv4_layout.ipv4).offset / 8;
    const bool is_group_mac = mask_[dmac] & value[dmac] & 1;
    const bool is_group_ip = mask_[ipv4] >> 4 >= 0xe && value[ipv4] >> 4 == 0xe;
    return criteria_enable_ & MLX5_MATCH_OUTER_HEADERS && (is_group_mac || is_group_ip);
}

} // namespace planar::mlx5
