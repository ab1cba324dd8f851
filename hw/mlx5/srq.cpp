// SPDX-License-Identifier: GPL-2.0
#include "srq.hpp"

#include "segments.hpp"

namespace planar::mlx5 {
namespace {

constexpr u32 posted_counter = 0;
constexpr u32 max_slots = 1U << 16;

} // namespace

u32 Srq::max_segments(const Firmware& firmware) {
    return at_least(std::bit_floor(firmware.capability(CAPABILITY(max_wqe_sz_rq)) / segment_size),
                    1U) -
           1;
}

Result<Box<Srq>> Srq::create(const Firmware& firmware, QueueEvents& events,
                             const pmlx_srq_request& request) {
    if (request.kind > PMLX_SRQT_XRC || (request.kind == PMLX_SRQT_XRC && !request.xrcd))
        return Error::unsupported;
    if (request.receives >= at_most(firmware.limit(CAPABILITY(log_max_srq_sz)), max_slots) ||
        request.segments > max_segments(firmware))
        return Error::invalid;
    // libmlx5 sizes its buffer by the same rule.
    auto srq = TRY(make_box<Srq>(firmware, request.kind == PMLX_SRQT_XRC,
                                 std::bit_ceil(request.receives + 1),
                                 std::bit_ceil(at_least(request.segments, 1U) + 1) * segment_size));
    const u32 user_index =
        TRY(request.user ? srq->take_user_memory(*request.user) : srq->take_kernel_memory());
    TRY(srq->is_xrc_ ? srq->start_xrc(request, user_index) : srq->start_plain(request));
    events.subscribe(srq->subscription_, QueueEvents::Kind::srq, srq->number(), request.owner);
    if (request.user)
        TRY(write_reply(*request.user, srq->number()));
    return srq;
}

Srq::~Srq() {
    if (!plain_.give_up() || !xrc_.give_up())
        memory_.quarantine(firmware_);
}

// Both return the index that the queue's completions are to carry.
Result<u32> Srq::take_kernel_memory() {
    memory_ = TRY(QueueMemory::create(firmware_, size_t{slots_} * stride_));
    auto slots = TRY(Array<Slot>::create(slots_));
    auto list = free_.lock();
    std::swap(list->slots, slots);
    for (u32 index = 0; index < slots_; ++index)
        link(*list, index, (index + 1) % slots_);
    list->last = slots_ - 1;
    return no_user_index;
}

Result<u32> Srq::take_user_memory(const pmlx_user& user) {
    const auto given = TRY(read_request<pmlx_abi_srq>(user, offsetof(pmlx_abi_srq, reserved0)));
    if (given.flags)
        return Error::unsupported;
    if (given.reserved0 || given.reserved1)
        return Error::invalid;
    memory_ = TRY(QueueMemory::pin(user, given.buf_addr, size_t{slots_} * stride_, given.db_addr));
    return is_xrc_ ? Context::of(user).user_index(given.uidx) : no_user_index;
}

Result<> Srq::start_plain(const pmlx_srq_request& request) {
    COMMAND(create_rmp, CREATE_RMP) command{memory_.page_list_size()};
    command.in().set(IFC(create_rmp_in, ctx.state), MLX5_RMPC_STATE_RDY);
    const auto queue = command.in().at(IFC(create_rmp_in, ctx.wq));
    queue.set(IFC(wq, log_wq_sz), std::countr_zero(slots_));
    queue.set(IFC(wq, log_wq_stride), std::countr_zero(stride_));
    queue.set(IFC(wq, log_wq_pg_sz), memory_.log_page_size());
    queue.set(IFC(wq, page_offset), memory_.page_offset());
    queue.set(IFC(wq, pd), static_cast<Pd*>(request.pd)->number());
    queue.set(IFC(wq, dbr_addr), memory_.record_address());
    memory_.list_pages(queue, IFC(wq, pas));
    TRY(plain_.create(firmware_, command, IFC(create_rmp_out, rmpn)));
    return {};
}

Result<> Srq::start_xrc(const pmlx_srq_request& request, u32 user_index) {
    COMMAND(create_xrc_srq, CREATE_XRC_SRQ) command{memory_.page_list_size()};
    const auto context = command.in().at(IFC(create_xrc_srq_in, xrc_srq_context_entry));
    context.set(IFC(xrc_srqc, log_xrc_srq_size), std::countr_zero(slots_));
    context.set(IFC(xrc_srqc, log_rq_stride), std::countr_zero(stride_ / segment_size));
    context.set(IFC(xrc_srqc, log_page_size), memory_.log_page_size());
    context.set(IFC(xrc_srqc, page_offset), memory_.page_offset());
    context.set(IFC(xrc_srqc, pd), static_cast<Pd*>(request.pd)->number());
    context.set(IFC(xrc_srqc, xrcd), static_cast<Xrcd*>(request.xrcd)->number());
    context.set(IFC(xrc_srqc, cqn), static_cast<Cq*>(request.cq)->number());
    if (firmware_.capability(CAPABILITY(cqe_version)) == 1)
        context.set(IFC(xrc_srqc, user_index), user_index);
    context.set(IFC(xrc_srqc, db_record_addr_h), memory_.record_address() >> 32);
    context.set(IFC(xrc_srqc, db_record_addr_l), static_cast<u32>(memory_.record_address()) >> 2);
    memory_.list_pages(command.in(), IFC(create_xrc_srq_in, pas));
    TRY(xrc_.create(firmware_, command, IFC(create_xrc_srq_out, xrc_srqn)));
    return {};
}

Result<> Srq::modify(u32 mask, u32 limit) const {
    if (mask == 0)
        return {};
    if (mask != PMLX_SRQ_LIMIT || limit >= slots_)
        return Error::invalid;
    if (is_xrc_) {
        COMMAND(arm_xrc_srq, ARM_XRC_SRQ) command;
        command.in().set(IFC(arm_xrc_srq_in, op_mod), MLX5_ARM_XRC_SRQ_IN_OP_MOD_XRC_SRQ);
        command.in().set(IFC(arm_xrc_srq_in, xrc_srqn), number());
        command.in().set(IFC(arm_xrc_srq_in, lwm), limit);
        return command.Mailbox::run(firmware_);
    }
    COMMAND(modify_rmp, MODIFY_RMP) command;
    command.in().set(IFC(modify_rmp_in, rmpn), number());
    command.in().set(IFC(modify_rmp_in, rmp_state), MLX5_RMPC_STATE_RDY);
    command.in().set(IFC(modify_rmp_in, bitmask.lwm), true);
    command.in().set(IFC(modify_rmp_in, ctx.state), MLX5_RMPC_STATE_RDY);
    command.in().set(IFC(modify_rmp_in, ctx.wq.lwm), limit);
    return command.Mailbox::run(firmware_);
}

Result<u32> Srq::limit() const {
    if (is_xrc_) {
        COMMAND(query_xrc_srq, QUERY_XRC_SRQ) command;
        command.in().set(IFC(query_xrc_srq_in, xrc_srqn), number());
        return TRY(command.run(firmware_)).get(IFC(query_xrc_srq_out, xrc_srq_context_entry.lwm));
    }
    COMMAND(query_rmp, QUERY_RMP) command;
    command.in().set(IFC(query_rmp_in, rmpn), number());
    return TRY(command.run(firmware_)).get(IFC(query_rmp_out, rmp_context.wq.lwm));
}

void Srq::link(FreeList& list, u16 from, u16 to) const {
    list.slots[from].next = to;
    memory_.at<LinkSegment>(size_t{from} * stride_).next = to;
}

Result<> Srq::post(const void*& chain) {
    auto list = free_.lock();
    const Result<> outcome =
        append_each(chain, pmlx_unpack_receive, [&](const pmlx_work& work) -> Result<> {
            TRY(check_segments(work, segments()));
            if (list->first == list->last)
                return Error::no_memory;
            Slot& slot = list->slots[list->first];
            write_receive(
                work, {&memory_.at<DataSegment>(size_t{list->first} * stride_) + 1, segments()});
            slot.id = work.id;
            slot.is_posted = true;
            list->first = slot.next;
            ++list->posted;
            return {};
        });
    planar_dma_write_barrier(); // the entries, before the count that offers them
    memory_.set_counter(posted_counter, list->posted);
    return outcome;
}

Result<u64> Srq::retire(u16 index) {
    auto list = free_.lock();
    if (index >= list->slots.size() || !std::exchange(list->slots[index].is_posted, false))
        return Error::invalid;
    link(*list, std::exchange(list->last, index), index);
    return list->slots[index].id;
}

} // namespace planar::mlx5
