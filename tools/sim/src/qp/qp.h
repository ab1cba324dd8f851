/* SPDX-License-Identifier: GPL-2.0 */
// A QP: its context, and the objects that it refers to. qp_states.cpp has its transitions,
// qp_features.cpp the options that need a capability, addressing.cpp where its packets go, and
// migration.cpp its alternate path.
#pragma once

#include "fw/timestamps.h"
#include "qp/requester.h"
#include "qp/responder.h"
#include "queue/work_queues.h"

namespace sim {

struct QpObjects;

// The bits of opt_param_mask, as the kernel's enum mlx5_qp_optpar has them.
namespace optpar {
inline constexpr u32 alt_addr_path = 1U << 0, rre = 1U << 1, rae = 1U << 2, rwe = 1U << 3,
                     pkey_index = 1U << 4, q_key = 1U << 5, rnr_timeout = 1U << 6,
                     pm_state = 1U << 10, lag_tx_aff = 1U << 15, pri_port = 1U << 16,
                     counter_set_id = 1U << 25;
inline constexpr u32 common = rre | rae | rwe | q_key, migration = alt_addr_path | pm_state;
} // namespace optpar

class Qp {
public:
    enum class Type : u8 {
        rc = MLX5_QPC_ST_RC,
        uc = MLX5_QPC_ST_UC,
        ud = MLX5_QPC_ST_UD,
        xrc = MLX5_QPC_ST_XRC,
        dci = MLX5_QPC_ST_DCI,
        dct, // only CREATE_DCT makes one
        qp0 = MLX5_QPC_ST_QP0,
        qp1 = MLX5_QPC_ST_QP1,
        reg_umr = MLX5_QPC_ST_REG_UMR,
    };
    // As the kernel's enum mlx5_qp_state numbers them.
    enum class State : u8 { rst, init, rtr, rts, sqer, sqd, err };

    Qp(u32 qpn, QpObjects& objects, const Command& create);

    void modify(Command& command);
    void query(Command& command) const;
    void ring(const SendDoorbell& doorbell);
    void receive(Port& port, const Packet& packet);
    void flush_recv_wqes();
    // No public command leads to SQD. Firmware goes there by itself, after a signature error.
    void drain_send_queue();

    u32 number() const { return qpn_; }
    u32 ece() const { return ece_; }
    Type type() const { return type_; }
    State state() const { return state_; }
    bool is_receiving() const { return state_ >= State::rtr && state_ != State::err; }
    unsigned plane_index() const { return (*this)[IFC(qpc, primary_address_path.plane_index)]; }
    void check_atomic_mode(u64 mode) const;
    bool uses(const Cq& cq) const { return &cq == send_cq_.get() || &cq == recv_cq_.get(); }
    u64 operator[](Field field) const { return get(qpc_, field); }

    // The rest is for the requester and the responder.
    QpObjects& objects() const { return objects_; }
    Vhca& vhca() const { return vhca_; }
    Requester& requester() { return requester_; }
    WorkQueues& work_queues() { return work_queues_; }
    void set(Field field, u64 value) { sim::set(qpc_, field, value); }
    void enter(State state);
    // Changes whenever the QP gives up the work that is under way, and no two QPs of a function
    // ever share a value. A timer compares it to learn whether its work is still wanted.
    u64 epoch() const { return epoch_; }
    Transport transport() const;
    bool is_reliable() const {
        return transport() != Transport::ud && transport() != Transport::uc;
    }
    bool has_srq() const { return (*this)[IFC(qpc, rq_type)] == srq_rq; }
    const Xrcd* xrcd() const { return xrcd_.get(); }
    std::size_t mtu() const { return mtu_bytes((*this)[IFC(qpc, mtu)]); }
    u64 max_msg_size() const;
    // The longest messages whose data goes to their CQE, and not to memory.
    std::size_t max_scattered_to_send_cqe() const;
    std::size_t max_scattered_to_recv_cqe(const Cq& cq) const;
    MkeyUser mkey_user() const { return mkey_user(*pd_); }
    // For a receive or an XRC request, whose PD is that of an SRQ.
    MkeyUser mkey_user(const Pd& pd) const;
    UmrScope umr_scope() const;
    // Returns the first of `count` consecutive PSNs.
    u32 take_send_psns(u32 count);
    std::optional<RecvWqe> fetch_recv_wqe(std::shared_ptr<Srq> xrc_srq);
    Cqe make_cqe(u8 opcode, u16 wqe_counter, u32 user_index) const;
    void complete_send(u16 wqe_counter, u8 wqe_opcode, u64 byte_cnt, u8 syndrome,
                       View scattered = {});
    void count(Field q_counter, u32 amount = 1) const;
    void raise(u8 event_type) const;
    void blame(const Violation& violation) const;

    Packet packet_to_peer() const;
    Packet packet_to(View av) const;
    Packet reply_to(const Packet& request) const;
    void transmit(Packet&& packet) const;
    // Counts a packet of another partition as a violation.
    bool admits(Port& port, const Packet& packet) const;

    // Returns false, and does nothing, unless the alternate path is armed.
    bool migrate();

private:
    // In all of these, `from` is the context in a command that modifies the QP.
    void copy_fields(View from, std::initializer_list<Field> fields);
    void apply_opt_params(View from, u32 opt_param_mask, u32 allowed);
    void apply_rst2init(View from);
    void apply_init2rtr(View from);
    void apply_path_migration(View from, u32 opt_param_mask);
    bool follows_peers_path(const Packet& packet);
    void check_limits(View from) const;
    void check_special_qp_is_free(unsigned wanted_plane) const;
    void check_features() const;
    Clock checked_clock() const;
    u32 agreed_ece(u32 wanted) const;
    // Only the kernel's QPs may use the reserved lkey.
    bool is_kernel() const { return (*this)[IFC(qpc, rlky)] != 0; }
    u16 pkey() const;
    bool accepts_pkey(u16 other) const;

    u32 qpn_;
    QpObjects& objects_;
    Vhca& vhca_;
    Bytes qpc_;
    Bytes roce_address_; // the source address, as the vport's table had it at RTR
    Type type_;
    std::shared_ptr<Pd> pd_;   // a UMR QP has none before INIT
    std::shared_ptr<Uar> uar_; // a QP without a send queue has none
    std::shared_ptr<Cq> send_cq_;
    std::shared_ptr<Cq> recv_cq_;
    std::shared_ptr<Srq> srq_;
    std::shared_ptr<Xrcd> xrcd_;
    std::shared_ptr<QCounter> q_counter_; // held only while the QP could be moved to another
    WorkQueues work_queues_;
    Clock clock_;
    u32 ece_;
    bool has_alternate_path_ = false;
    Requester requester_{*this};
    Responder responder_{*this};
    State state_ = State::rst;
    u64 epoch_;
};

} // namespace sim
