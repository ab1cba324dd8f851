// SPDX-License-Identifier: GPL-2.0
// What mr/, queue/, qp/ and nic/ model.
#include "fw/features.h"

namespace sim {
namespace {

constexpr Override qps[] = {
    {CAP(ud), 1},
    {CAP(uc), 1},
    {CAP(rc), 1},
    {CAP(xrc), 1},
    {CAP(atomic), 1},
    {CAP(block_lb_mc), 1},
    {CAP(set_deth_sqpn), 1},
    {CAP(ece_support), 1},
    {CAP(bf), 1},
    {CAP(wq_signature), 1},
    {CAP(end_pad), 1},
    {CAP(apm), 1},
};

constexpr Override dc[] = {
    {CAP(dct), 1},
    {CAP(lag_dct), 1},
    {CAP(log_max_ra_req_dc), 4},
    {CAP(log_max_ra_res_dc), 4},
    {CAP(max_wqe_sz_sq_dc), 256},
    {CAP(dc_req_scat_data_cqe), 1},
};

// The operations are those that a ConnectX-8 reports. No tool shows DC's, so it has XRC's.
#define ODP(member) {IFC(odp_cap, memory_page_fault_scheme_cap.member), 1}
#define RELIABLE_ODP(caps)                                                                         \
    ODP(caps.send), ODP(caps.write), ODP(caps.read), ODP(caps.atomic), ODP(caps.srq_receive)
constexpr Override odp[] = {
    {IFC(odp_cap, mem_page_fault), 1}, ODP(page_prefetch),    RELIABLE_ODP(rc_odp_caps),
    ODP(rc_odp_caps.receive),          ODP(ud_odp_caps.send), RELIABLE_ODP(xrc_odp_caps),
    RELIABLE_ODP(dc_odp_caps)};

constexpr Override memic[] = {{IFC(device_mem_cap, memic), 1},
                              {IFC(device_mem_cap, log_min_memic_alloc_size), 6},
                              {IFC(device_mem_cap, log_max_memic_addr_alignment), 6},
                              {IFC(device_mem_cap, memic_bar_start_addr), limit::memic_start},
                              {IFC(device_mem_cap, memic_bar_size), limit::memic_size},
                              {IFC(device_mem_cap, max_memic_size), limit::memic_size}};

constexpr Override q_counters[] = {
    {CAP(out_of_seq_cnt), 1},
    {CAP(retransmission_q_counters), 1},
    {CAP(enhanced_error_q_counters), 1},
    {CAP(roce_accl), 1},
    {CAP(rts2rts_qp_counters_set_id), 1},
};

constexpr Override cqs[] = {
    {CAP(cqe_version), 1},
    {CAP(cq_resize), 1},
    {CAP(cq_oi), 1},
    {CAP(cq_moderation), 1},
    {CAP(cq_period_start_from_cqe), 1},
    {CAP(sctr_data_cqe), 1},
    {CAP(cqe_128_always), 1},
    {CAP(cqe_compression), 1},
    {CAP(cqe_compression_128), 1},
    {CAP(cqe_compression_timeout), 2},
    {CAP(cqe_compression_max_num), 64},
};

constexpr Override mkeys[] = {
    {CAP(imaicl), 1}, // memory windows
    {CAP(max_indirection), 4},
    {CAP(fixed_buffer_size), 1},
    {CAP(umr_extended_translation_offset), 1},
    {CAP(umr_fence), MLX5_CAP_UMR_FENCE_SMALL},
    {CAP(relaxed_ordering_write), 1},
    {CAP(relaxed_ordering_read_pci_enabled), 1},
    {CAP(terminate_scatter_list_mkey), 1},
    {CAP(dump_fill_mkey), 1},
    {CAP(null_mkey), 1},
    {CAP(pg), 1},
    {CAP(device_memory), 1},
};

// A ConnectX-6 Dx reports none of these. With them the two models take both of a driver's paths.
constexpr Override later_mkeys[] = {
    {CAP(relaxed_ordering_read), 1},
    {CAP(relaxed_ordering_write_umr), 1},
    {CAP(relaxed_ordering_read_umr), 1},
};

// Likewise, only a ConnectX-8 has the real-time clock beside the free-running one.
constexpr u8 both_clocks = MLX5_TIMESTAMP_FORMAT_CAP_FREE_RUNNING_AND_REAL_TIME;
constexpr Override clocks[] = {{CAP(sq_ts_format), both_clocks}, {CAP(rq_ts_format), both_clocks}};
constexpr Override roce_clocks[] = {{IFC(roce_cap, qp_ts_format), both_clocks}};

// mlx5_core tests write combining on an SQ, and without one it offers no BlueFlame.
constexpr Override infiniband_sqs[] = {
    {CAP(log_max_sq), limit::log_max_objects},
    {CAP(log_max_wq_sz), 15},
};

constexpr Override ethernet_queues[] = {{CAP(modify_rq_counter_set_id), 1}};

// The atomics are compare-and-swap and fetch-and-add, of 8 bytes, in either byte order.
constexpr Override atomics[] = {
    {IFC(atomic_caps, atomic_operations), 3},
    {IFC(atomic_caps, atomic_size_qp), MLX5_ATOMIC_CAPS_ATOMIC_SIZE_QP_8_BYTES},
    {IFC(atomic_caps, atomic_size_dc), MLX5_ATOMIC_CAPS_ATOMIC_SIZE_DC_8_BYTES},
    {IFC(atomic_caps, supported_atomic_req_8B_endianness_mode_1), 1}};

} // namespace

void offer_transport_features(const AdapterSpec& spec, const Offer& offer) {
    offer(cap_general, qps);
    offer(cap_general, q_counters);
    offer(cap_general, cqs);
    offer(cap_general, mkeys);
    offer(cap_general, dc);
    offer(cap_atomic, atomics);
    offer(cap_odp, odp);
    offer(cap_device_memory, memic);
    if (spec.model->device != connectx6dx.device) {
        offer(cap_general, later_mkeys);
        offer(cap_general, clocks);
        if (spec.node.is_ethernet)
            offer(cap_roce, roce_clocks);
    }
    if (spec.node.is_ethernet)
        offer(cap_general, ethernet_queues);
    else
        offer(cap_general, infiniband_sqs);
}

} // namespace sim
