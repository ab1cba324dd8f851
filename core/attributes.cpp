// SPDX-License-Identifier: GPL-2.0
#include "attributes.hpp"

#include "adapter.hpp"

namespace planar {
namespace {

// ib_device_attr holds its limits in ints.
constexpr u32 no_limit = __INT_MAX__;

constexpr u32 total(u32 objects, u32 each) { return at_most(u64{objects} * each, no_limit); }

} // namespace

planar_device_attr device_attr_of(const Device& device) {
    const Identity& id = device.adapter().provider().identity();
    return {
        .fw_ver = u64{id.firmware_major} << 32 | u64{id.firmware_minor} << 16 | id.firmware_patch,
        .sys_image_guid = id.system_image_guid,
        .vendor_id = id.vendor_id,
        .vendor_part_id = id.vendor_part_id,
        .hw_ver = id.hardware_version,
        .device_cap_flags = IB_DEVICE_PORT_ACTIVE_EVENT | IB_DEVICE_SYS_IMAGE_GUID | id.features |
                            (id.has_end_padding ? IB_DEVICE_PCI_WRITE_END_PADDING : 0),
        .kernel_cap_flags = (id.can_block_own_multicast ? IBK_BLOCK_MULTICAST_LOOPBACK : 0) |
                            (id.has_sg_gaps ? IBK_SG_GAPS_REG : 0) |
                            (id.odp.general_caps ? IBK_ON_DEMAND_PAGING : 0),
        .raw_packet_caps =
            (id.features & PLANAR_DEVICE_RAW_IP_CSUM ? IB_RAW_PACKET_CAP_IP_CSUM : 0) |
            (id.can_strip_vlans ? IB_RAW_PACKET_CAP_CVLAN_STRIPPING : 0),
        .max_mr_size = ~u64{0},
        .page_size_cap = id.page_sizes,
        .max_qp = id.max_qp,
        .max_qp_wr = id.max_qp_wr,
        .max_send_sge = id.max_send_sge,
        .max_recv_sge = id.max_recv_sge,
        .max_sge_rd = id.max_read_sge,
        .max_sgl_rd = id.max_sgl_rd,
        .max_cq = id.max_cq,
        .max_cqe = id.max_cqe,
        .max_mr = id.max_mr,
        .max_mw = id.max_mw,
        .max_pd = id.max_pd,
        .max_ah = no_limit,
        .max_qp_rd_atom = id.max_reads_in,
        .max_qp_init_rd_atom = id.max_reads_out,
        .max_res_rd_atom = total(id.max_qp, id.max_reads_in),
        .atomic_cap = id.has_atomics ? IB_ATOMIC_HCA : IB_ATOMIC_NONE,
        .max_srq = id.max_srq,
        .max_srq_wr = id.max_srq_wr,
        .max_srq_sge = id.max_srq_sge,
        .max_fast_reg_page_list_len = id.max_fast_reg_pages,
        .max_mcast_grp = id.max_groups,
        .max_mcast_qp_attach = id.max_group_qps,
        .max_total_mcast_qp_attach = total(id.max_groups, id.max_group_qps),
        .max_cq_moderation_count = id.max_cq_count,
        .max_cq_moderation_period = id.max_cq_period,
        .max_pkeys = device.port(1).facts().pkeys,
        .local_ca_ack_delay = id.ack_delay,
        .hca_core_clock = id.clock_khz,
        .timestamp_mask = id.clock_khz ? ~u64{0} >> 1 : 0,
        .max_wq_type_rq = id.max_wq_type_rq,
        .supported_qpts = id.max_rwq_indirection_tables ? qp_types(IB_QPT_RAW_PACKET) : 0,
        .max_rwq_indirection_tables = id.max_rwq_indirection_tables,
        .max_rwq_indirection_table_size = id.max_rwq_indirection_table_size,
        .max_dm_size = id.max_dm_size,
        .odp = id.odp,
    };
}

planar_port_immutable port_immutable_of(const Device& device, u32 port_num) {
    const PortFacts& facts = device.port(port_num).facts();
    const Gating gating = device.gating(port_num);
    const bool has_mads = gating.qp0 || gating.qp1;
    const auto has = [&](Protocol protocol) {
        return facts.is_ethernet() && facts.protocols & protocol;
    };
    const std::pair<bool, u32> capabilities[] = {
        {has_mads, RDMA_CORE_CAP_IB_MAD},
        {gating.qp0, RDMA_CORE_CAP_IB_SMI},
        {gating.qp1, RDMA_CORE_CAP_IB_CM | RDMA_CORE_CAP_AF_IB},
        {gating.sa, RDMA_CORE_CAP_IB_SA},
        {gating.qp1 && !facts.is_ethernet(), RDMA_CORE_CAP_PROT_IB},
        {has(roce_v1), RDMA_CORE_PORT_IBA_ROCE},
        {has(roce_v2), RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP},
        {has(raw_packet), RDMA_CORE_PORT_RAW_PACKET},
        {has(iwarp), RDMA_CORE_CAP_PROT_IWARP},
        {has(iwarp) && planar_ib_has_iw_cm(device.ib()), RDMA_CORE_CAP_IW_CM},
        {has(usnic), RDMA_CORE_PORT_USNIC},
        {facts.grh_required, RDMA_CORE_CAP_IB_GRH_REQUIRED},
    };
    planar_port_immutable immutable{.pkey_tbl_len = facts.pkeys,
                                    .gid_tbl_len = facts.gids,
                                    .max_mad_size = has_mads ? IB_MGMT_MAD_SIZE : 0,
                                    .link_layer = facts.is_ethernet()
                                                      ? u8{IB_LINK_LAYER_ETHERNET}
                                                      : u8{IB_LINK_LAYER_INFINIBAND},
                                    .ip_gids = has(roce_v1) || has(roce_v2)};
    for (const auto& [is_present, flags] : capabilities)
        immutable.core_cap_flags |= is_present ? flags : 0;
    return immutable;
}

// A bond's speed is the sum over the members that carry traffic, which only the bond knows.
Result<u64> port_speed_of(const Device& device, u32 port_num) {
    Port& port = device.port(port_num);
    const PortStatus status = TRY(port.status(device.path(port_num).plane));
    u64 speed = 0;
    if (status.state != IB_PORT_DOWN)
        TRY(from_errno(port.facts().is_bond
                           ? planar_ib_bond_speed(device.ib(), port_num, &speed)
                           : planar_ib_link_speed(status.speed, status.width, &speed)));
    return speed;
}

} // namespace planar
