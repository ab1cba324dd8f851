/* SPDX-License-Identifier: GPL-2.0 */
// The half of a QP that runs its send queue: one WQE at a time, a burst of packets at a time.
// overlap.cpp lets the WQEs behind it do their local part early, where no fence forbids that.
#pragma once

#include "base/timers.h"
#include "mr/sg_list.h"
#include "qp/send_wqe.h"

#include <exception>
#include <list>

namespace sim {

class Qp;

class Requester {
public:
    explicit Requester(Qp& qp) : qp_{qp} {}

    // Puts what was posted in the backlog.
    void schedule();
    // Starts on what was posted, unless a WQE is under way.
    void run();
    void receive(const Packet& response);
    bool is_busy() const { return request_.has_value(); }
    // In SQD the WQE that is under way finishes, and an event then says so.
    void report_if_drained() const;
    void flush();
    void reset();

private:
    // A WQE that has been fetched. `packets`, `sent` and `acked` count from `first_psn`.
    struct Request {
        u16 index;
        u8 opcode;
        Bytes bytes;
        std::optional<SendWqe> wqe{};
        SgList sg_list{};
        bool has_overtaken = false; // its local part is done, or ended in `failure`
        std::exception_ptr failure{};
        Bytes scattered{}; // a response that goes to the CQE, and not to memory
        u32 dc_connection = 0;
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
    std::optional<Request> fetch();
    void parse(Request& request) const;
    void start();
    void fail_for(const Violation& violation);
    void await_pages(const PageFault& fault);
    void resume();
    void lack_pages();
    void run_umr(const SendWqe& wqe) const;
    void let_others_overtake();
    bool may_overtake(const SendWqe& later) const;
    bool overtake(Request& later) const;
    Packet common_headers() const;
    void fill(Packet& packet, u32 number) const;
    void send_burst();
    void after_burst();
    void on_ack_timeout();
    void on_rd_atomic_response(const Packet& response);
    void on_nak(u8 aeth_syndrome);
    void complete();
    void fail(u8 syndrome);
    std::function<void()> later(Step step);

    Qp& qp_;
    std::optional<Request> request_; // the one that is under way
    std::list<Request> fetched_;     // those behind it that were fetched early
};

} // namespace sim
