/* SPDX-License-Identifier: GPL-2.0 */
// Management datagrams: the common header, and the attributes that several files read.
#pragma once

#include "base/bytes.h"

namespace sim::mad {

inline constexpr std::size_t size = 256;
inline constexpr Field base_version{0, 8}, mgmt_class{8, 8}, class_version{16, 8},
    is_response{24, 1}, method{24, 8}, status{33, 15}, tid{64, 64}, attr_id{128, 16},
    attr_mod{160, 32};

inline constexpr u8 class_subn_lid_routed = 0x01, class_perf_mgmt = 0x04,
                    class_subn_directed_route = 0x81;
inline constexpr u8 get_method = 0x01, set_method = 0x02, trap_method = 0x05,
                    get_response_method = 0x81;

enum class Status : u16 {
    ok = 0x00,
    bad_version = 0x04,
    unsupported_method = 0x08,
    unsupported_attribute = 0x0c,
    invalid_value = 0x1c,
};

inline bool is_smp(View mad) {
    const u64 kind = get(mad, mgmt_class);
    return kind == class_subn_lid_routed || kind == class_subn_directed_route;
}

inline bool is_get_or_set(View mad) {
    return get(mad, method) == get_method || get(mad, method) == set_method;
}

inline void respond(Span mad, Status result) {
    set(mad, method, get_response_method);
    set(mad, status, static_cast<u16>(result));
}

// Turns a request into its reply. `answer` runs only if the header is acceptable.
template <typename Answer> void reply(Span mad, Answer answer) {
    Status result = Status::unsupported_method;
    if (get(mad, base_version) != 1 || get(mad, class_version) != 1)
        result = Status::bad_version;
    else if (is_get_or_set(mad))
        result = answer(get(mad, method) == set_method);
    respond(mad, result);
}

} // namespace sim::mad

namespace sim::smp {

inline constexpr Field direction{32, 1}, hop_pointer{48, 8}, hop_count{56, 8}, m_key{192, 64},
    dr_slid{256, 16}, dr_dlid{272, 16}, data{512, 512};
inline constexpr std::size_t max_hops = 63;
constexpr Field initial_path(std::size_t hop) { return {1024 + 8 * hop, 8}; }
constexpr Field return_path(std::size_t hop) { return {1536 + 8 * hop, 8}; }

enum Attribute : u16 {
    notice = 0x02,
    node_description = 0x10,
    node_info = 0x11,
    switch_info = 0x12,
    guid_info = 0x14,
    port_info = 0x15,
    pkey_table = 0x16,
    sl_to_vl_table = 0x17,
    vl_arbitration_table = 0x18,
    linear_forwarding_table = 0x19,
    multicast_forwarding_table = 0x1b,
    sm_info = 0x20,
    port_info_extended = 0x33,
    mellanox_extended_port_info = 0xff90,
};

} // namespace sim::smp

// As NodeInfo and a Notice give it.
namespace sim::node_type {

inline constexpr u8 ca = 1, ib_switch = 2, router = 3;

} // namespace sim::node_type

namespace sim::port_info {

inline constexpr Field m_key{0, 64}, gid_prefix{64, 64}, lid{128, 16}, sm_lid{144, 16},
    capability_mask{160, 32}, m_key_lease{208, 16}, local_port{224, 8}, width_enabled{232, 8},
    width_supported{240, 8}, width_active{248, 8}, speed_supported{256, 4}, state{260, 4},
    physical_state{264, 4}, link_down_default{268, 4}, m_key_protection{272, 2}, lmc{277, 3},
    speed_active{280, 4}, speed_enabled{284, 4}, neighbor_mtu{288, 4}, sm_sl{292, 4},
    vl_cap{296, 4}, vl_high_limit{304, 8}, vl_arbitration_high_cap{312, 8},
    vl_arbitration_low_cap{320, 8}, init_type_reply{328, 4}, mtu_cap{332, 4},
    vl_stall_and_hoq_life{336, 8}, operational_vls{344, 4}, enforce_inbound{348, 1},
    enforce_outbound{349, 1}, m_key_violations{352, 16}, p_key_violations{368, 16},
    q_key_violations{384, 16}, guid_cap{400, 8}, client_reregister{408, 1},
    multicast_pkey_trap_suppression{409, 2}, subnet_timeout{411, 5}, response_time{419, 5},
    error_thresholds{424, 8}, speed_ext2_active{449, 2}, speed_ext2_supported{451, 2},
    speed_ext2_enabled{453, 3}, capability_mask2{480, 16}, speed_ext_active{496, 4},
    speed_ext_supported{500, 4}, speed_ext_enabled{507, 5};

inline constexpr u32 is_sm = 1U << 1, is_trap_supported = 1U << 3,
                     is_sl_mapping_supported = 1U << 6, is_system_image_guid_supported = 1U << 11,
                     is_cable_info_supported = 1U << 13, is_extended_speeds_supported = 1U << 14,
                     is_capability_mask2_supported = 1U << 15, is_cm_supported = 1U << 16,
                     is_device_management_supported = 1U << 19,
                     is_vendor_class_supported = 1U << 20,
                     is_capability_mask_notice_supported = 1U << 22,
                     is_link_round_trip_latency_supported = 1U << 24,
                     is_client_reregistration_supported = 1U << 25,
                     is_other_local_changes_notice_supported = 1U << 26,
                     is_multicast_pkey_trap_suppression_supported = 1U << 29,
                     is_hierarchy_info_supported = 1U << 31;

} // namespace sim::port_info
