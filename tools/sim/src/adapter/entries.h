/* SPDX-License-Identifier: GPL-2.0 */
// Queue entries. mlx5_ifc.h lacks most; the kernel has them as structs in device.h and qp.h.
#pragma once

#include "base/bytes.h"

namespace sim {

namespace wqe {
inline constexpr std::size_t block = 64, segment = 16, address_vector = 48;
inline constexpr Field index{8, 16}, opcode{24, 8}, qpn{32, 24}, segments{58, 6},
    wants_completion{92, 1}, solicited{94, 1}, immediate{96, 32};
// An address vector.
inline constexpr Field qkey{0, 32}, extended_vector{64, 1}, dest_qp{72, 24}, sl{100, 4},
    path_bits{105, 7}, dlid{112, 16}, traffic_class{208, 8}, hop_limit{216, 8}, has_grh{225, 1},
    gid_index{228, 8}, flow_label{236, 20}, dgid{256, 128};
// On Ethernet.
inline constexpr Field priority{100, 3}, udp_port{112, 16}, mac{160, 48};
// The XRC, remote address and atomic segments.
inline constexpr Field shared_queue{8, 24}, remote_address{0, 64}, rkey{64, 32}, operand{0, 64},
    compare{64, 64};
// A data segment.
inline constexpr Field is_inline{0, 1}, byte_count{1, 31}, lkey{32, 32}, address{64, 64};
// What starts an entry of a shared queue.
inline constexpr Field next_index{16, 16};
inline constexpr u8 nop = 0x00, send_and_invalidate = 0x01, write = 0x08,
                    write_with_immediate = 0x09, send = 0x0a, send_with_immediate = 0x0b,
                    read = 0x10, compare_swap = 0x11, fetch_add = 0x12, umr = 0x25;
inline constexpr u32 end_of_list_key = 0x100;
} // namespace wqe

namespace cqe {
inline constexpr std::size_t size = 64;
inline constexpr Field path_bits{136, 8}, slid{176, 16}, grh{194, 2}, sl{196, 4},
    source_qp{200, 24}, user_index{264, 24}, immediate_or_pkey{288, 32}, byte_count{352, 32},
    timestamp{384, 64}, syndrome{440, 8}, send_opcode{448, 8}, qpn{456, 24}, wqe_counter{480, 16},
    opcode{504, 4}, solicited{510, 1}, owner{511, 1};
// On Ethernet.
inline constexpr Field hash{96, 32}, checksum{160, 16}, roce_version{198, 2}, transport_ok{229, 1},
    network_ok{230, 1}, link_ok{231, 1}, transport_type{233, 3}, network_type{236, 2},
    has_tag{239, 1}, tag{240, 16};
inline constexpr u8 requester = 0, written_with_immediate = 1, received = 2,
                    received_with_immediate = 3, received_and_invalidated = 4, resized = 5,
                    requester_error = 13, responder_error = 14;
inline constexpr u8 local_length_error = 0x01, local_operation_error = 0x02,
                    local_protection_error = 0x04, flushed = 0x05, bind_error = 0x06,
                    bad_response = 0x10, remote_invalid_request = 0x12, remote_access_error = 0x13,
                    remote_operation_error = 0x14, retries_exceeded = 0x15,
                    rnr_retries_exceeded = 0x16;
} // namespace cqe

namespace eqe {
inline constexpr std::size_t size = 64;
inline constexpr Field type{8, 8}, subtype{24, 8}, commands{256, 32}, failed_cqn{264, 24},
    cq_syndrome{344, 8}, port{320, 4}, queue_type{416, 8}, queue{456, 24}, owner{511, 1};
inline constexpr u8 completion = 0x00, established = 0x02, cq_error = 0x04, qp_fatal = 0x05,
                    port_change = 0x09, command_done = 0x0a, invalid_request = 0x10,
                    access_error = 0x11, last_receive = 0x13, shared_queue_limit = 0x14;
// Queues of different types can have the same number. An SRQ's event leaves this field at 0.
enum class QueueType : u8 { qp, rq, sq };
} // namespace eqe

} // namespace sim
