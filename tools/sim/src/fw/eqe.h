/* SPDX-License-Identifier: GPL-2.0 */
// Event queue entries, as the kernel's struct mlx5_eqe in device.h has them.
#pragma once

#include "base/ifc.h"

#include <array>

namespace sim {

namespace eqe {
inline constexpr std::size_t size = 64;
inline constexpr Field type{8, 8}, sub_type{24, 8}, cmd_vector{256, 32}, cq_err_cqn{264, 24},
    cq_err_syndrome{344, 8}, port{320, 4}, vport_num{272, 16}, queue_type{416, 8},
    qp_srq_n{456, 24}, comp_cqn{456, 24}, owner{511, 1};
// A page fault of the memory scheme. It counts in pages of 4 KiB.
inline constexpr Field fault_is_last{256, 1}, post_demand_fault_pages{272, 16},
    pre_demand_fault_pages{288, 16}, fault_token{304, 48}, demand_fault_pages{352, 20},
    fault_mkey{384, 32}, fault_va{416, 64};
inline constexpr u8 memory_fault = 2; // its sub_type

// The values of `type`, under the short names that drivers and traces use.
inline constexpr u8 comp = MLX5_EVENT_TYPE_CODING_COMPLETION_EVENTS,
                    comm_est = MLX5_EVENT_TYPE_CODING_COMMUNICATION_ESTABLISHED,
                    cq_error = MLX5_EVENT_TYPE_CODING_CQ_ERROR,
                    wq_catas_error = MLX5_EVENT_TYPE_CODING_LOCAL_WQ_CATASTROPHIC_ERROR,
                    port_change = MLX5_EVENT_TYPE_CODING_PORT_STATE_CHANGE, nic_vport_change = 0x0d,
                    cmd = MLX5_EVENT_TYPE_CODING_COMMAND_INTERFACE_COMPLETION,
                    wq_inval_req_error = MLX5_EVENT_TYPE_CODING_INVALID_REQUEST_LOCAL_WQ_ERROR,
                    wq_access_error = MLX5_EVENT_TYPE_CODING_LOCAL_ACCESS_VIOLATION_WQ_ERROR,
                    srq_last_wqe = MLX5_EVENT_TYPE_CODING_LAST_WQE_REACHED,
                    srq_rq_limit = MLX5_EVENT_TYPE_CODING_SRQ_LIMIT,
                    path_mig = MLX5_EVENT_TYPE_CODING_PATH_MIGRATED_SUCCEEDED,
                    path_mig_failed = MLX5_EVENT_TYPE_CODING_PATH_MIGRATION_FAILED,
                    sq_drained = MLX5_EVENT_TYPE_CODING_SEND_QUEUE_DRAINED,
                    dct_drained = MLX5_EVENT_TYPE_CODING_DCT_ALL_CONNECTIONS_CLOSED,
                    page_fault = MLX5_EVENT_TYPE_CODING_PAGE_FAULT_EVENT;
// Queues of different types can have the same number. An SRQ's event leaves this field at 0.
enum class QueueType : u8 { qp, rq, sq };
} // namespace eqe

using Eqe = std::array<u8, eqe::size>;

} // namespace sim
