/* SPDX-License-Identifier: GPL-2.0 */
// The half of a QP that runs its send queue: one request at a time, a burst of packets at a time.
#pragma once

#include "adapter/send_request.h"
#include "base/timers.h"

namespace sim {

class QueuePair;

class Requester {
public:
    explicit Requester(QueuePair& qp) : qp_{qp} {}

    // Starts on what was posted, unless a request is under way.
    void run();
    void receive(const Packet& response);
    void flush();
    void forget();

private:
    struct Work {
        u16 index;
        u8 opcode;
        std::optional<SendRequest> request{};
        ScatterList data{};
        u32 first_psn = 0;
        u32 packets = 0;
        u32 sent = 0;
        u32 acknowledged = 0;
        unsigned timeouts = 0;
        unsigned refusals = 0;
        std::optional<Timers::Duration> pause{}; // that the responder asked for
    };
    using Step = void (Requester::*)();

    template <typename Action> void attempt(Action action);
    void start(View entry);
    Packet common_headers() const;
    void fill(Packet& packet, u32 number) const;
    std::vector<Payload> full_payloads(u32 first, u32 end) const;
    void send_burst();
    void after_burst();
    void retry();
    void take_data(const Packet& response);
    void take_refusal(u8 answer);
    void complete();
    void fail(u8 syndrome);
    std::function<void()> later(Step step);

    QueuePair& qp_;
    std::optional<Work> work_;
};

} // namespace sim
