// SPDX-License-Identifier: GPL-2.0
#include "lab/recorder.h"

#include <iostream>

namespace sim {

void tell_lab(const Json& message) { std::cout << json_line(message) << std::flush; }

void Journal::open_trace(const std::string& path) {
    trace.emplace(path).append(bytes_of(json_line({{"kind", "header"}, {"format", 1}})));
}

void Recorder::record(const char* kind, const Json& head, const Json& details) {
    if (!journal_.trace)
        return;
    const auto elapsed = std::chrono::steady_clock::now() - journal_.start;
    Json line{
        {"kind", kind}, {"time_us", elapsed / std::chrono::microseconds{1}}, {"adapter", adapter_}};
    if (!host_.empty())
        line["host"] = host_;
    line.update(head);
    line.update(details);
    journal_.trace->append(bytes_of(json_line(line)));
}

void Recorder::command(View in, View out) {
    if (journal_.trace)
        record("command", decode_command(journal_.layouts, in, out));
}

void Recorder::send_wqe(u32 qpn, Transport transport, u32 index, View entry) {
    if (journal_.trace)
        record("work_request", {{"qpn", qpn}, {"queue", "send"}, {"index", index}},
               decode_send_wqe(transport, entry));
}

void Recorder::eth_wqe(u32 sqn, u32 index, View entry) {
    if (journal_.trace)
        record("work_request", {{"qpn", sqn}, {"queue", "send"}, {"index", index}},
               decode_eth_wqe(entry));
}

void Recorder::recv_wqe(u32 qpn, u32 index, View segments) {
    if (journal_.trace)
        record("work_request", {{"qpn", qpn}, {"queue", "receive"}, {"index", index}},
               {{"data", decode_data_segments(segments)}});
}

void Recorder::cqe(u32 cqn, View entry) {
    if (journal_.trace)
        record("completion", {{"cqn", cqn}}, decode_cqe(entry));
}

void Recorder::eqe(u32 eqn, View entry) {
    if (journal_.trace)
        record("event", {{"eqn", eqn}}, decode_eqe(entry));
}

void Recorder::violation(const Violation& violation) {
    Json report{{"rule", violation.rule.name},
                {"modelled", violation.rule.modelled},
                {"allowed", journal_.allowed_rules.contains(std::string{violation.rule.name})},
                {"text", violation.what()}};
    record("violation", report);
    report["host"] = host_;
    report["adapter"] = adapter_;
    tell_lab({{"violation", report}});
}

} // namespace sim
