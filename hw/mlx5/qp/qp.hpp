// SPDX-License-Identifier: GPL-2.0
// What every kind of QP has in common. queue/qp_traits.hpp says which kind serves each type.
//
// Posting serves any context, and everything else may sleep. ib_core keeps a QP's PD, CQs and SRQ
// for as long as the QP exists.
#pragma once

#include "../port/q_counter.hpp"
#include "../queue/wq_sizes.hpp"
#include "xrc_resources.hpp"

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
    XrcResources& xrc;
    Published<u32>& tx_affinity_counter;

    // QPs take a bond's ports in turn, and firmware moves them off one that is down. Outside a bond
    // this returns 0.
    u8 next_tx_affinity() const {
        const u8 lag_ports = fw.info().lag_ports;
        return lag_ports ? tx_affinity_counter.increment() % lag_ports + 1 : 0;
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

    // A kind overrides those of these that it has.
    virtual Result<> post_send(const void*&) { return refuse("post_send"); }
    virtual Result<> post_recv(const void*&) { return refuse("post_recv"); }
    virtual Result<> attach_mcast(const Gid&) { return refuse("attach_mcast"); }
    virtual Result<> detach_mcast(const Gid&) { return refuse("detach_mcast"); }
    // Returns the TIR that a flow steers to.
    virtual Result<u32> tirn() const { return refuse("create_flow"); }

protected:
    Qp(const QpResources& resources, const QpTraits& traits, const pmlx_qp_init_attr& attr)
        : resources_{resources}, fw_{resources.fw}, traits_{traits}, sq_sig_all_{attr.sq_sig_all} {}

    // The second step of `create`. If it fails, the destructor unwinds what it has done.
    virtual Result<> init(const pmlx_qp_init_attr& attr) = 0;

    static Result<mlx5_ib_create_qp> read_create_ucmd(const pmlx_udata& udata);
    static Result<> check_has_cqs(const pmlx_qp_init_attr& attr);
    static Result<u8> user_ts_format(u8 cap, bool wants_timestamps);
    Result<> check_transition(u32 from, u32 to, u32 mask) const;
    Error refuse(const char* verb) const;

    QpResources resources_;
    const Firmware& fw_;
    const QpTraits& traits_;
    bool sq_sig_all_;
    WqSizes sizes_{};
    Uar::Ref uar_;
};

inline Qp* to_qp(pmlx_qp* qp) { return static_cast<Qp*>(qp); }

} // namespace planar::mlx5
