// SPDX-License-Identifier: GPL-2.0
#include "q_counter.hpp"

namespace planar::mlx5 {
namespace {

enum class Group : u8 { basic, out_of_sequence, retransmission, errors, roce_accl };

struct Counter {
    const char* name;
    size_t dword;
    Group group;
};

#define COUNTER(group, name) {#name, offsetof(LAYOUT(query_q_counter_out), name) / 32, Group::group}

constexpr Counter counters[] = {
    COUNTER(basic, rx_write_requests),
    COUNTER(basic, rx_read_requests),
    COUNTER(basic, rx_atomic_requests),
    COUNTER(basic, rx_dct_connect),
    COUNTER(basic, out_of_buffer),
    COUNTER(out_of_sequence, out_of_sequence),
    COUNTER(retransmission, duplicate_request),
    COUNTER(retransmission, rnr_nak_retry_err),
    COUNTER(retransmission, packet_seq_err),
    COUNTER(retransmission, implied_nak_seq_err),
    COUNTER(retransmission, local_ack_timeout_err),
    COUNTER(errors, resp_local_length_error),
    COUNTER(errors, resp_cqe_error),
    COUNTER(errors, req_cqe_error),
    COUNTER(errors, req_remote_invalid_request),
    COUNTER(errors, req_remote_access_errors),
    COUNTER(errors, resp_remote_access_errors),
    COUNTER(errors, resp_cqe_flush_error),
    COUNTER(errors, req_cqe_flush_error),
    COUNTER(errors, req_transport_retries_exceeded),
    COUNTER(errors, req_rnr_retries_exceeded),
    COUNTER(roce_accl, roce_adp_retrans),
    COUNTER(roce_accl, roce_adp_retrans_to),
    COUNTER(roce_accl, roce_slow_restart),
    COUNTER(roce_accl, roce_slow_restart_cnps),
    COUNTER(roce_accl, roce_slow_restart_trans),
};

// Returns how many it has visited.
template <typename Visit> size_t for_each_supported(const Firmware& fw, Visit visit) {
    const bool is_supported[] = {
        true, fw.cap(CAP_GEN(out_of_seq_cnt)) != 0, fw.cap(CAP_GEN(retransmission_q_counters)) != 0,
        fw.cap(CAP_GEN(enhanced_error_q_counters)) != 0, fw.cap(CAP_GEN(roce_accl)) != 0};
    size_t index = 0;
    for (const Counter& counter : counters)
        if (fw.cap(CAP_GEN(max_qp_cnt)) && is_supported[static_cast<u8>(counter.group)])
            visit(index++, counter);
    return index;
}

} // namespace

Result<QCounter> QCounter::create(const Firmware& fw, bool is_shared) {
    QCounter counter;
    if (fw.cap(CAP_GEN(max_qp_cnt))) {
        COMMAND(alloc_q_counter, ALLOC_Q_COUNTER) command;
        command.in().set(IFC(alloc_q_counter_in, uid), is_shared ? MLX5_SHARED_RESOURCE_UID : 0);
        TRY(counter.id_.create(fw, command, IFC(alloc_q_counter_out, counter_set_id)));
    }
    return counter;
}

size_t QCounter::count(const Firmware& fw) {
    return for_each_supported(fw, [](size_t, const Counter&) {});
}

void QCounter::list(const Firmware& fw, std::span<const char*> names) {
    for_each_supported(fw,
                       [&](size_t index, const Counter& counter) { names[index] = counter.name; });
}

Result<> QCounter::query(const Firmware& fw, std::span<u64> values) const {
    if (!id_.exists())
        return {};
    COMMAND(query_q_counter, QUERY_Q_COUNTER) command;
    command.in().set(IFC(query_q_counter_in, counter_set_id), id());
    const auto* dwords = reinterpret_cast<const Be32*>(
        TRY(command.run(fw)).addr_of(IFC(query_q_counter_out, status)));
    for_each_supported(
        fw, [&](size_t index, const Counter& counter) { values[index] = dwords[counter.dword]; });
    return {};
}

} // namespace planar::mlx5
