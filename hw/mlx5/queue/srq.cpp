// SPDX-License-Identifier: GPL-2.0
#include "srq.hpp"

#include "sge.hpp"

namespace planar::mlx5 {
namespace {

// A WQE names the next one in 16 bits.
constexpr u32 max_wqe_count = 1U << 16;
constexpr u32 next_seg_ds = ds_of<mlx5_wqe_srq_next_seg>;

} // namespace

u32 Srq::max_srq_sge(const Firmware& fw) {
    const u32 ds = std::bit_floor(fw.cap(CAP_GEN(max_wqe_sz_rq)) / MLX5_SEND_WQE_DS);
    return at_least(ds, next_seg_ds) - next_seg_ds;
}

Result<Box<Srq>> Srq::create(const Firmware& fw, QueueEvents& events,
                             const pmlx_srq_init_attr& attr) {
    const bool is_xrc = attr.srq_type == IB_SRQT_XRC;
    if (!is_xrc && attr.srq_type != IB_SRQT_BASIC)
        return REFUSE(Error::unsupported, "there are no SRQs of type %u", attr.srq_type);
    if (is_xrc && !attr.xrcd)
        return REFUSE(Error::unsupported, "an XRC SRQ needs an XRC domain");
    const u32 max_wr = at_most(fw.limit(CAP_GEN(log_max_srq_sz)), max_wqe_count) - 1;
    if (attr.max_wr > max_wr)
        return REFUSE(Error::invalid, "an SRQ's max_wr %u is above %u", attr.max_wr, max_wr);
    if (attr.max_sge > max_srq_sge(fw))
        return REFUSE(Error::invalid, "an SRQ's max_sge %u is above %u", attr.max_sge,
                      max_srq_sge(fw));
    // libmlx5 sizes its buffer by the same rule.
    const u32 stride = std::bit_ceil(at_least(attr.max_sge, 1U) + next_seg_ds) * MLX5_SEND_WQE_DS;
    auto srq = TRY(make_box<Srq>(fw, is_xrc, std::bit_ceil(attr.max_wr + 1), stride));
    const u32 user_index =
        TRY(attr.udata ? srq->pin_user_memory(*attr.udata) : srq->alloc_kernel_memory());
    TRY(is_xrc ? srq->create_xrc_srq(attr, user_index) : srq->create_rmp(attr));
    TRY(events.subscribe(srq->subscription_, srq->srqn(), attr.ibsrq));
    if (attr.udata)
        TRY(write_resp(*attr.udata, srq->srqn()));
    return srq;
}

Srq::~Srq() {
    if (!(is_xrc_ ? xrc_srq_.destroy_finally() : rmp_.destroy_finally()))
        memory_.quarantine(fw_);
}

Result<u32> Srq::alloc_kernel_memory() {
    memory_ = TRY(QueueMemory::alloc(fw_, size_t{wqe_count_} * stride_));
    auto slots = TRY(Array<Slot>::create(wqe_count_));
    auto list = free_list_.lock();
    std::swap(list->slots, slots);
    for (u32 index = 0; index < wqe_count_; ++index)
        link(*list, index, (index + 1) % wqe_count_);
    list->tail = wqe_count_ - 1;
    return default_uidx;
}

Result<u32> Srq::pin_user_memory(const pmlx_udata& udata) {
    const auto ucmd =
        TRY(read_ucmd<mlx5_ib_create_srq>(udata, offsetof(mlx5_ib_create_srq, reserved0)));
    if (ucmd.flags & ~MLX5_SRQ_FLAG_SIGNATURE)
        return REFUSE(Error::unsupported, "an SRQ's udata has the flags %#x", ucmd.flags);
    if (ucmd.reserved0 || ucmd.reserved1)
        return REFUSE(Error::invalid, "a reserved field of an SRQ's udata is not zero");
    is_signed_ = ucmd.flags & MLX5_SRQ_FLAG_SIGNATURE;
    memory_ =
        TRY(QueueMemory::pin(udata, ucmd.buf_addr, size_t{wqe_count_} * stride_, ucmd.db_addr));
    return is_xrc_ ? Ucontext::of(udata).user_index(ucmd.uidx) : default_uidx;
}

Result<> Srq::create_rmp(const pmlx_srq_init_attr& attr) {
    COMMAND(create_rmp, CREATE_RMP) command{memory_.pas_size()};
    command.in().set(IFC(create_rmp_in, ctx.state), MLX5_RMPC_STATE_RDY);
    const auto wq = command.in().at(IFC(create_rmp_in, ctx.wq));
    wq.set(IFC(wq, wq_signature), is_signed_);
    wq.set(IFC(wq, log_wq_sz), std::countr_zero(wqe_count_));
    wq.set(IFC(wq, log_wq_stride), std::countr_zero(stride_));
    wq.set(IFC(wq, log_wq_pg_sz), memory_.log_page_size());
    wq.set(IFC(wq, page_offset), memory_.page_offset());
    wq.set(IFC(wq, pd), to_pd(attr.pd)->number());
    wq.set(IFC(wq, dbr_addr), memory_.dbr_addr());
    memory_.set_pas(wq, IFC(wq, pas));
    return rmp_.create(fw_, command, IFC(create_rmp_out, rmpn));
}

Result<> Srq::create_xrc_srq(const pmlx_srq_init_attr& attr, u32 user_index) {
    COMMAND(create_xrc_srq, CREATE_XRC_SRQ) command{memory_.pas_size()};
    const auto srqc = command.in().at(IFC(create_xrc_srq_in, xrc_srq_context_entry));
    srqc.set(IFC(xrc_srqc, wq_signature), is_signed_);
    srqc.set(IFC(xrc_srqc, log_xrc_srq_size), std::countr_zero(wqe_count_));
    srqc.set(IFC(xrc_srqc, log_rq_stride), std::countr_zero(stride_ / MLX5_SEND_WQE_DS));
    srqc.set(IFC(xrc_srqc, log_page_size), memory_.log_page_size());
    srqc.set(IFC(xrc_srqc, page_offset), memory_.page_offset());
    srqc.set(IFC(xrc_srqc, pd), to_pd(attr.pd)->number());
    srqc.set(IFC(xrc_srqc, xrcd), to_xrcd(attr.xrcd)->number());
    srqc.set(IFC(xrc_srqc, cqn), to_cq(attr.cq)->cqn());
    if (fw_.cap(CAP_GEN(cqe_version)) == 1)
        srqc.set(IFC(xrc_srqc, user_index), user_index);
    // The lower field leaves out the address's last two bits.
    srqc.set(IFC(xrc_srqc, db_record_addr_h), memory_.dbr_addr() >> 32);
    srqc.set(IFC(xrc_srqc, db_record_addr_l), static_cast<u32>(memory_.dbr_addr()) >> 2);
    memory_.set_pas(command.in(), IFC(create_xrc_srq_in, pas));
    return xrc_srq_.create(fw_, command, IFC(create_xrc_srq_out, xrc_srqn));
}

Result<> Srq::modify(u32 mask, u32 srq_limit) const {
    if (mask == 0)
        return {};
    if (mask != IB_SRQ_LIMIT)
        return REFUSE(Error::invalid, "modify_srq mask %#x: only srq_limit can change", mask);
    if (srq_limit > max_wr())
        return REFUSE(Error::invalid, "srq_limit %u is above max_wr %u", srq_limit, max_wr());
    if (is_xrc_) {
        COMMAND(arm_xrc_srq, ARM_XRC_SRQ) command;
        command.in().set(IFC(arm_xrc_srq_in, op_mod), MLX5_ARM_XRC_SRQ_IN_OP_MOD_XRC_SRQ);
        command.in().set(IFC(arm_xrc_srq_in, xrc_srqn), srqn());
        command.in().set(IFC(arm_xrc_srq_in, lwm), srq_limit);
        return command.exec(fw_);
    }
    COMMAND(modify_rmp, MODIFY_RMP) command;
    command.in().set(IFC(modify_rmp_in, rmpn), srqn());
    command.in().set(IFC(modify_rmp_in, rmp_state), MLX5_RMPC_STATE_RDY);
    command.in().set(IFC(modify_rmp_in, bitmask.lwm), true);
    command.in().set(IFC(modify_rmp_in, ctx.state), MLX5_RMPC_STATE_RDY);
    command.in().set(IFC(modify_rmp_in, ctx.wq.lwm), srq_limit);
    return command.exec(fw_);
}

Result<u32> Srq::query_limit() const {
    if (is_xrc_) {
        COMMAND(query_xrc_srq, QUERY_XRC_SRQ) command;
        command.in().set(IFC(query_xrc_srq_in, xrc_srqn), srqn());
        return TRY(command.run(fw_)).get(IFC(query_xrc_srq_out, xrc_srq_context_entry.lwm));
    }
    COMMAND(query_rmp, QUERY_RMP) command;
    command.in().set(IFC(query_rmp_in, rmpn), srqn());
    return TRY(command.run(fw_)).get(IFC(query_rmp_out, rmp_context.wq.lwm));
}

void Srq::link(FreeList& list, u16 from, u16 to) const {
    list.slots[from].next = to;
    memory_.at<mlx5_wqe_srq_next_seg>(size_t{from} * stride_).next_wqe_index = to;
}

Result<> Srq::post_wqe(FreeList& list, const ib_recv_wr& wr) const {
    TRY(check_sg_list(sg_list_of(wr), max_sge()));
    if (list.head == list.tail)
        return REFUSE(Error::no_memory, "SRQ %#x has all its %u receives outstanding", srqn(),
                      max_wr());
    const size_t offset = size_t{list.head} * stride_ + sizeof(mlx5_wqe_srq_next_seg);
    set_recv_wqe(sg_list_of(wr), {&memory_.at<mlx5_wqe_data_seg>(offset), max_sge()}, fw_);
    Slot& slot = list.slots[list.head];
    slot.wr_id = wr.wr_id;
    slot.is_posted = true;
    list.head = slot.next;
    ++list.wqe_counter;
    return {};
}

[[gnu::flatten]] Result<> Srq::post_recv(const ib_recv_wr* wr, const ib_recv_wr*& bad_wr) {
    auto list = free_list_.lock();
    const Result<> posted =
        post_chain(wr, bad_wr, [&](const ib_recv_wr& each) { return post_wqe(*list, each); });
    // The adapter must see the WQEs before the doorbell record that offers them.
    dma_wmb();
    memory_.set_db(MLX5_RCV_DBR, list->wqe_counter);
    return posted;
}

bool Srq::complete(u16 wqe_index, ib_wc& wc) {
    auto list = free_list_.lock();
    if (wqe_index >= list->slots.size() || !std::exchange(list->slots[wqe_index].is_posted, false))
        return false;
    link(*list, std::exchange(list->tail, wqe_index), wqe_index);
    wc.wr_id = list->slots[wqe_index].wr_id;
    return true;
}

} // namespace planar::mlx5
