// SPDX-License-Identifier: GPL-2.0
#include "identity.hpp"

#include "odp/paging.hpp"
#include "qp/rss.hpp"
#include "queue/cq.hpp"
#include "queue/srq.hpp"
#include "queue/wq_sizes.hpp"

namespace planar::mlx5 {
namespace {

// mlx5_ifc.h lacks this register. It is nothing but the text.
struct LAYOUT(node_desc) {
    u8 text[PLANAR_DESCRIPTION_SIZE][8];
};

Result<u32> query_vendor_id(const Firmware& fw) {
    COMMAND(query_adapter, QUERY_ADAPTER) command;
    return TRY(command.run(fw)).get(IFC(query_adapter_out, query_adapter_struct.ieee_vendor_id));
}

u32 device_cap_flags_of(const Firmware& fw) {
    const std::pair<bool, u32> features[] = {
        {fw.cap(CAP_GEN(pkv)), PLANAR_DEVICE_BAD_PKEY_CNTR},
        {fw.cap(CAP_GEN(qkv)), PLANAR_DEVICE_BAD_QKEY_CNTR},
        {fw.cap(CAP_GEN(apm)), PLANAR_DEVICE_AUTO_PATH_MIG},
        {fw.cap(CAP_GEN(xrc)), PLANAR_DEVICE_XRC},
        {fw.cap(CAP_GEN(imaicl)), PLANAR_DEVICE_MEM_WINDOW | PLANAR_DEVICE_MEM_WINDOW_TYPE_2B},
        {!fw.cap(CAP_GEN(umr_modify_entity_size_disabled)), PLANAR_DEVICE_MEM_MGT_EXTENSIONS},
        {fw.is_ethernet() && fw.cap(CAP_ETH(csum_cap)), PLANAR_DEVICE_RAW_IP_CSUM},
        {fw.is_ethernet() && fw.cap(CAP_GEN(nic_flow_table)), PLANAR_DEVICE_MANAGED_FLOW_STEERING}};
    u32 all = PLANAR_DEVICE_CHANGE_PHY_PORT | PLANAR_DEVICE_RC_RNR_NAK_GEN;
    for (const auto& [present, bits] : features)
        all |= present ? bits : 0;
    return all;
}

// ib_core's atomics are both standard operations, on 8 bytes in the host's byte order.
bool has_atomics(const Firmware& fw) {
    constexpr u16 both_operations = MLX5_ATOMIC_OPS_CMP_SWAP | MLX5_ATOMIC_OPS_FETCH_ADD;
    return fw.cap(CAP_GEN(atomic)) &&
           (fw.cap(CAP_ATOMIC(atomic_operations)) & both_operations) == both_operations &&
           fw.cap(CAP_ATOMIC(atomic_size_qp)) & MLX5_ATOMIC_CAPS_ATOMIC_SIZE_QP_8_BYTES &&
           fw.cap(CAP_ATOMIC(atomic_req_8B_endianness_mode));
}

void add_ethernet_offloads(const Firmware& fw, mlx5_ib_query_device_resp& resp) {
    constexpr u32 raw_packet_only = qp_types(IB_QPT_RAW_PACKET);
    resp.rx_hash_fields_mask = RssQp::hash_fields;
    resp.rx_hash_function = MLX5_RX_HASH_FUNC_TOEPLITZ;
    if (fw.cap(CAP_ETH(max_lso_cap))) {
        resp.max_tso = fw.limit(CAP_ETH(max_lso_cap));
        resp.tso_qpts = raw_packet_only;
    }
    if (!fw.has_packet_pacing())
        return;
    resp.qp_rate_limit_min = fw.cap(CAP_QOS(packet_pacing_min_rate));
    resp.qp_rate_limit_max = fw.cap(CAP_QOS(packet_pacing_max_rate));
    resp.pacing_qpts = raw_packet_only;
    if (fw.cap(CAP_QOS(packet_pacing_burst_bound)) && fw.cap(CAP_QOS(packet_pacing_typical_size)))
        resp.pacing_flags = MLX5_IB_PP_SUPPORT_BURST;
}

} // namespace

Result<> query_identity(const Firmware& fw, const PortCaps& first_port, Identity& identity) {
    const pmlx_mdev_info& info = fw.info();
    const pmlx_qp_cap cap = WqSizes::max_cap(fw);
    identity = {.node_guid = first_port.node_guid,
                .system_image_guid = first_port.system_image_guid,
                .firmware_major = info.fw_rev_maj,
                .firmware_minor = info.fw_rev_min,
                .firmware_patch = info.fw_rev_sub,
                .vendor_id = TRY(query_vendor_id(fw)),
                .vendor_part_id = info.pci_device,
                .hardware_version = info.pci_revision,
                .ports = fw.cap(CAP_GEN(num_ports)),
                .completion_vectors = info.num_comp_vectors,
                .max_qp = fw.limit(CAP_GEN(log_max_qp)),
                .max_qp_wr = cap.max_send_wr,
                .max_send_sge = cap.max_send_sge,
                .max_recv_sge = cap.max_recv_sge,
                .max_cq = fw.limit(CAP_GEN(log_max_cq)),
                .max_cqe = fw.limit(CAP_GEN(log_max_cq_sz)) - 1,
                .max_mr = fw.limit(CAP_GEN(log_max_mkey)),
                .max_pd = fw.limit(CAP_GEN(log_max_pd)),
                .ack_delay = fw.cap(CAP_GEN(local_ca_ack_delay)),
                .features = device_cap_flags_of(fw),
                .page_sizes = ~u64{0} << at_least<u32>(fw.cap(CAP_GEN(log_pg_sz)) % 64,
                                                       MLX5_ADAPTER_PAGE_SHIFT),
                .max_read_sge = cap.max_send_sge,
                .max_reads_in = fw.limit(CAP_GEN(log_max_ra_res_qp)),
                .max_reads_out = fw.limit(CAP_GEN(log_max_ra_req_qp)),
                .max_srq = fw.limit(CAP_GEN(log_max_srq)),
                .max_srq_wr = fw.limit(CAP_GEN(log_max_srq_sz)) - 1,
                .max_srq_sge = Srq::max_srq_sge(fw),
                .max_mw = fw.cap(CAP_GEN(imaicl)) ? fw.limit(CAP_GEN(log_max_mkey)) : 0,
                .max_fast_reg_pages = Mkey::max_fast_reg_pages(fw),
                .max_groups = fw.limit(CAP_GEN(log_max_mcg)),
                .max_group_qps = fw.cap(CAP_GEN(max_qp_mcg)),
                .has_atomics = has_atomics(fw),
                .can_block_own_multicast = fw.cap(CAP_GEN(block_lb_mc)) != 0,
                .clock_khz = fw.cap(CAP_GEN(device_frequency_khz)),
                .max_sgl_rd = fw.cap(CAP_GEN(max_sgl_for_optimized_performance)),
                .has_end_padding = fw.cap(CAP_GEN(end_pad)) != 0,
                .lag_hashes_all_members = true,
                .has_sg_gaps = Mkey::has_sg_gaps(fw),
                .can_strip_vlans = NicRq::can_strip_vlans(fw),
                .max_dm_size = Dm::max_size(fw),
                .odp = Paging::caps(fw)};
    if (fw.is_ethernet()) {
        identity.max_wq_type_rq = fw.limit(CAP_GEN(log_max_rq));
        identity.max_rwq_indirection_tables = fw.limit(CAP_GEN(log_max_rqt));
        identity.max_rwq_indirection_table_size = fw.limit(CAP_GEN(log_max_rqt_size));
    }
    if (fw.cap(CAP_GEN(cq_moderation))) {
        identity.max_cq_count = IFC(cqc, cq_max_count).max;
        identity.max_cq_period = IFC(cqc, cq_period).max;
    }
    Register<LAYOUT(node_desc)> node_desc{MLX5_REG_NODE_DESC};
    __builtin_memcpy(identity.description, TRY(node_desc.read(fw)).addr_of(IFC(node_desc, text)),
                     sizeof(identity.description));
    return {};
}

// A field that is left at zero tells of a feature that we lack.
Result<> answer_query_device(const Firmware& fw, const pmlx_udata& udata) {
    using Resp = mlx5_ib_query_device_resp;
    TRY(check_udata_cleared(udata, 0));
    if (udata.outlen == 0)
        return {};
    Resp resp{.response_length = static_cast<u32>(at_most(udata.outlen, sizeof(Resp))),
              .flags = MLX5_IB_QUERY_DEV_RESP_FLAGS_SCAT2CQE_DCT};
    if (fw.is_ethernet())
        add_ethernet_offloads(fw, resp);
    if (fw.cap(CAP_GEN(cqe_compression))) {
        resp.max_num = fw.cap(CAP_GEN(cqe_compression_max_num));
        resp.supported_format = Cq::mini_cqe_formats(fw);
    }
    if (fw.cap(CAP_GEN(cqe_compression_128)))
        resp.flags |= MLX5_IB_QUERY_DEV_RESP_FLAGS_CQE_128B_COMP;
    if (fw.cap(CAP_GEN(cqe_128_always)))
        resp.flags |= MLX5_IB_QUERY_DEV_RESP_FLAGS_CQE_128B_PAD;
    return write_resp(udata, resp, offsetof(Resp, response_length) + sizeof(resp.response_length));
}

Result<> set_node_desc(const Firmware& fw, std::span<const char, PLANAR_DESCRIPTION_SIZE> text) {
    Register<LAYOUT(node_desc)> node_desc{MLX5_REG_NODE_DESC};
    node_desc.in().copy(IFC(node_desc, text), text.data(), text.size());
    return node_desc.write(fw);
}

} // namespace planar::mlx5
