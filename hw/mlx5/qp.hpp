// SPDX-License-Identifier: GPL-2.0
// Queue pairs. qp.cpp makes and destroys them, and qp_states.cpp takes them through their states.
#pragma once

#include "memberships.hpp"
#include "placeholders.hpp"
#include "q_counter.hpp"
#include "receive_queue.hpp"
#include "send_queue.hpp"

#include <planar/provider.hpp>

struct pmlx_qp {
    bool is_raw = false; // a RawQp; otherwise a Qp
};

namespace planar::mlx5 {

struct PortResources {
    PortFacts facts;
    u8 max_vls;
    QCounter counter;
};

// What the adapter lends to each of its QPs.
struct QpResources {
    const Firmware& firmware;
    pmlx_doorbell& doorbell;
    std::span<const PortResources> ports;
    QueueEvents& events;
    Placeholders& placeholders;
    Published<u32>& affinity_turn;

    // QPs take a bond's ports in turn, and firmware moves them off one that is down. 0: no bond.
    u8 next_affinity() const {
        const u8 count = firmware.facts().bond_ports;
        return count ? affinity_turn.increment() % count + 1 : 0;
    }
};

// The driver's part of a request for a QP of any type, and of the reply.
Result<pmlx_abi_qp> read_qp_request(const pmlx_user& user);
Result<> write_qp_reply(const pmlx_user& user);

// `capability` is 0 if only the free-running clock exists, which is also the one we map.
constexpr u8 timestamp_format(u8 capability, bool is_read) {
    return capability && !is_read ? MLX5_TIMESTAMP_FORMAT_DEFAULT
                                  : MLX5_TIMESTAMP_FORMAT_FREE_RUNNING;
}

class Qp : public pmlx_qp, Pinned {
public:
    static Result<Box<Qp>> create(const QpResources& resources, const pmlx_qp_request& request);
    Qp(const QpResources& resources, const pmlx_qp_request& request);
    ~Qp();
    // Fails only if the QP is still there, by then in RESET.
    Result<> try_destroy();

    pmlx_qp_facts facts() const;
    Result<> modify(const pmlx_qp_change& change);
    // Also learns of a state that the hardware has entered by itself.
    Result<pmlx_qp_change> query();
    Result<> set_membership(const Gid& group, bool is_member);

    // Only ib_core's own callers reach these, and only with a QP of theirs.
    Result<> post_send(const void*& chain) {
        if (type_ == PLANAR_QPT_SMI && !may_send_smps()) [[unlikely]]
            return Error::not_permitted;
        const Result<> outcome = queues_->sends.post(chain);
        send_cq_->wake_if_dead();
        return outcome;
    }
    Result<> post_receive(const void*& chain) {
        const Result<> outcome = queues_->receives.post(chain);
        receive_cq_->wake_if_dead();
        return outcome;
    }
    Result<> post_update(u32 key, const KeyUpdate& update, bool signaled) {
        return queues_->sends.post_update(key, update, signaled);
    }

private:
    struct KernelQueues {
        KernelQueues(const Qp& qp, Srq* shared);

        SendQueue sends;
        ReceiveQueue receives;
    };
    // What the context needs of whoever posts to the QP.
    struct Poster {
        u32 uar;
        u32 user_index;
        u32 flags; // of the ABI
    };
    // Each command restates these two together, so one is kept while the other changes.
    struct State {
        u32 now = PLANAR_QPS_RESET;
        u32 access = 0;
        u8 reads_in = 0;
    };

    bool may_send_smps() const {
        return path_.plane != 0 || resources_.ports[path_.port - 1].facts.has_smi;
    }
    Result<> wind_down();
    Result<> fill_in_xrc(pmlx_qp_request& request);
    Result<Poster> take_kernel_memory(const pmlx_qp_request& request);
    Result<Poster> take_user_memory(const pmlx_qp_request& request);
    Result<> start(const pmlx_qp_request& request, const Poster& poster);
    void describe(Writer<LAYOUT(qpc)> context) const;
    void describe_scatter(Writer<LAYOUT(qpc)> context, u32 flags) const;

    Result<> check(const pmlx_qp_change& change, u32 from, u32 to) const;
    Result<> step(const pmlx_qp_change& change, u32 from, const State& next) const;
    Result<> describe_change(Writer<LAYOUT(qpc)> context, const pmlx_qp_change& change,
                             const State& next) const;
    Result<> stop(u16 opcode) const;
    void purge_completions() const;
    void adjust_queues(u32 from, u32 to);

    QpResources resources_;
    u32 type_;
    planar_path path_;
    u32 flags_;
    bool signal_all_;
    const Pd* pd_ = nullptr;
    Cq* send_cq_ = nullptr;
    Cq* receive_cq_ = nullptr;
    QueueShape shape_{};
    HeldPage page_;
    bool is_users_ = false;
    QueueMemory memory_;
    Box<KernelQueues> queues_;
    Locked<State> state_{"planar_mlx5_qp"};
    Memberships memberships_;
    Owned<COMMAND(destroy_qp, DESTROY_QP), IFC(destroy_qp_in, qpn)> object_;
    QueueEvents::Subscription subscription_;
};

} // namespace planar::mlx5
