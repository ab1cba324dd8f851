// SPDX-License-Identifier: GPL-2.0
// Shared receive queues. Firmware calls a basic one an RMP, and has other commands for XRC's.
//
// `post_recv` and `complete` serve any context, and the rest may sleep. free_list_ is taken under a
// CQ's lock, and no lock is taken under it.
#pragma once

#include "../fw/wqe.hpp"
#include "cq.hpp"
#include "events.hpp"

struct pmlx_srq {};

namespace planar::mlx5 {

class Srq : public pmlx_srq, Pinned {
public:
    static Result<Box<Srq>> create(const Firmware& fw, QueueEvents& events,
                                   const pmlx_srq_init_attr& attr);
    static u32 max_srq_sge(const Firmware& fw);
    Srq(const Firmware& fw, bool is_xrc, u32 wqe_count, u32 stride)
        : fw_{fw}, is_xrc_{is_xrc}, wqe_count_{wqe_count}, stride_{stride} {}
    ~Srq();
    Result<> destroy() { return is_xrc_ ? xrc_srq_.destroy() : rmp_.destroy(); }

    u32 srqn() const { return is_xrc_ ? xrc_srq_.number() : rmp_.number(); }
    u32 max_wr() const { return wqe_count_ - 1; }
    u32 max_sge() const { return stride_ / MLX5_SEND_WQE_DS - ds_of<mlx5_wqe_srq_next_seg>; }
    // An event comes when fewer receives than the limit are left. The size cannot change.
    Result<> modify(u32 mask, u32 srq_limit) const;
    Result<u32> query_limit() const;

    // These two are for the kernel's SRQs. The second sets the wr_id, if that WQE was posted.
    Result<> post_recv(const ib_recv_wr* wr, const ib_recv_wr*& bad_wr);
    bool complete(u16 wqe_index, ib_wc& wc);

private:
    struct Slot {
        u64 wr_id;
        u16 next;
        bool is_posted;
    };
    // WQEs complete in any order, so the free ones are a list. Its tail is never posted, since the
    // adapter reads a WQE's link when it takes the WQE.
    struct FreeList {
        Array<Slot> slots;
        u16 head, tail, wqe_counter;
    };

    // Each returns the user index that the SRQ's CQEs are to carry.
    Result<u32> alloc_kernel_memory();
    Result<u32> pin_user_memory(const pmlx_udata& udata);
    Result<> create_rmp(const pmlx_srq_init_attr& attr);
    Result<> create_xrc_srq(const pmlx_srq_init_attr& attr, u32 user_index);
    Result<> post_wqe(FreeList& list, const ib_recv_wr& wr) const;
    void link(FreeList& list, u16 from, u16 to) const;

    const Firmware& fw_;
    bool is_xrc_;
    bool is_signed_ = false;
    u32 wqe_count_;
    u32 stride_;
    QueueMemory memory_;
    SpinLocked<FreeList> free_list_{"planar_mlx5_srq"};
    OWNED(destroy_rmp, DESTROY_RMP, rmpn) rmp_;
    OWNED(destroy_xrc_srq, DESTROY_XRC_SRQ, xrc_srqn) xrc_srq_;
    QueueEvents::Subscription subscription_;
};

inline Srq* to_srq(pmlx_srq* srq) { return static_cast<Srq*>(srq); }

} // namespace planar::mlx5
