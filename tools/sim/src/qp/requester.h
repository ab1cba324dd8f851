/* SPDX-License-Identifier: GPL-2.0 */
// The half of a QP that runs its send queue: one WQE at a time, a burst of packets at a time.
#pragma once

#include "base/timers.h"
#include "mr/sg_list.h"
#include "qp/send_wqe.h"

namespace sim {

class Qp;

class Requester {
public:
    explicit Requester(Qp& qp) : qp_{qp} {}

    // Starts on what was posted, unless a WQE is under way.
    void run();
    void receive(const Packet& response);
    void flush();
    void reset();

private:
    // The WQE that is under way. `packets`, `sent` and `acked` count from `first_psn`.
    struct Request {
        u16 index;
        u8 opcode;
        std::optional<SendWqe> wqe{};
        SgList sg_list{};
        u32 first_psn = 0;
        u32 packets = 0;
        u32 sent = 0;
        u32 acked = 0;
        unsigned retries = 0;
        unsigned rnr_retries = 0;
        std::optional<Timers::Duration> rnr_wait{};
    };
    using Step = void (Requester::*)();

    // Runs `action`, and completes the WQE in error if that throws.
    template <typename Action> void attempt(Action action);
    void start(View bytes);
    Packet common_headers() const;
    void fill(Packet& packet, u32 number) const;
    std::vector<Payload> full_payloads(u32 first, u32 end) const;
    void send_burst();
    void after_burst();
    void on_ack_timeout();
    void on_rd_atomic_response(const Packet& response);
    void on_nak(u8 aeth_syndrome);
    void complete();
    void fail(u8 syndrome);
    std::function<void()> later(Step step);

    Qp& qp_;
    std::optional<Request> request_;
};

} // namespace sim
