// SPDX-License-Identifier: GPL-2.0
#include "transport_qp.hpp"

namespace planar::mlx5 {

TransportQp::KernelQueues::KernelQueues(const TransportQp& qp, Srq* srq)
    : sq{qp.fw_, qp.memory_, qp.sizes_, qp.bfreg(), qp.traits_, qp.sq_sig_all_},
      rq{qp.fw_, qp.memory_, qp.sizes_, srq} {}

Result<> TransportQp::init(const pmlx_qp_init_attr& given) {
    TRY(check_create_flags(fw_.cap(CAP_GEN(block_lb_mc)) ? IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK
                                                         : 0));
    pmlx_qp_init_attr attr = given;
    placeholders_ = TRY(resources_.placeholders.get(fw_, resources_.events));
    add_placeholders(attr);
    if (traits_.is_dc && (attr.cap.max_recv_wr || attr.cap.max_recv_sge))
        return REFUSE(Error::invalid, "a DC initiator has no RQ");
    if (attr.srq)
        attr.cap.max_recv_wr = attr.cap.max_recv_sge = 0;
    TRY(check_has_cqs(attr));
    pd_ = to_pd(attr.pd);
    send_cq_ = to_cq(attr.send_cq);
    recv_cq_ = to_cq(attr.recv_cq);
    lacks_smi_ =
        traits_.sends_smps && path_.plane == 0 && !resources_.ports[path_.port - 1].facts.has_smi;

    UarInfo uar;
    if (traits_.has_sq || traits_.has_rq)
        uar = TRY(attr.udata ? pin_user_queues(attr) : alloc_kernel_queues(attr));
    TRY(create_in_firmware(attr, uar));
    TRY(resources_.events.subscribe(subscription_, QueueEvents::QueueType::qp, qpn(), attr.ibqp));
    return kernel_ ? attach_to_cqs(attr.ibqp) : Result<>{};
}

void TransportQp::add_placeholders(pmlx_qp_init_attr& attr) const {
    if (traits_.has_sq)
        attr.xrcd =
            (attr.srq ? placeholders_->xrcd_with_srq : placeholders_->xrcd_without_srq).get();
    if (!traits_.is_xrc)
        return;
    attr.srq = placeholders_->xrc_srq.get();
    attr.recv_cq = placeholders_->cq.get();
    if (!traits_.has_sq) {
        attr.pd = placeholders_->pd.get();
        attr.send_cq = placeholders_->cq.get();
    }
}

bool TransportQp::is_latency_sensitive() const {
    return traits_.is_latency_sensitive && !fw_.cap(qp_latency_sensitive_disable);
}

// The flag and the fast-path bfreg go together.
pmlx_bfreg& TransportQp::bfreg() const {
    return is_latency_sensitive() ? resources_.fp_bfreg : resources_.bfreg;
}

Result<TransportQp::UarInfo> TransportQp::alloc_kernel_queues(const pmlx_qp_init_attr& attr) {
    sizes_ = TRY(WqSizes::for_kernel(fw_, traits_, attr.cap));
    memory_ = TRY(QueueMemory::alloc(fw_, sizes_.rq_bytes() + sizes_.sq_bytes()));
    kernel_ = TRY(make_box<KernelQueues>(*this, to_srq(attr.srq)));
    TRY(kernel_->sq.init());
    TRY(kernel_->rq.init());
    return UarInfo{.uar_page = bfreg().uar_index};
}

Result<TransportQp::UarInfo> TransportQp::pin_user_queues(const pmlx_qp_init_attr& attr) {
    const pmlx_udata& udata = *attr.udata;
    const auto ucmd = TRY(
        read_create_ucmd(udata, MLX5_QP_FLAG_SIGNATURE | MLX5_QP_FLAG_SCATTER_CQE |
                                    MLX5_QP_FLAG_ALLOW_SCATTER_CQE | MLX5_QP_FLAG_UAR_PAGE_INDEX));
    if (ucmd.sq_buf_addr)
        return REFUSE(Error::invalid, "a QP of type %s has no sq_buf_addr of its own",
                      traits_.name);
    is_user_ = true;
    sizes_ = TRY(WqSizes::for_user(fw_, attr.cap, ucmd));
    const u32 user_index = TRY(Ucontext::of(udata).user_index(ucmd.uidx));
    uar_ = TRY(get_uar(udata, ucmd));
    memory_ = TRY(QueueMemory::pin(udata, ucmd.buf_addr, sizes_.rq_bytes() + sizes_.sq_bytes(),
                                   ucmd.db_addr));
    return UarInfo{ucmd.bfreg_index, user_index, ucmd.flags, ucmd.ece_options};
}

// Every command about the QP repeats these. A CQ that it never uses is named only at creation.
void TransportQp::set_common_fields(Qpc qpc) const {
    qpc.set(IFC(qpc, st), traits_.st);
    qpc.set(IFC(qpc, pm_state), MLX5_QPC_PM_STATE_MIGRATED);
    qpc.set(IFC(qpc, pd), pd_->number());
    qpc.set(IFC(qpc, deth_sqpn), traits_.sends_as_qp1);
    // As under mlx5_ib, a DCI names its CQs only as it is created.
    if (traits_.is_dc)
        return;
    if (traits_.has_sq)
        qpc.set(IFC(qpc, cqn_snd), send_cq_->cqn());
    if (traits_.has_rq)
        qpc.set(IFC(qpc, cqn_rcv), recv_cq_->cqn());
}

// The adapter may then put a short message in its CQE, from which libmlx5 copies it.
void TransportQp::set_scatter_to_cqe(Qpc qpc, u32 ucmd_flags) const {
    if (!(ucmd_flags & MLX5_QP_FLAG_SCATTER_CQE) || !fw_.cap(CAP_GEN(sctr_data_cqe)))
        return;
    const auto is_wide = [](const Cq* cq) { return cq->cqe_size() > sizeof(mlx5_cqe64); };
    if (traits_.scatters_responses)
        qpc.set(IFC(qpc, cs_res),
                is_wide(recv_cq_) ? MLX5_QPC_CS_RES_UP_TO_64B : MLX5_QPC_CS_RES_UP_TO_32B);
    const bool can_scatter =
        !traits_.is_dc || is_wide(send_cq_) || fw_.cap(CAP_GEN(dc_req_scat_data_cqe));
    if (traits_.scatters_requests && can_scatter &&
        (sq_sig_all_ || ucmd_flags & MLX5_QP_FLAG_ALLOW_SCATTER_CQE))
        qpc.set(IFC(qpc, cs_req),
                is_wide(send_cq_) ? MLX5_QPC_CS_REQ_UP_TO_64B : MLX5_QPC_CS_REQ_UP_TO_32B);
}

// Without RoCE, its page of capabilities is all zeros, which would promise a free-running clock.
Result<u8> TransportQp::ts_format() const {
    const u8 cap =
        fw_.info().has_roce ? fw_.cap(CAP_ROCE(qp_ts_format)) : fw_.cap(CAP_GEN(sq_ts_format));
    if (!is_user_)
        return cap == MLX5_TIMESTAMP_FORMAT_CAP_FREE_RUNNING
                   ? u8{MLX5_TIMESTAMP_FORMAT_FREE_RUNNING}
                   : u8{MLX5_TIMESTAMP_FORMAT_DEFAULT};
    constexpr auto none = Cq::Timestamps::none;
    const auto of_sends = send_cq_->timestamps(), of_receives = recv_cq_->timestamps();
    if (of_sends != none && of_receives != none && of_sends != of_receives)
        return REFUSE(Error::unsupported, "a QP's two CQs want timestamps of different clocks");
    return user_ts_format(cap, of_sends != none ? of_sends : of_receives);
}

Result<> TransportQp::create_in_firmware(const pmlx_qp_init_attr& attr, const UarInfo& uar) {
    const pmlx_qp_cap& cap = sizes_.cap;
    COMMAND(create_qp, CREATE_QP) command{memory_.pas_size()};
    const auto qpc = command.in().at(IFC(create_qp_in, qpc));
    set_common_fields(qpc);
    qpc.set(IFC(qpc, cqn_snd), send_cq_->cqn());
    qpc.set(IFC(qpc, cqn_rcv), recv_cq_->cqn());
    // As under mlx5_ib, such a QP gets its own PD only with INIT.
    if (traits_.spans_pds)
        qpc.set(IFC(qpc, pd), 0);
    qpc.set(IFC(qpc, latency_sensitive), is_latency_sensitive());
    set_scatter_to_cqe(qpc, uar.ucmd_flags);
    qpc.set(IFC(qpc, wq_signature), (uar.ucmd_flags & MLX5_QP_FLAG_SIGNATURE) != 0);
    qpc.set(IFC(qpc, rq_type), attr.srq || traits_.is_dc ? MLX5_SRQ_RQ
                               : cap.max_recv_wr         ? MLX5_NON_ZERO_RQ
                                                         : MLX5_ZERO_LEN_RQ);
    if (cap.max_recv_wr) {
        qpc.set(IFC(qpc, log_rq_size), std::countr_zero(cap.max_recv_wr));
        qpc.set(IFC(qpc, log_rq_stride), std::countr_zero(sizes_.rq_stride / MLX5_SEND_WQE_DS));
    }
    qpc.set(IFC(qpc, srqn_rmpn_xrqn), (to_srq(attr.srq) ?: placeholders_->srq.get())->srqn());
    if (attr.xrcd)
        qpc.set(IFC(qpc, xrcd), to_xrcd(attr.xrcd)->number());
    qpc.set(IFC(qpc, no_sq), sizes_.sq_wqebbs == 0);
    qpc.set(IFC(qpc, log_sq_size), std::bit_width(sizes_.sq_wqebbs >> 1));
    qpc.set(IFC(qpc, log_page_size), memory_.log_page_size());
    qpc.set(IFC(qpc, page_offset), memory_.page_offset());
    qpc.set(IFC(qpc, dbr_addr), memory_.dbr_addr());
    qpc.set(IFC(qpc, uar_page), uar.uar_page);
    qpc.set(IFC(qpc, block_lb_mc), (create_flags_ & IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK) != 0);
    if (create_flags_ & IB_QP_CREATE_PCI_WRITE_END_PADDING)
        qpc.set(IFC(qpc, end_padding_mode), MLX5_WQ_END_PAD_MODE_ALIGN);
    // The reserved lkey and fast registration would each let a process name any physical page.
    qpc.set(IFC(qpc, rlky), static_cast<bool>(kernel_));
    qpc.set(IFC(qpc, fre), static_cast<bool>(kernel_));
    qpc.set(IFC(qpc, ts_format), TRY(ts_format()));
    if (fw_.cap(CAP_GEN(cqe_version)) == 1)
        qpc.set(IFC(qpc, user_index), uar.user_index);
    memory_.set_pas(command.in(), IFC(create_qp_in, pas));
    const bool has_ece = fw_.cap(CAP_GEN(ece_support));
    command.in().set(IFC(create_qp_in, ece), has_ece ? uar.ece : 0);
    TRY(qpn_.create(fw_, command, IFC(create_qp_out, qpn)));
    initial_ece_ = has_ece ? command.out().get(IFC(create_qp_out, ece)) : 0;
    return {};
}

Result<> TransportQp::attach_to_cqs(ib_qp* ibqp) {
    auto& [sq, rq] = *kernel_;
    sq.qpn = rq.qpn = qpn();
    sq.ibqp = rq.ibqp = ibqp;
    sq.status_when_dead = traits_.send_status_when_dead;
    rq.reports_pkey = traits_.reports_pkey;
    rq.is_roce = fw_.is_ethernet();
    TRY(send_cq_->attach(sq));
    return recv_cq_->attach(rq);
}

Result<> TransportQp::detach_and_reset() {
    if (!qpn_.exists())
        return {};
    mcast_.detach_all(fw_, qpn());
    return modify({.mask = IB_QP_STATE, .qp_state = IB_QPS_RESET});
}

// If the reset fails, the destroy may still stop the QP.
Result<> TransportQp::destroy() {
    static_cast<void>(detach_and_reset());
    return qpn_.destroy();
}

TransportQp::~TransportQp() {
    const Result<> reset = detach_and_reset();
    if (!qpn_.destroy_finally())
        memory_.quarantine(fw_);
    if (!kernel_)
        return;
    // A reset cleans the CQs. Without one, a later QP of this number would get these CQEs.
    if (!reset)
        clean_cqs();
    send_cq_->detach(kernel_->sq);
    recv_cq_->detach(kernel_->rq);
}

// ib_core numbers QP0 and QP1 as the wire does, and those numbers are also their types.
pmlx_qp_info TransportQp::info() const {
    return {.qp_num = traits_.is_special ? traits_.type : qpn(),
            .cap = sizes_.cap,
            .create_flags = create_flags_,
            .sq_sig_all = sq_sig_all_};
}

Result<> TransportQp::post_send(const ib_send_wr* wr, const ib_send_wr*& bad_wr) {
    if (!kernel_) [[unlikely]]
        return Qp::post_send(wr, bad_wr);
    if (lacks_smi_) [[unlikely]]
        return refuse_chain(
            wr, bad_wr,
            REFUSE(Error::not_permitted, "port %u lacks has_smi, so sends no SMPs", path_.port));
    const Result<> posted = kernel_->sq.post_send(wr, bad_wr);
    send_cq_->wake_if_dead();
    return posted;
}

Result<> TransportQp::post_recv(const ib_recv_wr* wr, const ib_recv_wr*& bad_wr) {
    if (!kernel_) [[unlikely]]
        return Qp::post_recv(wr, bad_wr);
    const Result<> posted = kernel_->rq.post_recv(wr, bad_wr);
    recv_cq_->wake_if_dead();
    return posted;
}

} // namespace planar::mlx5
