// SPDX-License-Identifier: GPL-2.0
// Completion queues. A process polls its own, and poll.cpp does it for the kernel's.
//
// `poll`, `arm` and `wake_if_dead` serve any context. The rest may sleep.
//
// Lock order: consumer_, then an SRQ's lock or Health's. A GsiQp also posts under consumer_,
// with its own locks. modify_ comes before all of these.
#pragma once

#include "../api/verbs.h"
#include "../fw/cqe.hpp"
#include "../user/queue_memory.hpp"
#include "../user/ucontext.hpp"

#include <planar/xarray.hpp>

#include <optional>

struct pmlx_cq {};

namespace planar::mlx5 {

// A kernel QP's send or receive queue, as its CQ sees it. The CQ is locked in each of these calls.
class WorkQueue : Pinned {
public:
    // Frees the WQEs up to the one that a CQE names, and gives `wc` that one's wr_id and opcode.
    // Returns false if it is not outstanding.
    virtual bool complete(u16 wqe_counter, ib_wc& wc) = 0;
    // Does the same for the oldest WQE, which dead firmware will never complete.
    virtual bool flush_oldest(ib_wc& wc) = 0;
    virtual bool has_outstanding() const = 0;
    virtual bool is_receive() const = 0;

    // The QP sets these before it attaches the queue.
    u32 qpn = 0;
    ib_qp* ibqp = nullptr;
    bool reports_pkey = false, is_roce = false;
    u8 status_when_dead = IB_WC_WR_FLUSH_ERR;

protected:
    ~WorkQueue() = default;
};

class Cq : public pmlx_cq, Pinned {
public:
    enum class Timestamps : u8 { none, free_running, real_time };

    // Returns the formats of compressed CQEs that a process may ask for.
    static u32 mini_cqe_formats(const Firmware& fw);
    static Result<Box<Cq>> create(const Firmware& fw, const pmlx_cq_init_attr& attr);
    Cq(const Firmware& fw, u32 nent) : fw_{fw}, nent_{nent} {}
    ~Cq();

    // From here on its handlers are never called, though its consumer may still poll and arm it.
    void pre_destroy();
    // After a refusal the CQ can still be polled. It raises no more events, because mlx5_core has
    // taken it off its EQ, and cannot put it back.
    Result<> destroy();

    u32 cqn() const { return cqn_; }
    // One entry always stays empty.
    u32 cqe() const { return nent_ - 1; }
    u32 cqe_size() const { return cqe_size_; }
    Timestamps timestamps() const { return timestamps_; }
    Result<> resize(u32 cqe, const pmlx_udata* udata);
    // An event then waits for `count` CQEs, or for `period` microseconds.
    Result<> moderate(u16 count, u16 period);

    // Returns how many it has filled.
    u32 poll(std::span<ib_wc> wcs);
    void arm(bool solicited_only);
    // A post calls this, since no interrupt will come from dead firmware.
    void wake_if_dead() const {
        if (fw_.health().is_dead() && was_armed_.load()) [[unlikely]]
            pmlx_core_cq_wake(core_);
    }

    Result<> attach(WorkQueue& wq);
    // Afterwards no poll is using the queue.
    void detach(WorkQueue& wq);
    // Drops the CQEs that a QP has left here. The hardware must have stopped that QP.
    void clean(u32 qpn);

private:
    struct Consumer {
        u32 cons_index;
        bool is_dying;
        // The send queue and the receive queue of the latest CQEs, which most often have the next.
        WorkQueue* recent[2];
    };
    struct Modify {};

    static u32 index_of(u32 qpn, bool is_receive) { return qpn << 1 | is_receive; }
    static u32 index_of(const WorkQueue& wq) { return index_of(wq.qpn, wq.is_receive()); }

    // Each returns the UAR through which the CQ is armed.
    Result<u32> alloc_kernel_memory();
    Result<u32> pin_user_memory(const pmlx_cq_init_attr& attr);
    Result<> choose_cqe_format(const mlx5_ib_create_cq& ucmd);
    Result<> create_in_firmware(const pmlx_cq_init_attr& attr, u32 uar_page);

    Result<> resize_for_user(u32 nent, const pmlx_udata& udata);
    Result<> resize_for_kernel(u32 nent);
    Result<> resize_in_firmware(QueueMemory& memory, u32 nent, u32 cqe_size) const;

    mlx5_cqe64& cqe_in(const QueueMemory& memory, u32 nent, u32 index) const;
    mlx5_cqe64& cqe_at(u32 index) const { return cqe_in(memory_, nent_, index); }
    void mark_invalid(const QueueMemory& memory, u32 nent) const;
    // Afterwards `memory` has the old buffer.
    void move_to(QueueMemory& memory, u32 nent);
    // Both return null if there is no such CQE.
    const mlx5_cqe64* pollable_cqe(u32 index) const;
    const mlx5_cqe64* sw_owned_cqe(u32 index) const;
    void set_ci(const Consumer& consumer) const;
    bool complete(Consumer& consumer, const mlx5_cqe64& cqe, ib_wc& wc);
    u32 flush(std::span<ib_wc> wcs);

    const Firmware& fw_;
    u32 cqn_ = 0;
    u32 nent_;
    u32 cqe_size_ = 0;
    bool is_padded_ = false;
    std::optional<u8> mini_cqe_res_format_;
    Timestamps timestamps_ = Timestamps::none;
    Uar::Ref uar_;
    QueueMemory memory_;
    Xarray<WorkQueue> work_queues_;
    SpinLocked<Consumer> consumer_{"planar_mlx5_cq"};
    Locked<Modify> modify_{"planar_mlx5_cq_modify"};
    // mlx5_core owns the firmware's CQ until `pre_destroy`. If it then fails to destroy it, we do.
    pmlx_core_cq* core_ = nullptr;
    OWNED(destroy_cq, DESTROY_CQ, cqn) orphan_;
    Health::Watcher watcher_;
    Published<bool> was_armed_; // It is watching for firmware's death.
};

inline Cq* to_cq(pmlx_cq* cq) { return static_cast<Cq*>(cq); }

} // namespace planar::mlx5
