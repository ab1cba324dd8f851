// SPDX-License-Identifier: GPL-2.0
// Completion queues. A process polls its own; polling.cpp does it for the kernel's.
#pragma once

#include "context.hpp"
#include "entries.hpp"
#include "number_table.hpp"
#include "queue_memory.hpp"

struct pmlx_cq {};

namespace planar::mlx5 {

// A work queue, as the CQ that completes it sees it.
class Completable : Pinned {
public:
    struct Retired {
        u64 id;
        pmlx_result result;
    };

    // Frees the requests up to the one that `counter` names, and tells of that one.
    // Called with the CQ locked. Fails if no such request is outstanding.
    virtual Result<Retired> retire(u16 counter) = 0;
    // The same for the oldest alone, which dead firmware will never complete.
    virtual Result<Retired> flush_oldest() = 0;
    virtual bool has_outstanding() const = 0;
    virtual bool is_receive() const = 0;

    u32 number = 0; // the QP's
    void* owner = nullptr;
    bool reports_pkey = false, is_on_ethernet = false;
    pmlx_status status_when_dead = PMLX_WC_WR_FLUSH_ERR;
    Completable* next = nullptr;

protected:
    ~Completable() = default;
};

class Cq : public pmlx_cq, Pinned {
public:
    static Result<Box<Cq>> create(const Firmware& firmware, const pmlx_cq_request& request);
    Cq(const Firmware& firmware, u32 slots) : firmware_{firmware}, slots_{slots} {}
    ~Cq();

    // From here on its consumer is never called, though it may still poll and arm.
    void silence();
    // Fails only if the CQ is still there to be polled.
    Result<> try_destroy();

    u32 number() const { return watcher_.number; }
    u32 capacity() const { return slots_ - 1; }
    bool wants_timestamps() const { return wants_timestamps_; }
    Result<> resize(u32 entries, const pmlx_user& user);

    // Any context.
    u32 poll(u32 most, void* array);
    Result<pmlx_completion> poll_one();
    void arm(bool solicited_only);
    // After posting: no interrupt will come from dead firmware.
    void wake_if_dead() const {
        if (firmware_.health().is_dead() && was_armed_.load()) [[unlikely]]
            pmlx_core_cq_wake(core_);
    }
    void attach(Completable& queue);
    void detach(Completable& queue);
    // Drops what a QP has left here. The hardware must have stopped it.
    void purge(u32 qp_number);

private:
    struct Consumer {
        u32 consumed;
        bool is_silenced;
        NumberTable<Completable, 16> queues[2]; // sends, then receives
    };
    struct Resizing {};

    Result<u32> take_kernel_memory();
    Result<u32> take_user_memory(const pmlx_cq_request& request);
    Result<> start(const pmlx_cq_request& request, u32 uar);
    Result<> destroy_again() const;
    CompletionEntry& entry(u32 index) const;
    bool is_ours(u32 index) const;
    void give_back(const Consumer& consumer) const;
    template <typename Take> u32 drain(u32 most, Take take);
    static Result<pmlx_completion> decode(const Consumer& consumer, const CompletionEntry& entry);

    const Firmware& firmware_;
    u32 slots_;
    u32 stride_ = 0;
    bool wants_timestamps_ = false;
    HeldPage page_;
    QueueMemory memory_;
    SpinLocked<Consumer> consumer_{"planar_mlx5_cq"};
    Locked<Resizing> resizing_{"planar_mlx5_cq_resize"};
    pmlx_core_cq* core_ = nullptr;
    Result<> destroyed_; // once mlx5_core has let go of it
    Health::Watcher watcher_;
    Published<bool> was_armed_; // a consumer that only polls must never be woken
};

} // namespace planar::mlx5
