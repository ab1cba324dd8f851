// SPDX-License-Identifier: GPL-2.0
// Shared receive queues. Firmware calls a plain one an RMP, and has other commands for XRC's.
#pragma once

#include "cq.hpp"
#include "pd.hpp"
#include "queue_events.hpp"

struct pmlx_srq {};

namespace planar::mlx5 {

class Srq : public pmlx_srq, Pinned {
public:
    static Result<Box<Srq>> create(const Firmware& firmware, QueueEvents& events,
                                   const pmlx_srq_request& request);
    static u32 max_segments(const Firmware& firmware);
    Srq(const Firmware& firmware, bool is_xrc, u32 slots, u32 stride)
        : firmware_{firmware}, is_xrc_{is_xrc}, slots_{slots}, stride_{stride} {}
    ~Srq();
    Result<> try_destroy() { return is_xrc_ ? xrc_.try_destroy() : plain_.try_destroy(); }

    u32 number() const { return is_xrc_ ? xrc_.number() : plain_.number(); }
    u32 capacity() const { return slots_ - 1; }
    u32 segments() const { return stride_ / segment_size - 1; }
    // An event comes when fewer receives than the limit are left. The size cannot change.
    Result<> modify(u32 mask, u32 limit) const;
    Result<u32> limit() const;

    // For the kernel's. Any context.
    Result<> post(const void*& chain);
    Result<u64> retire(u16 index);

private:
    struct Slot {
        u64 id;
        u16 next;
        bool is_posted;
    };
    // Entries complete in any order, so the free ones are a list. Its last is never posted,
    // since the adapter reads an entry's link when it takes the entry.
    struct FreeList {
        Array<Slot> slots;
        u16 first, last, posted;
    };

    Result<u32> take_kernel_memory();
    Result<u32> take_user_memory(const pmlx_user& user);
    Result<> start_plain(const pmlx_srq_request& request);
    Result<> start_xrc(const pmlx_srq_request& request, u32 user_index);
    void link(FreeList& list, u16 from, u16 to) const;

    const Firmware& firmware_;
    bool is_xrc_;
    u32 slots_;
    u32 stride_;
    QueueMemory memory_;
    SpinLocked<FreeList> free_{"planar_mlx5_srq"};
    Owned<COMMAND(destroy_rmp, DESTROY_RMP), IFC(destroy_rmp_in, rmpn)> plain_;
    Owned<COMMAND(destroy_xrc_srq, DESTROY_XRC_SRQ), IFC(destroy_xrc_srq_in, xrc_srqn)> xrc_;
    QueueEvents::Subscription subscription_;
};

} // namespace planar::mlx5
