// SPDX-License-Identifier: GPL-2.0
#include "wq.hpp"

namespace planar::mlx5 {

namespace {

Result<> check_flags(const Firmware& fw, u32 flags, u32 also_known) {
    const u32 known = also_known | (NicRq::can_strip_vlans(fw) ? IB_WQ_FLAGS_CVLAN_STRIPPING : 0);
    if (flags & ~known)
        return REFUSE(Error::unsupported, "a WQ's flags %#x can be only of %#x here", flags, known);
    return {};
}

Result<mlx5_ib_create_wq> read_create_ucmd(const pmlx_udata& udata) {
    const auto ucmd = TRY(read_ucmd<mlx5_ib_create_wq>(udata, sizeof(mlx5_ib_create_wq)));
    if (ucmd.comp_mask || ucmd.flags & ~MLX5_WQ_FLAG_SIGNATURE)
        return REFUSE(Error::unsupported,
                      "a WQ's udata has flags %#x, comp_mask %#x (1 is striding)", ucmd.flags,
                      ucmd.comp_mask);
    return ucmd;
}

Result<> check_size(const Firmware& fw, const mlx5_ib_create_wq& ucmd) {
    const u32 max_wqes = fw.limit(CAP_GEN(log_max_wq_sz));
    if (ucmd.rq_wqe_count == 0 || ucmd.rq_wqe_count & (ucmd.rq_wqe_count - 1) ||
        ucmd.rq_wqe_count > max_wqes)
        return REFUSE(Error::invalid, "rq_wqe_count %u is not a power of two up to %u",
                      ucmd.rq_wqe_count, max_wqes);
    const u32 stride = ucmd.rq_wqe_shift < 32 ? 1U << ucmd.rq_wqe_shift : 0;
    if (stride < MLX5_SEND_WQE_DS || stride > fw.cap(CAP_GEN(max_wqe_sz_rq)))
        return REFUSE(Error::invalid, "a WQ cannot have rq_wqe_shift %u", ucmd.rq_wqe_shift);
    return {};
}

u8 to_rq_state(u32 wq_state) {
    return wq_state == IB_WQS_RESET ? MLX5_RQC_STATE_RST
           : wq_state == IB_WQS_RDY ? MLX5_RQC_STATE_RDY
                                    : MLX5_RQC_STATE_ERR;
}

} // namespace

Result<Box<Wq>> Wq::create(const QpResources& resources, const pmlx_wq_init_attr& attr) {
    const Firmware& fw = resources.fw;
    if (!fw.is_ethernet() || !attr.udata)
        return REFUSE(Error::unsupported, "only a process on Ethernet can have a WQ");
    if (attr.wq_type != IB_WQT_RQ)
        return REFUSE(Error::invalid, "there are no WQs of type %u", attr.wq_type);
    TRY(check_flags(fw, attr.create_flags,
                    fw.cap(CAP_GEN(end_pad)) ? IB_WQ_FLAGS_PCI_WRITE_END_PADDING : 0));
    const pmlx_udata& udata = *attr.udata;
    const auto ucmd = TRY(read_create_ucmd(udata));
    TRY(check_size(fw, ucmd));
    const u32 user_index = TRY(Ucontext::of(udata).user_index(ucmd.user_index));
    const u32 stride = 1U << ucmd.rq_wqe_shift;

    auto wq = TRY(make_box<Wq>(resources));
    wq->memory_ = TRY(
        QueueMemory::pin(udata, ucmd.buf_addr, size_t{ucmd.rq_wqe_count} * stride, ucmd.db_addr));
    TRY(wq->rq_.create(fw,
                       {*to_pd(attr.pd), *to_cq(attr.cq), user_index, wq->memory_,
                        wq->memory_.dbr_addr(), ucmd.rq_wqe_count, stride},
                       {.strips_vlans = (attr.create_flags & IB_WQ_FLAGS_CVLAN_STRIPPING) != 0,
                        .pads_end = (attr.create_flags & IB_WQ_FLAGS_PCI_WRITE_END_PADDING) != 0,
                        .is_signed = (ucmd.flags & MLX5_WQ_FLAG_SIGNATURE) != 0}));
    TRY(resources.events.subscribe(wq->subscription_, wq->number(), attr.ibwq));
    TRY(write_length_as_resp(udata));
    return wq;
}

Wq::~Wq() {
    if (!rq_.destroy_finally())
        memory_.quarantine(fw_);
}

Result<> Wq::modify(const pmlx_wq_attr& attr) const {
    TRY(check_udata_cleared(*attr.udata, 0));
    const u32 changed = attr.mask & IB_WQ_FLAGS ? attr.flags_mask : 0;
    TRY(check_flags(fw_, changed, 0));

    NicRq::Changes changes;
    if (changed)
        changes.strips_vlans = (attr.flags & IB_WQ_FLAGS_CVLAN_STRIPPING) != 0;
    if (attr.curr_wq_state == IB_WQS_RESET && attr.wq_state == IB_WQS_RDY &&
        fw_.cap(CAP_GEN(modify_rq_counter_set_id)))
        changes.counter_set_id = q_counter_.id();
    return rq_.modify(fw_, to_rq_state(attr.curr_wq_state), to_rq_state(attr.wq_state), changes);
}

} // namespace planar::mlx5
