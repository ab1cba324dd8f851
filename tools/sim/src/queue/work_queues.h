/* SPDX-License-Identifier: GPL-2.0 */
// The receive queue and the send queue of a QP, or the one queue of an Ethernet SQ or RQ.
#pragma once

#include "fw/command.h"
#include "fw/wqe.h"
#include "queue/queue_buffer.h"

#include <map>

namespace sim {

// The values of a QP context's rq_type. The kernel has them in qp.h.
inline constexpr u8 non_zero_rq = 0, srq_rq = 1, zero_len_rq = 3;

// One flush completes no more WQEs than this, so a driver that keeps posting cannot hold it up.
inline constexpr unsigned max_flushed_wqes = 1U << 16;

class WorkQueues {
public:
    struct Wqe {
        u16 index;
        Bytes bytes;
    };

    WorkQueues(u32 qpn, Vhca& vhca, const Command& create_qp);
    // `wq` is the layout of that name, followed by its pages.
    WorkQueues(u32 number, Vhca& vhca, View wq, bool is_send);

    // Reads how many sends are posted. Later ones wait for the next doorbell, so the work that
    // one doorbell starts is bounded.
    void read_send_db_record();
    // A BlueFlame copy stands in for its WQE in memory, and offers none of those behind it.
    void ring(View blueflame);
    // Whether `fetch_send_wqe` would give a WQE, and break no rule.
    bool has_send_wqe() const;
    std::optional<Wqe> fetch_send_wqe();
    std::optional<Wqe> fetch_recv_wqe();
    bool is_signed() const { return is_signed_; }
    void reset();

private:
    struct Wq {
        u32 wqe_count; // a send queue counts basic blocks
        std::size_t stride;
        u16 wqe_counter = 0;
    };

    static Wq rq_of_qp(const Vhca& vhca, View qpc);
    static Wq sq_of_qp(const Vhca& vhca, View qpc);
    static Wq cyclic_wq(const Vhca& vhca, View wq, bool is_send);
    std::size_t size() const;
    View send_bb(u16 counter) const;
    std::size_t next_send_size() const;
    u16 posted(const Wq& wq, unsigned dbr) const;

    u32 number_;
    Vhca& vhca_;
    Wq rq_;
    Wq sq_;
    u64 db_record_;
    QueueBuffer buffer_; // holds the receive queue, then the send queue
    bool is_signed_;
    u16 posted_bbs_ = 0;
    std::map<u16, Bytes> blueflame_copies_; // by the index of their WQE
};

} // namespace sim
