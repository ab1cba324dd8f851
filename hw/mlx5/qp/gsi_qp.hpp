// SPDX-License-Identifier: GPL-2.0
// QP1, where firmware lets a UD QP send as QP1.
//
// A QP context has one P_Key index, but each MAD chooses its own. So firmware's QP1 only receives,
// and each index has a UD QP, its sender. On a bond, each port has one instead.
//
// A sender is made for its first MAD. Nothing then depends on hearing of a change to the P_Key
// table, and no MAD is lost while a subnet manager rewrites it.
//
// Separate QPs complete in any order, but ib_mad needs the order of posting. So only one sender has
// sends outstanding at a time. A MAD for another is held back, with all that follow it, until that
// one has drained or the worker has made the new one. A MAD that no sender can take becomes a NOP:
// it completes in its turn, and is lost as it might have been on the wire.
//
// Lock order: control_, the send CQ's lock, sends_, and then a sender's own. The senders last until
// QP1 is reset, and the worker adds to them only under control_.
#pragma once

#include "transport_qp.hpp"

#include <planar/work.hpp>

namespace planar::mlx5 {

class GsiQp final : public Qp, Sq::DrainListener {
public:
    // It returns 0 where firmware's QP1 must do its own sending.
    static u32 sender_count(const QpResources& resources);

    GsiQp(const QpResources& resources, const QpTraits& traits, const pmlx_qp_init_attr& attr)
        : Qp{resources, traits, attr}, init_attr_{attr} {}
    ~GsiQp() override;
    Result<> destroy() override { return receiver_->destroy(); }

    pmlx_qp_info info() const override;
    Result<> modify(const pmlx_qp_attr& attr) override;
    Result<pmlx_qp_attr> query() override { return receiver_->query(); }

    Result<> post_send(const ib_send_wr* wr, const ib_send_wr*& bad_wr) override;
    Result<> post_recv(const ib_recv_wr* wr, const ib_recv_wr*& bad_wr) override {
        return receiver_->post_recv(wr, bad_wr);
    }

private:
    // ib_mad needs two, and a WQE of two WQEBBs has room for these.
    static constexpr u32 max_send_sge = 4;

    // The poster may reuse a WR and its list at once, so this has copies.
    struct Held {
        ib_send_wr wr;
        ib_sge sg_list[max_send_sge];
        mlx5_av av;
        u32 sender_index;
        bool is_lost;
    };
    struct Sends {
        u32 qp_state = IB_QPS_RESET;
        Sq* current; // From RTS on, this is the queue of the sender that was last used.
        Array<Sq*> queues;
        u32 head, tail; // They count the MADs that were held, and those that went on from there.
    };
    struct Control {
        u16 pkey_index; // QP1 was given this, and its sender is made at once.
        Array<Box<TransportQp>> senders;
    };

    Result<> init(const pmlx_qp_init_attr& attr) override;
    Result<> add_sender(Control& control, u32 index);
    Result<> recover_senders(Control& control);
    void remove_senders(Control& control);

    Held& held_at(u32 count) const { return held_[count & (held_.size() - 1)]; }
    Result<> hold(Sends& sends, const ib_send_wr& wr) const;
    void release_held(Sends& sends);
    void sq_drained() override { release_held(*sends_.lock()); }
    bool has_pkey(u32 index) const;
    void make_awaited_sender();

    pmlx_qp_init_attr init_attr_;
    Box<TransportQp> receiver_;
    Array<Held> held_; // sends_ guards its entries.
    SpinLocked<Sends> sends_{"planar_mlx5_gsi_sends"};
    Locked<Control> control_{"planar_mlx5_gsi"};
    Work<GsiQp, &GsiQp::make_awaited_sender> worker_{*this};
};

} // namespace planar::mlx5
