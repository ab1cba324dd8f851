// SPDX-License-Identifier: GPL-2.0
#include "q_counter.hpp"

namespace planar::mlx5 {
namespace {

enum class Group : u8 { basic, out_of_sequence, retransmission, errors };

struct Counter {
    const char* name;
    size_t word;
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
};

// Returns how many there are.
template <typename Visit> size_t each_kept(const Firmware& firmware, Visit visit) {
    const bool kept[] = {true, firmware.capability(CAPABILITY(out_of_seq_cnt)) != 0,
                         firmware.capability(CAPABILITY(retransmission_q_counters)) != 0,
                         firmware.capability(CAPABILITY(enhanced_error_q_counters)) != 0};
    size_t index = 0;
    for (const Counter& counter : counters)
        if (firmware.capability(CAPABILITY(max_qp_cnt)) && kept[static_cast<u8>(counter.group)])
            visit(index++, counter);
    return index;
}

} // namespace

Result<QCounter> QCounter::create(const Firmware& firmware) {
    QCounter counter;
    if (firmware.capability(CAPABILITY(max_qp_cnt))) {
        COMMAND(alloc_q_counter, ALLOC_Q_COUNTER) command;
        TRY(counter.object_.create(firmware, command, IFC(alloc_q_counter_out, counter_set_id)));
    }
    return counter;
}

Result<Array<const char*>> QCounter::names(const Firmware& firmware) {
    auto names =
        TRY(Array<const char*>::create(each_kept(firmware, [](size_t, const Counter&) {})));
    each_kept(firmware, [&](size_t index, const Counter& counter) { names[index] = counter.name; });
    return names;
}

Result<> QCounter::read(const Firmware& firmware, std::span<u64> values) const {
    COMMAND(query_q_counter, QUERY_Q_COUNTER) command;
    command.in().set(IFC(query_q_counter_in, counter_set_id), number());
    const auto* words = reinterpret_cast<const Be32*>(
        TRY(command.run(firmware)).raw(IFC(query_q_counter_out, status)));
    each_kept(firmware,
              [&](size_t index, const Counter& counter) { values[index] = words[counter.word]; });
    return {};
}

} // namespace planar::mlx5
