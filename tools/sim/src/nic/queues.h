/* SPDX-License-Identifier: GPL-2.0 */
// Ethernet's SQs and RQs, and the TIS through which an SQ transmits.
#pragma once

#include "fabric/frame.h"
#include "fw/timestamps.h"
#include "mr/sg_list.h"
#include "queue/cq.h"
#include "queue/work_queues.h"

namespace sim {

struct NicObjects;

struct TransportDomain {
    u32 number;
};

struct Tis {
    Tis(u32 tisn, NicObjects& objects, const Command& create);

    std::shared_ptr<TransportDomain> transport_domain;
    bool strict_lag_tx_port_affinity; // its frames then leave by the function's own port
    u8 lag_tx_port_affinity;
};

struct RateLimit {
    u64 kbps;
    u64 burst_bytes;

    Timers::Duration time_for(u64 bytes) const {
        return Timers::Duration(bytes * 8'000'000 / kbps);
    }
};

// What an SQ and an RQ share. Their contexts, and the commands about them, are laid out alike.
class NicQueue {
public:
    enum class State : u8 {
        rst = MLX5_SQC_STATE_RST,
        rdy = MLX5_SQC_STATE_RDY,
        err = MLX5_SQC_STATE_ERR,
    };

    void query(Command& command) const;

protected:
    NicQueue(u32 number, NicObjects& objects, const Command& create, bool is_send);

    // A transition that a program chose is refused if it is wrong, but breaks no rule.
    void change_state(const Command& modify, bool is_chosen_by_program);
    MkeyUser mkey_user() const;
    Cqe make_cqe(u8 opcode, u16 wqe_counter) const;
    void complete_in_error(u8 opcode, u16 wqe_counter, u8 syndrome);

    u32 number_;
    NicObjects& objects_;
    Vhca& vhca_;
    Bytes context_;
    std::shared_ptr<Cq> cq_;
    std::shared_ptr<Pd> pd_; // mlx5_core's drop RQ has none
    WorkQueues work_queues_;
    Clock clock_;
    State state_ = State::rst;
};

class Sq : public NicQueue {
public:
    Sq(u32 sqn, NicObjects& objects, const Command& create);

    void modify(const Command& command);
    void ring(const SendDoorbell& doorbell);

private:
    void run();
    std::function<void()> run_later() const;
    bool must_wait();
    void send(View bytes);
    void transmit(Frame frame) const;

    std::shared_ptr<Uar> uar_;
    std::shared_ptr<Tis> tis_; // an SQ that only runs NOPs has none
    std::shared_ptr<RateLimit> rate_limit_;
    Timers::Duration busy_until_{}; // when all that was sent would have left, at that rate
    Timers::Duration wakes_at_{};
};

class Rq : public NicQueue {
public:
    Rq(u32 rqn, NicObjects& objects, const Command& create);

    void modify(const Command& command);
    void receive(Bytes frame, u32 flow_tag, u32 rss_hash);
    void flush();
};

} // namespace sim
