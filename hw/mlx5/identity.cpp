// SPDX-License-Identifier: GPL-2.0
#include "identity.hpp"

#include "mkey.hpp"
#include "queue_shape.hpp"
#include "srq.hpp"

namespace planar::mlx5 {
namespace {

// mlx5_ifc.h lacks this register. It is nothing but the text.
struct LAYOUT(node_description_reg) {
    u8 text[PLANAR_DESCRIPTION_SIZE][8];
};

Result<u32> read_vendor_id(const Firmware& firmware) {
    COMMAND(query_adapter, QUERY_ADAPTER) command;
    return TRY(command.run(firmware))
        .get(IFC(query_adapter_out, query_adapter_struct.ieee_vendor_id));
}

u32 features_of(const Firmware& firmware) {
    const std::pair<bool, u32> features[] = {
        {firmware.capability(CAPABILITY(pkv)), PLANAR_DEVICE_BAD_PKEY_CNTR},
        {firmware.capability(CAPABILITY(qkv)), PLANAR_DEVICE_BAD_QKEY_CNTR},
        {firmware.capability(CAPABILITY(xrc)), PLANAR_DEVICE_XRC},
        {firmware.capability(CAPABILITY(imaicl)),
         PLANAR_DEVICE_MEM_WINDOW | PLANAR_DEVICE_MEM_WINDOW_TYPE_2B},
        {!firmware.capability(CAPABILITY(umr_modify_entity_size_disabled)),
         PLANAR_DEVICE_MEM_MGT_EXTENSIONS},
        {firmware.is_ethernet() && firmware.capability(OFFLOAD(csum_cap)),
         PLANAR_DEVICE_RAW_IP_CSUM},
        {firmware.is_ethernet() && firmware.capability(CAPABILITY(nic_flow_table)),
         PLANAR_DEVICE_MANAGED_FLOW_STEERING}};
    u32 all = PLANAR_DEVICE_CHANGE_PHY_PORT | PLANAR_DEVICE_RC_RNR_NAK_GEN;
    for (const auto& [present, bits] : features)
        all |= present ? bits : 0;
    return all;
}

// Both standard operations, on 8 bytes in the host's byte order.
bool has_atomics(const Firmware& firmware) {
    constexpr u16 both_operations = 3, eight_bytes = 1U << 3;
    return firmware.capability(CAPABILITY(atomic)) &&
           (firmware.capability(IFC(atomic_caps, atomic_operations)) & both_operations) ==
               both_operations &&
           firmware.capability(IFC(atomic_caps, atomic_size_qp)) & eight_bytes &&
           firmware.capability(IFC(atomic_caps, atomic_req_8B_endianness_mode));
}

} // namespace

Result<Identity> read_identity(const Firmware& firmware, const PortOrigin& first_port) {
    const pmlx_function_facts& function = firmware.facts();
    const pmlx_queue_sizes queues = QueueShape::largest(firmware);
    Identity identity{.node_guid = first_port.node_guid,
                      .system_image_guid = first_port.system_image_guid,
                      .firmware_major = function.firmware_major,
                      .firmware_minor = function.firmware_minor,
                      .firmware_patch = function.firmware_patch,
                      .vendor_id = TRY(read_vendor_id(firmware)),
                      .vendor_part_id = function.pci_device,
                      .hardware_version = function.pci_revision,
                      .ports = firmware.capability(CAPABILITY(num_ports)),
                      .completion_vectors = function.completion_vectors,
                      .max_qp = firmware.limit(CAPABILITY(log_max_qp)),
                      .max_qp_wr = queues.sends,
                      .max_send_sge = queues.send_segments,
                      .max_recv_sge = queues.receive_segments,
                      .max_cq = firmware.limit(CAPABILITY(log_max_cq)),
                      .max_cqe = firmware.limit(CAPABILITY(log_max_cq_sz)) - 1,
                      .max_mr = firmware.limit(CAPABILITY(log_max_mkey)),
                      .max_pd = firmware.limit(CAPABILITY(log_max_pd)),
                      .ack_delay = firmware.capability(CAPABILITY(local_ca_ack_delay)),
                      .features = features_of(firmware),
                      .page_sizes = -(page_sizes & -page_sizes), // from the smallest on
                      .max_read_sge = queues.send_segments,
                      .max_reads_in = firmware.limit(CAPABILITY(log_max_ra_res_qp)),
                      .max_reads_out = firmware.limit(CAPABILITY(log_max_ra_req_qp)),
                      .max_srq = firmware.limit(CAPABILITY(log_max_srq)),
                      .max_srq_wr = firmware.limit(CAPABILITY(log_max_srq_sz)) - 1,
                      .max_srq_sge = Srq::max_segments(firmware),
                      .max_mw = firmware.capability(CAPABILITY(imaicl))
                                    ? firmware.limit(CAPABILITY(log_max_mkey))
                                    : 0,
                      .max_fast_reg_pages = addresses_per_list,
                      .max_groups = firmware.limit(CAPABILITY(log_max_mcg)),
                      .max_group_qps = firmware.capability(CAPABILITY(max_qp_mcg)),
                      .has_atomics = has_atomics(firmware),
                      .can_block_own_multicast = firmware.capability(CAPABILITY(block_lb_mc)) != 0,
                      .clock_khz = firmware.capability(CAPABILITY(device_frequency_khz))};
    Register<LAYOUT(node_description_reg)> description{RegisterId::node_description};
    __builtin_memcpy(identity.description,
                     TRY(description.read(firmware)).raw(IFC(node_description_reg, text)),
                     sizeof(identity.description));
    return identity;
}

Result<> write_description(const Firmware& firmware,
                           std::span<const char, PLANAR_DESCRIPTION_SIZE> text) {
    Register<LAYOUT(node_description_reg)> description{RegisterId::node_description};
    description.in().copy(IFC(node_description_reg, text), text.data(), text.size());
    return description.write(firmware);
}

} // namespace planar::mlx5
