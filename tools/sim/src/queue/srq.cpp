// SPDX-License-Identifier: GPL-2.0
#include "fw/wqe.h"
#include "queue/objects.h"

namespace sim {

#define RMP(member) IFC(rmpc, wq.member)
#define XRC(member) IFC(xrc_srqc, member)

// What CREATE_RMP and CREATE_XRC_SRQ both say, each in a layout of its own.
struct Srq::Attributes {
    View context, pas;
    u64 pd, log_size, log_stride, log_page_size, page_offset, dbr_addr, lwm;
    bool is_linked_list, is_signed;
};

Srq::Attributes Srq::attributes_of(const Command& create) {
    if (create.opcode() == MLX5_CMD_OP_CREATE_RMP) {
        const View rmpc = create.input(IFC(create_rmp_in, ctx));
        return {rmpc,
                create.input_from(IFC(create_rmp_in, ctx.wq.pas)),
                get(rmpc, RMP(pd)),
                get(rmpc, RMP(log_wq_sz)),
                get(rmpc, RMP(log_wq_stride)),
                get(rmpc, RMP(log_wq_pg_sz)),
                get(rmpc, RMP(page_offset)),
                get(rmpc, RMP(dbr_addr)),
                get(rmpc, RMP(lwm)),
                get(rmpc, RMP(wq_type)) == MLX5_WQ_TYPE_LINKED_LIST,
                get(rmpc, RMP(wq_signature)) != 0};
    }
    const View srqc = create.input(IFC(create_xrc_srq_in, xrc_srq_context_entry));
    return {srqc,
            create.input_from(IFC(create_xrc_srq_in, pas)),
            get(srqc, XRC(pd)),
            get(srqc, XRC(log_xrc_srq_size)),
            get(srqc, XRC(log_rq_stride)) + std::countr_zero(wqe::ds_size),
            get(srqc, XRC(log_page_size)),
            get(srqc, XRC(page_offset)),
            get(srqc, {XRC(db_record_addr_h).offset, 64}),
            get(srqc, XRC(lwm)),
            true,
            get(srqc, XRC(wq_signature)) != 0};
}

Srq::Srq(u32 srqn, QueueObjects& objects, const Command& create)
    : Srq{srqn, objects, create, attributes_of(create)} {}

Srq::Srq(u32 srqn, QueueObjects& objects, const Command& create, const Attributes& attr)
    : srqn_{srqn}, objects_{objects}, context_{owned(attr.context)},
      pd_{objects.mr.pds.at(attr.pd)},
      wqe_count_{1U << objects.vhca.within(attr.log_size, IFC(cmd_hca_cap, log_max_srq_sz),
                                           "the log size")},
      stride_{objects.vhca.within(u64{1} << attr.log_stride, IFC(cmd_hca_cap, max_wqe_sz_rq),
                                  "the stride")},
      db_record_{checked_db_record(objects.vhca.bus, attr.dbr_addr)},
      buffer_{objects.vhca.bus,   Dma::read,        attr.pas,
              attr.log_page_size, attr.page_offset, wqe_count_ * stride_},
      lwm_(attr.lwm) {
    require(attr.is_linked_list, rule::unmodelled_feature, "cyclic shared queues");
    checked_wq_signature(objects.vhca, attr.is_signed);
    require(stride_ >= wqe::ds_size, rule::bad_field, "the stride is {}", stride_);
    if (create.opcode() == MLX5_CMD_OP_CREATE_XRC_SRQ) {
        xrcd_ = objects.xrcds.at(get(context_, XRC(xrcd)));
        cq_ = objects.cqs.at(get(context_, XRC(cqn)));
    }
}

u16 Srq::posted() const { return read_db_record(objects_.vhca.bus, db_record_) - wqe_counter_; }

void Srq::arm(u16 lwm) {
    require(lwm <= wqe_count_, rule::bad_field, "lwm {} is above the queue's size", lwm);
    lwm_ = lwm;
}

void Srq::query(Command& command) const {
    const Span context = command.output(is_xrc() ? IFC(query_xrc_srq_out, xrc_srq_context_entry)
                                                 : IFC(query_rmp_out, rmp_context));
    copy(context, context_);
    set(context, is_xrc() ? XRC(lwm) : RMP(lwm), lwm_);
}

std::optional<RecvWqe> Srq::fetch() {
    if (posted() == 0)
        return std::nullopt;
    const u16 index = next_wqe_index_ % wqe_count_;
    const Bytes entry = buffer_.read(index * stride_, stride_);
    next_wqe_index_ = get(entry, wqe::next_wqe_index);
    ++wqe_counter_;
    if (posted() < lwm_) {
        lwm_ = 0;
        objects_.raise(eqe::srq_rq_limit, srqn_);
    }
    return RecvWqe{index, owned(View{entry}.subspan(wqe::ds_size)), pd_.get(), cq_.get(),
                   static_cast<u32>(is_xrc() ? get(context_, XRC(user_index)) : 0)};
}

} // namespace sim
