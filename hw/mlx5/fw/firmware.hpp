// SPDX-License-Identifier: GPL-2.0
// One mlx5 function as every other room sees it: its capabilities, its health and its quarantine.
//
// It outlives every object of the function. But for `query_special_mkeys`, its own methods serve
// any context.
#pragma once

#include "health.hpp"
#include "ifc.hpp"
#include "quarantine.hpp"

// These name a capability as mlx5_core's MLX5_CAP_GEN and its siblings do.
#define CAP_GEN(member) IFC(cmd_hca_cap, member)
#define CAP_GEN_2(member) IFC(cmd_hca_cap_2, member)
#define CAP_ATOMIC(member) IFC(atomic_caps, member)
#define CAP_ETH(member) IFC(per_protocol_networking_offload_caps, member)
#define CAP_ROCE(member) IFC(roce_cap, member)
#define CAP_ODP(member) IFC(odp_cap, member)
#define CAP_QOS(member) IFC(qos_cap, member)
#define CAP_DEV_MEM(member) IFC(device_mem_cap, member)
#define CAP_FLOWTABLE(member) IFC(flow_table_nic_cap, member)
#define CAP_PORT_SELECTION(member) IFC(port_selection_cap, member)
#define CAP_PCAM_FEATURE(member) IFC(pcam_reg, feature_cap_mask.enhanced_features.member)
#define CAP_FLOWTABLE_NIC_RX(member)                                                               \
    IFC(flow_table_nic_cap, flow_table_properties_nic_receive.member)

namespace planar::mlx5 {

// Linux 6.12 has no name for this capability.
inline constexpr Field<LAYOUT(cmd_hca_cap), u8[1], 0x3b2> qp_latency_sensitive_disable{
    "cmd_hca_cap.qp_latency_sensitive_disable"};

class Firmware : Pinned {
public:
    struct SpecialMkeys {
        // It ends a receive WQE that has fewer SGEs than it has room for.
        u32 terminate_scatter_list = MLX5_TERMINATE_SCATTER_LIST_LKEY;
        u32 dump_fill = 0; // It drops what is written to it, and reads as zeros.
    };

    explicit Firmware(mlx5_core_dev* mdev)
        : mdev_{mdev}, info_{pmlx_query_mdev(mdev)}, quarantine_{mdev, info_.device} {}

    // The adapter calls it once, before it makes any queue.
    Result<> query_special_mkeys();
    const SpecialMkeys& special_mkeys() const { return special_mkeys_; }

    mlx5_core_dev* mdev() const { return mdev_; }
    const pmlx_mdev_info& info() const { return info_; }
    Health& health() const { return health_; }
    Quarantine& quarantine() const { return quarantine_; }

    template <typename Layout, typename Member, size_t Offset>
    auto cap(Field<Layout, Member, Offset> field) const {
        return Reader<Layout>{caps(static_cast<Layout*>(nullptr))}.get(field);
    }
    // Returns two to the power of a capability, up to what an int holds.
    template <typename Capability> u32 limit(Capability log_max) const {
        return 1U << at_most<u32>(cap(log_max), 30);
    }
    bool is_ethernet() const { return cap(CAP_GEN(port_type)) != MLX5_CAP_PORT_TYPE_IB; }
    bool has_packet_pacing() const {
        return is_ethernet() && cap(CAP_GEN(qos)) && cap(CAP_QOS(packet_pacing));
    }

    // For a command that stops or destroys something. Dead firmware has stopped everything, even
    // if it died while the command waited, so then the command counts as done.
    Result<> ok_if_dead(Result<> result) const {
        return !result && pmlx_in_internal_error(mdev_) ? Result<>{} : result;
    }

private:
    const void* caps(LAYOUT(cmd_hca_cap) *) const { return info_.cmd_hca_cap; }
    const void* caps(LAYOUT(cmd_hca_cap_2) *) const { return info_.cmd_hca_cap_2; }
    const void* caps(LAYOUT(atomic_caps) *) const { return info_.atomic_caps; }
    const void* caps(LAYOUT(per_protocol_networking_offload_caps) *) const {
        return info_.eth_offload_caps;
    }
    const void* caps(LAYOUT(roce_cap) *) const { return info_.roce_caps; }
    const void* caps(LAYOUT(flow_table_nic_cap) *) const { return info_.flow_table_caps; }
    const void* caps(LAYOUT(port_selection_cap) *) const { return info_.port_selection_caps; }
    const void* caps(LAYOUT(odp_cap) *) const { return info_.odp_caps; }
    const void* caps(LAYOUT(qos_cap) *) const { return info_.qos_caps; }
    const void* caps(LAYOUT(device_mem_cap) *) const { return info_.device_mem_caps; }
    const void* caps(LAYOUT(pcam_reg) *) const { return info_.pcam; }

    mlx5_core_dev* mdev_;
    pmlx_mdev_info info_;
    SpecialMkeys special_mkeys_;
    mutable Health health_;
    mutable Quarantine quarantine_;
};

} // namespace planar::mlx5
