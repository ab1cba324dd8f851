// SPDX-License-Identifier: GPL-2.0
#include "adapter/hca.h"

namespace sim {

#define RMP(member) IFC(rmpc, wq.member)
#define XRC(member) IFC(xrc_srqc, member)

struct SharedQueue::Shape {
    View context, pages;
    u64 pd, log_size, log_stride, log_page_size, page_offset, record, limit;
    bool is_plain_list;
};

SharedQueue::Shape SharedQueue::shape_of(const Command& create) {
    if (create.opcode() == MLX5_CMD_OP_CREATE_RMP) {
        const View given = create.input(IFC(create_rmp_in, ctx));
        return {given,
                create.input_from(IFC(create_rmp_in, ctx.wq.pas)),
                get(given, RMP(pd)),
                get(given, RMP(log_wq_sz)),
                get(given, RMP(log_wq_stride)),
                get(given, RMP(log_wq_pg_sz)),
                get(given, RMP(page_offset)),
                get(given, RMP(dbr_addr)),
                get(given, RMP(lwm)),
                !get(given, RMP(wq_type)) && !get(given, RMP(wq_signature))};
    }
    const View given = create.input(IFC(create_xrc_srq_in, xrc_srq_context_entry));
    return {given,
            create.input_from(IFC(create_xrc_srq_in, pas)),
            get(given, XRC(pd)),
            get(given, XRC(log_xrc_srq_size)),
            get(given, XRC(log_rq_stride)) + 4,
            get(given, XRC(log_page_size)),
            get(given, XRC(page_offset)),
            get(given, {XRC(db_record_addr_h).offset, 64}),
            get(given, XRC(lwm)),
            !get(given, XRC(wq_signature))};
}

SharedQueue::SharedQueue(u32 number, Hca& hca, const Command& create)
    : SharedQueue{number, hca, create, shape_of(create)} {}

SharedQueue::SharedQueue(u32 number, Hca& hca, const Command& create, const Shape& shape)
    : number_{number}, hca_{hca}, context_{owned(shape.context)},
      pd_{hca.objects->pds.at(shape.pd)},
      entries_{1U << hca.within(shape.log_size, IFC(cmd_hca_cap, log_max_srq_sz), "the log size")},
      stride_{
          hca.within(u64{1} << shape.log_stride, IFC(cmd_hca_cap, max_wqe_sz_rq), "the stride")},
      record_{checked_doorbell_record(hca.bus, shape.record)},
      buffer_{hca.bus,           Dma::read,         shape.pages, shape.log_page_size,
              shape.page_offset, entries_ * stride_},
      limit_(shape.limit) {
    require(shape.is_plain_list, rule::unmodelled_feature, "cyclic and signed shared queues");
    require(stride_ >= wqe::segment, rule::bad_field, "the stride is {}", stride_);
    if (create.opcode() == MLX5_CMD_OP_CREATE_XRC_SRQ) {
        xrcd_ = hca.objects->xrcds.at(get(context_, XRC(xrcd)));
        cq_ = hca.objects->cqs.at(get(context_, XRC(cqn)));
    }
}

u16 SharedQueue::waiting() const { return read_doorbell_record(hca_.bus, record_) - taken_; }

void SharedQueue::arm(u16 limit) {
    require(limit <= entries_, rule::bad_field, "lwm {} is above the queue's size", limit);
    limit_ = limit;
}

void SharedQueue::query(Command& command) const {
    const Span context = command.output(is_xrc() ? IFC(query_xrc_srq_out, xrc_srq_context_entry)
                                                 : IFC(query_rmp_out, rmp_context));
    copy(context, context_);
    set(context, is_xrc() ? XRC(lwm) : RMP(lwm), limit_);
}

std::optional<Receive> SharedQueue::take() {
    if (waiting() == 0)
        return std::nullopt;
    const u16 index = head_ % entries_;
    const Bytes entry = buffer_.read(index * stride_, stride_);
    head_ = get(entry, wqe::next_index);
    ++taken_;
    if (waiting() < limit_) {
        limit_ = 0;
        hca_.raise(eqe::shared_queue_limit, number_);
    }
    return Receive{index, owned(View{entry}.subspan(wqe::segment)), pd_.get(), cq_.get(),
                   static_cast<u32>(is_xrc() ? get(context_, XRC(user_index)) : 0)};
}

} // namespace sim
