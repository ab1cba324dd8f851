// SPDX-License-Identifier: GPL-2.0
// What every kind of QP has in common. queue/qp_traits.hpp says which kind serves each type.
//
// Posting serves any context, and everything else may sleep. ib_core keeps a QP's PD, CQs and SRQ
// for as long as the QP exists.
#pragma once

#include "../port/lag.hpp"
#include "../port/representors.hpp"
#include "../queue/sge.hpp"
#include "../queue/wq_sizes.hpp"
#include "placeholders.hpp"
#include "qp_counters.hpp"

#include <planar/provider.hpp>

struct pmlx_qp {};

namespace planar::mlx5 {

struct PortResources {
    PortFacts facts;
    u8 max_vl_num;
    QCounter q_counter;
};

// What the adapter lends to each of its QPs.
struct QpResources {
    const Firmware& fw;
    pmlx_bfreg& bfreg;
    pmlx_bfreg& fp_bfreg;
    std::span<const PortResources> ports;
    QueueEvents& events;
    Placeholders& placeholders;
    Published<u32>& tx_affinity_counter;
    Published<u32>& dct_counter;
    const Representors* reps; // It is null outside switchdev mode.

    // QPs take a bond's ports in turn, unless one is `chosen`, and firmware moves them off one that
    // is down. Where QPs have no affinity, this returns 0.
    u8 next_tx_affinity(u8 chosen = 0) const {
        const u8 ports = tx_affinity_ports(fw);
        return ports ? chosen ?: tx_affinity_counter.increment() % ports + 1 : 0;
    }
};

class Qp : public pmlx_qp, Pinned {
public:
    static Result<Box<Qp>> create(const QpResources& resources, const pmlx_qp_init_attr& attr);
    virtual ~Qp() = default;
    // A virtual destructor needs this, though only Box frees a QP.
    static void operator delete(void* qp) { planar_free(qp); }
    // After a refusal the QP is still there, and in RESET.
    virtual Result<> destroy() = 0;

    virtual pmlx_qp_info info() const = 0;
    virtual Result<> modify(const pmlx_qp_attr& attr) = 0;
    // It also learns of a state that the hardware has entered by itself.
    virtual Result<pmlx_qp_attr> query() = 0;

    const char* subtype() const { return traits_.ucmd_flag ? traits_.name : nullptr; }
    // Returns the format of a process's timestamps, given the queue's capability.
    static Result<u8> user_ts_format(u8 cap, Cq::Timestamps wanted);

    // A kind overrides those of these that it has.
    virtual Result<> post_send(const ib_send_wr* wr, const ib_send_wr*& bad_wr) {
        return refuse_chain(wr, bad_wr, refuse("post_send"));
    }
    virtual Result<> post_recv(const ib_recv_wr* wr, const ib_recv_wr*& bad_wr) {
        return refuse_chain(wr, bad_wr, refuse("post_recv"));
    }
    virtual Result<> attach_mcast(const Gid&) { return refuse("attach_mcast"); }
    virtual Result<> detach_mcast(const Gid&) { return refuse("detach_mcast"); }
    // Returns the TIR that a flow steers to.
    virtual Result<u32> tirn() const { return refuse("create_flow"); }
    virtual Result<> bind_counter(QpCounter&) { return refuse("counter of its own"); }
    // It cannot fail, since ib_core frees the counter of a dying QP whatever we answer.
    virtual void unbind_counter() {}

protected:
    Qp(const QpResources& resources, const QpTraits& traits, const pmlx_qp_init_attr& attr)
        : resources_{resources}, fw_{resources.fw}, traits_{traits}, sq_sig_all_{attr.sq_sig_all},
          create_flags_{attr.create_flags} {}

    // The second step of `create`. If it fails, the destructor unwinds what it has done.
    virtual Result<> init(const pmlx_qp_init_attr& attr) = 0;

    template <typename Kind>
    static Result<Box<Kind>> make(const QpResources& resources, const QpTraits& traits,
                                  const pmlx_qp_init_attr& attr) {
        auto qp = TRY(make_box<Kind>(resources, traits, attr));
        TRY(static_cast<Qp&>(*qp).init(attr));
        return qp;
    }

    // `flags_of_kind` are those that it may have beside its type's.
    Result<mlx5_ib_create_qp> read_create_ucmd(const pmlx_udata& udata, u32 flags_of_kind) const;
    static Result<Uar::Ref> get_uar(const pmlx_udata& udata, const mlx5_ib_create_qp& ucmd);
    static Result<mlx5_ib_modify_qp> read_modify_ucmd(const pmlx_qp_attr& attr);
    static Result<> check_has_cqs(const pmlx_qp_init_attr& attr);
    Result<> check_create_flags(u32 of_kind) const;
    Result<> check_transition(u32 from, u32 to, u32 mask) const;
    Result<> check_values(const pmlx_qp_attr& attr, u32 own_port) const;
    // Returns the mode that lets a peer use every atomic that firmware has, or 0 if there are none.
    u8 atomic_mode() const;
    Error refuse(const char* verb) const;

    QpResources resources_;
    const Firmware& fw_;
    const QpTraits& traits_;
    bool sq_sig_all_;
    u32 create_flags_;
    u32 initial_ece_ = 0; // Firmware offered these options when it made the QP.
    WqSizes sizes_{};
    Uar::Ref uar_;
};

inline Qp* to_qp(pmlx_qp* qp) { return static_cast<Qp*>(qp); }

} // namespace planar::mlx5
