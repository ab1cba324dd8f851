/* SPDX-License-Identifier: GPL-2.0 */
// Completion queue entries. mlx5_ifc.h lacks them; the kernel has struct mlx5_cqe64 in device.h.
#pragma once

#include "base/rules.h"

namespace sim {

namespace cqe {
inline constexpr std::size_t size = 64;
inline constexpr Field ml_path{136, 8}, slid{176, 16}, grh{194, 2}, sl{196, 4}, rqpn{200, 24},
    user_index{264, 24}, imm_inval_pkey{288, 32}, byte_cnt{352, 32}, timestamp{384, 64},
    vendor_err_synd{432, 8}, syndrome{440, 8}, wqe_opcode{448, 8}, qpn{456, 24},
    wqe_counter{480, 16}, opcode{504, 4}, format{508, 2}, solicited{510, 1}, owner{511, 1};
// Only Ethernet has these. An RQ's CQE has the flow tag in the place of the QPN.
inline constexpr Field rss_hash_result{96, 32}, check_sum{160, 16}, roce_packet_type{198, 2},
    l4_ok{229, 1}, l3_ok{230, 1}, l2_ok{231, 1}, l4_hdr_type{233, 3}, l3_hdr_type{236, 2},
    has_vlan{239, 1}, vlan_info{240, 16}, flow_tag = qpn;
inline constexpr u8 grh_in_buffer = 2;
inline constexpr u8 l3_hdr_ipv6 = 1, l3_hdr_ipv4 = 2, l4_hdr_tcp = 1, l4_hdr_udp = 2;
// The values of `opcode`.
inline constexpr u8 req = 0, resp_wr_imm = 1, resp_send = 2, resp_send_imm = 3, resp_send_inv = 4,
                    resize_cq = 5, req_err = 13, resp_err = 14;
// The values of `format`. Scattered data lies in the CQE's first half, or in the 64 bytes before.
inline constexpr u8 inline_data_32 = 1, inline_data_64 = 2, compressed = 3;
// The values of `syndrome`.
inline constexpr u8 local_length_err = 0x01, local_qp_op_err = 0x02, local_prot_err = 0x04,
                    wr_flush_err = 0x05, mw_bind_err = 0x06, bad_resp_err = 0x10,
                    local_access_err = 0x11, remote_inval_req_err = 0x12, remote_access_err = 0x13,
                    remote_op_err = 0x14, transport_retry_exc_err = 0x15, rnr_retry_exc_err = 0x16;
} // namespace cqe

using Cqe = std::array<u8, cqe::size>;

// Gives an error CQE its syndrome, and the vendor's if real adapters' logs show one with it.
inline void set_syndrome(Cqe& entry, u8 syndrome) {
    constexpr std::pair<u8, u8> vendor_syndromes[] = {{cqe::local_prot_err, 0x52},
                                                      {cqe::wr_flush_err, 0xf9},
                                                      {cqe::mw_bind_err, 0x78},
                                                      {cqe::remote_inval_req_err, 0x8a},
                                                      {cqe::remote_access_err, 0x88},
                                                      {cqe::remote_op_err, 0x89},
                                                      {cqe::transport_retry_exc_err, 0x81}};
    set(entry, cqe::syndrome, syndrome);
    const bool is_known = get(entry, cqe::opcode) == cqe::req_err || syndrome == cqe::wr_flush_err;
    for (const auto& [each, vendor] : vendor_syndromes)
        if (each == syndrome && is_known)
            set(entry, cqe::vendor_err_synd, vendor);
}

// Thrown when a WQE must complete in error although nobody broke a rule.
struct WqeError {
    u8 syndrome;
};

// The syndrome of the CQE for a WQE that broke a rule.
inline u8 syndrome_for(const Violation& violation) {
    const std::string_view name = violation.rule.name;
    return name == rule::key_access.name || name == rule::dma_range.name ? cqe::local_prot_err
                                                                         : cqe::local_qp_op_err;
}

} // namespace sim
