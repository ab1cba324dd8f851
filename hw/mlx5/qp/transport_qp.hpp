// SPDX-License-Identifier: GPL-2.0
// A QP that is one object in firmware, with a QP context. transport_qp.cpp makes and destroys it,
// and transitions.cpp takes it through its states.
//
// Lock order: state_, then a CQ's lock or a work queue's. Commands are sent under state_, and the
// QP's event handler may be called under it once firmware is dead.
#pragma once

#include "../queue/rq.hpp"
#include "../queue/sq.hpp"
#include "mcast.hpp"
#include "qp.hpp"

namespace planar::mlx5 {

class TransportQp final : public Qp {
public:
    TransportQp(const QpResources& resources, const QpTraits& traits, const pmlx_qp_init_attr& attr)
        : Qp{resources, traits, attr}, path_{attr.path} {}
    ~TransportQp() override;
    Result<> destroy() override;

    pmlx_qp_info info() const override;
    Result<> modify(const pmlx_qp_attr& attr) override;
    Result<pmlx_qp_attr> query() override;

    Result<> post_send(const ib_send_wr* wr, const ib_send_wr*& bad_wr) override;
    Result<> post_recv(const ib_recv_wr* wr, const ib_recv_wr*& bad_wr) override;
    // The driver posts to its own QPs directly.
    Sq& sq() const { return kernel_->sq; }
    // It stops the WQEs that are posted, and takes no lock. The QP can then only be destroyed.
    Result<> halt() const { return to_reset_or_error(MLX5_CMD_OP_2ERR_QP); }
    Result<> attach_mcast(const Gid& mgid) override { return mcast_.attach(fw_, qpn(), mgid); }
    Result<> detach_mcast(const Gid& mgid) override { return mcast_.detach(fw_, qpn(), mgid); }
    Result<> bind_counter(QpCounter& counter) override;
    void unbind_counter() override;

private:
    using Qpc = Writer<LAYOUT(qpc)>;

    // A process keeps its queues' state itself.
    struct KernelQueues {
        KernelQueues(const TransportQp& qp, Srq* srq);

        Sq sq;
        Rq rq;
    };
    // What the QP context needs to know of whoever rings the QP's doorbell.
    struct UarInfo {
        u32 uar_page = 0;
        u32 user_index = default_uidx;
        u32 ucmd_flags = 0;
        u32 ece = 0;
    };
    // Firmware takes the access flags and the read depth together, so one is kept while the other
    // changes.
    struct Attributes {
        u32 qp_state = IB_QPS_RESET;
        u32 qp_access_flags = 0;
        u8 max_dest_rd_atomic = 0;
    };
    struct State : Attributes {
        CounterBinding counter;
    };

    u32 qpn() const { return qpn_.number(); }

    Result<> init(const pmlx_qp_init_attr& attr) override;
    void add_placeholders(pmlx_qp_init_attr& attr) const;
    Result<UarInfo> alloc_kernel_queues(const pmlx_qp_init_attr& attr);
    Result<UarInfo> pin_user_queues(const pmlx_qp_init_attr& attr);
    Result<u8> ts_format() const;
    bool is_latency_sensitive() const;
    pmlx_bfreg& bfreg() const;
    Result<> create_in_firmware(const pmlx_qp_init_attr& attr, const UarInfo& uar);
    Result<> attach_to_cqs(ib_qp* ibqp);
    void set_common_fields(Qpc qpc) const;
    void set_scatter_to_cqe(Qpc qpc, u32 ucmd_flags) const;
    Result<> detach_and_reset();

    Result<> check_supported(const pmlx_qp_attr& attr, u32 from) const;
    Result<> to_reset_or_error(u16 opcode) const;
    Result<u32> advance(const pmlx_qp_attr& attr, u32 from, const Attributes& next, u32 ece,
                        CounterBinding& counter) const;
    u32 set_tx_affinity(Qpc qpc, const pmlx_qp_attr& attr, u32 from) const;
    Result<> set_attributes(Qpc qpc, const pmlx_qp_attr& attr, const Attributes& next) const;
    Result<> move_to_wanted_counter(State& state) const;
    void clean_cqs() const;
    void update_kernel_queues(u32 from, u32 to);

    planar_path path_;
    bool is_user_ = false;
    bool lacks_smi_ = false;
    const Placeholders::Objects* placeholders_ = nullptr;
    const Pd* pd_ = nullptr;
    Cq* send_cq_ = nullptr;
    Cq* recv_cq_ = nullptr;
    QueueMemory memory_;
    Box<KernelQueues> kernel_;
    Locked<State> state_{"planar_mlx5_qp"};
    McastGroups mcast_;
    OWNED(destroy_qp, DESTROY_QP, qpn) qpn_;
    QueueEvents::Subscription subscription_;
};

} // namespace planar::mlx5
