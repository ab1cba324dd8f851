// SPDX-License-Identifier: GPL-2.0
#include "qp.hpp"

namespace planar::mlx5 {
namespace {

constexpr u32 no_blue_flame_register = 1U << 31;

u8 service_of(u32 type) {
    switch (type) {
    case PLANAR_QPT_SMI:
        return MLX5_QPC_ST_QP0;
    case PLANAR_QPT_GSI:
        return MLX5_QPC_ST_QP1;
    case PLANAR_QPT_RC:
        return MLX5_QPC_ST_RC;
    case PLANAR_QPT_UC:
        return MLX5_QPC_ST_UC;
    case PLANAR_QPT_UD:
        return MLX5_QPC_ST_UD;
    case umr_qp_type:
        return MLX5_QPC_ST_REG_UMR;
    default:
        return MLX5_QPC_ST_XRC;
    }
}

} // namespace

Result<pmlx_abi_qp> read_qp_request(const pmlx_user& user) {
    constexpr u32 known_flags =
        PMLX_QP_FLAG_SCATTER_CQE | PMLX_QP_FLAG_ALLOW_SCATTER_CQE | PMLX_QP_FLAG_UAR_PAGE_INDEX;
    const auto given = TRY(read_request<pmlx_abi_qp>(user, offsetof(pmlx_abi_qp, sq_buf_addr)));
    if (given.flags & ~known_flags || given.ece_options || given.dci_streams)
        return Error::unsupported;
    if (!(given.flags & PMLX_QP_FLAG_UAR_PAGE_INDEX) || given.reserved)
        return Error::invalid;
    return given;
}

Result<> write_qp_reply(const pmlx_user& user) {
    return write_reply(user, no_blue_flame_register, 0);
}

Qp::KernelQueues::KernelQueues(const Qp& qp, Srq* shared)
    : sends{qp.resources_.firmware, qp.memory_, qp.shape_,
            qp.resources_.doorbell, qp.type_,   qp.signal_all_},
      receives{qp.memory_, qp.shape_, shared} {}

Qp::Qp(const QpResources& resources, const pmlx_qp_request& request)
    : resources_{resources}, type_{request.type}, path_{request.path}, flags_{request.flags},
      signal_all_{request.signal_all} {}

Result<Box<Qp>> Qp::create(const QpResources& resources, const pmlx_qp_request& given) {
    const u32 known_flags = resources.firmware.capability(CAPABILITY(block_lb_mc))
                                ? u32{PMLX_QP_CREATE_BLOCK_MULTICAST_LOOPBACK}
                                : 0;
    if (given.flags & ~known_flags || (given.type == PLANAR_QPT_XRC_INI && !given.user))
        return Error::unsupported;
    auto qp = TRY(make_box<Qp>(resources, given));
    pmlx_qp_request request = given;
    if (service_of(request.type) == MLX5_QPC_ST_XRC)
        TRY(qp->fill_in_xrc(request));
    if (request.srq)
        request.sizes.receives = request.sizes.receive_segments = 0;
    if (!request.send_cq || !request.receive_cq)
        return Error::invalid;
    qp->pd_ = static_cast<Pd*>(request.pd);
    qp->send_cq_ = static_cast<Cq*>(request.send_cq);
    qp->receive_cq_ = static_cast<Cq*>(request.receive_cq);

    Poster poster{.user_index = no_user_index};
    if (request.type != PLANAR_QPT_XRC_TGT) // which has no queues
        poster =
            TRY(request.user ? qp->take_user_memory(request) : qp->take_kernel_memory(request));
    TRY(qp->start(request, poster));
    if (request.user)
        TRY(write_qp_reply(*request.user));
    return qp;
}

Result<> Qp::fill_in_xrc(pmlx_qp_request& request) {
    const auto& spare = *TRY(resources_.placeholders.get(resources_.firmware, resources_.events));
    request.srq = spare.srq.get();
    request.receive_cq = spare.cq.get();
    if (type_ == PLANAR_QPT_XRC_INI) {
        request.xrcd = spare.xrcd.get();
    } else {
        request.pd = spare.pd.get();
        request.send_cq = spare.cq.get();
    }
    return {};
}

Result<Qp::Poster> Qp::take_kernel_memory(const pmlx_qp_request& request) {
    shape_ = TRY(QueueShape::parse(resources_.firmware, type_, request.sizes));
    memory_ = TRY(QueueMemory::create(resources_.firmware, shape_.bytes()));
    queues_ = TRY(make_box<KernelQueues>(*this, static_cast<Srq*>(request.srq)));
    TRY(queues_->sends.allocate());
    TRY(queues_->receives.allocate());
    return Poster{resources_.doorbell.uar, no_user_index};
}

Result<Qp::Poster> Qp::take_user_memory(const pmlx_qp_request& request) {
    const pmlx_user& user = *request.user;
    const auto given = TRY(read_qp_request(user));
    if (given.sq_buf_addr)
        return Error::invalid;
    is_users_ = true;
    shape_ = TRY(QueueShape::parse(resources_.firmware, request.sizes, given));
    const u32 user_index = TRY(Context::of(user).user_index(given.uidx));
    page_ = TRY(Context::of(user).hold_page(given.bfreg_index));
    memory_ = TRY(QueueMemory::pin(user, given.buf_addr, shape_.bytes(), given.db_addr));
    return Poster{given.bfreg_index, user_index, given.flags};
}

// What every command about this QP repeats. A CQ that it never uses is named only at creation.
void Qp::describe(Writer<LAYOUT(qpc)> context) const {
    context.set(IFC(qpc, st), service_of(type_));
    context.set(IFC(qpc, pm_state), MLX5_QPC_PM_STATE_MIGRATED);
    context.set(IFC(qpc, pd), pd_->number());
    if (type_ != PLANAR_QPT_XRC_TGT)
        context.set(IFC(qpc, cqn_snd), send_cq_->number());
    if (type_ <= PLANAR_QPT_UD)
        context.set(IFC(qpc, cqn_rcv), receive_cq_->number());
}

// Lets the adapter put a short message in its completion, from which libmlx5 copies it.
void Qp::describe_scatter(Writer<LAYOUT(qpc)> context, u32 flags) const {
    if (!(flags & PMLX_QP_FLAG_SCATTER_CQE) ||
        !resources_.firmware.capability(CAPABILITY(sctr_data_cqe)))
        return;
    if (type_ == PLANAR_QPT_RC || type_ == PLANAR_QPT_UC)
        context.set(IFC(qpc, cs_res), MLX5_QPC_CS_RES_UP_TO_32B);
    if (type_ == PLANAR_QPT_RC && (signal_all_ || flags & PMLX_QP_FLAG_ALLOW_SCATTER_CQE))
        context.set(IFC(qpc, cs_req), MLX5_QPC_CS_REQ_UP_TO_32B);
}

Result<> Qp::start(const pmlx_qp_request& request, const Poster& poster) {
    constexpr u8 own_receives = 0, shared_receives = 1, no_receives = 3;
    const Firmware& firmware = resources_.firmware;
    COMMAND(create_qp, CREATE_QP) command{memory_.page_list_size()};
    const auto context = command.in().at(IFC(create_qp_in, qpc));
    describe(context);
    context.set(IFC(qpc, cqn_snd), send_cq_->number());
    context.set(IFC(qpc, cqn_rcv), receive_cq_->number());
    if (type_ == umr_qp_type) { // it works on keys of any PD, and gets its own only with INIT
        context.set(IFC(qpc, pd), 0);
        context.set(IFC(qpc, latency_sensitive), true);
    }
    describe_scatter(context, poster.flags);
    context.set(IFC(qpc, rq_type), request.srq             ? shared_receives
                                   : shape_.sizes.receives ? own_receives
                                                           : no_receives);
    if (shape_.sizes.receives) {
        context.set(IFC(qpc, log_rq_size), std::countr_zero(shape_.sizes.receives));
        context.set(IFC(qpc, log_rq_stride), std::countr_zero(shape_.sizes.receive_segments));
    }
    if (request.srq)
        context.set(IFC(qpc, srqn_rmpn_xrqn), static_cast<Srq*>(request.srq)->number());
    if (request.xrcd)
        context.set(IFC(qpc, xrcd), static_cast<Xrcd*>(request.xrcd)->number());
    context.set(IFC(qpc, no_sq), shape_.send_blocks == 0);
    context.set(IFC(qpc, log_sq_size), std::bit_width(shape_.send_blocks >> 1));
    context.set(IFC(qpc, log_page_size), memory_.log_page_size());
    context.set(IFC(qpc, page_offset), memory_.page_offset());
    context.set(IFC(qpc, dbr_addr), memory_.record_address());
    context.set(IFC(qpc, uar_page), poster.uar);
    context.set(IFC(qpc, block_lb_mc), (flags_ & PMLX_QP_CREATE_BLOCK_MULTICAST_LOOPBACK) != 0);
    // Either would let a process name any physical page.
    context.set(IFC(qpc, rlky), static_cast<bool>(queues_));
    context.set(IFC(qpc, fre), static_cast<bool>(queues_));
    const bool stamps = send_cq_->wants_timestamps() || receive_cq_->wants_timestamps();
    context.set(IFC(qpc, ts_format),
                timestamp_format(firmware.capability(IFC(roce_cap, qp_ts_format)), stamps));
    if (firmware.capability(CAPABILITY(cqe_version)) == 1)
        context.set(IFC(qpc, user_index), poster.user_index);
    memory_.list_pages(command.in(), IFC(create_qp_in, pas));
    TRY(object_.create(firmware, command, IFC(create_qp_out, qpn)));

    resources_.events.subscribe(subscription_, QueueEvents::Kind::qp, object_.number(),
                                request.owner);
    if (queues_) {
        queues_->sends.number = queues_->receives.number = object_.number();
        queues_->sends.owner = queues_->receives.owner = request.owner;
        queues_->receives.reports_pkey = type_ == PLANAR_QPT_GSI;
        // ib_cm takes a flushed MAD for one that it cancelled, and tells nobody. The NFS client
        // would wait for its disconnection for ever, and the device's removal for the client.
        if (type_ == PLANAR_QPT_GSI)
            queues_->sends.status_when_dead = PMLX_WC_GENERAL_ERR;
        queues_->receives.is_on_ethernet = firmware.is_ethernet();
        send_cq_->attach(queues_->sends);
        receive_cq_->attach(queues_->receives);
    }
    return {};
}

// Should this fail, destroying may still stop the QP.
Result<> Qp::wind_down() {
    if (!object_.exists())
        return {};
    memberships_.leave_all(resources_.firmware, object_.number());
    return modify({.mask = PMLX_QP_STATE, .state = PLANAR_QPS_RESET});
}

Result<> Qp::try_destroy() {
    static_cast<void>(wind_down());
    return object_.try_destroy();
}

Qp::~Qp() {
    const Result<> reset = wind_down();
    if (!object_.give_up())
        memory_.quarantine(resources_.firmware);
    if (queues_ && !reset) // or a later QP of this number would get its completions
        purge_completions();
    if (queues_) {
        send_cq_->detach(queues_->sends);
        receive_cq_->detach(queues_->receives);
    }
}

// ib_core numbers the two management QPs as the wire does.
pmlx_qp_facts Qp::facts() const {
    return {.number = type_ <= PLANAR_QPT_GSI ? type_ : object_.number(),
            .sizes = shape_.sizes,
            .flags = flags_,
            .signal_all = signal_all_};
}

Result<> Qp::set_membership(const Gid& group, bool is_member) {
    return is_member ? memberships_.join(resources_.firmware, object_.number(), group)
                     : memberships_.leave(resources_.firmware, object_.number(), group);
}

} // namespace planar::mlx5
