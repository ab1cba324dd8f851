/* SPDX-License-Identifier: GPL-2.0 */
// Tells the lab of broken rules, and writes the trace.
#pragma once

#include "base/output_file.h"
#include "fw/observer.h"
#include "lab/decode.h"

#include <chrono>
#include <set>

namespace sim {

// One line of JSON on standard output.
void tell_lab(const Json& message);

struct Journal {
    const Layouts& layouts;
    std::set<std::string> allowed_rules;
    std::optional<OutputFile> trace{};
    std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();

    void open_trace(const std::string& path);
};

class Recorder final : public Observer {
public:
    Recorder(Journal& journal, std::string host, std::string adapter)
        : journal_{journal}, host_{std::move(host)}, adapter_{std::move(adapter)} {}

    void command(View in, View out) override;
    void send_wqe(u32 qpn, Transport transport, u32 index, View entry) override;
    void eth_wqe(u32 sqn, u32 index, View entry) override;
    void recv_wqe(u32 qpn, u32 index, View segments) override;
    void cqe(u32 cqn, View entry) override;
    void eqe(u32 eqn, View entry) override;
    void violation(const Violation& violation) override;

private:
    void record(const char* kind, const Json& head, const Json& details = Json::object());

    Journal& journal_;
    std::string host_, adapter_;
};

} // namespace sim
