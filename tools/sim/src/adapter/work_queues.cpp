// SPDX-License-Identifier: GPL-2.0
#include "adapter/hca.h"

namespace sim {
namespace {

constexpr unsigned receive_counter = 0, send_counter = 1;

View context_of(const Command& create) { return create.input(IFC(create_qp_in, qpc)); }

} // namespace

WorkQueues::Ring WorkQueues::receive_ring(const Hca& hca, View context) {
    if (get(context, IFC(qpc, rq_type)) != QueuePair::own_receive_queue)
        return {0, 0};
    const u64 log_size = hca.within(get(context, IFC(qpc, log_rq_size)),
                                    IFC(cmd_hca_cap, log_max_qp_sz), "log_rq_size");
    const u64 stride = wqe::segment << get(context, IFC(qpc, log_rq_stride));
    require(stride << log_size >= wqe::block, rule::bad_field,
            "the receive queue is smaller than one send block");
    return {1U << log_size,
            hca.within(stride, IFC(cmd_hca_cap, max_wqe_sz_rq), "the receive stride")};
}

WorkQueues::Ring WorkQueues::send_ring(const Hca& hca, View context) {
    if (get(context, IFC(qpc, no_sq)))
        return {0, 0};
    return {1U << hca.within(get(context, IFC(qpc, log_sq_size)), IFC(cmd_hca_cap, log_max_qp_sz),
                             "log_sq_size"),
            wqe::block};
}

WorkQueues::WorkQueues(u32 qpn, Hca& hca, const Command& create)
    : qpn_{qpn}, hca_{hca}, receives_{receive_ring(hca, context_of(create))},
      sends_{send_ring(hca, context_of(create))},
      record_{size() ? checked_doorbell_record(hca.bus, create.get(IFC(create_qp_in, qpc.dbr_addr)))
                     : 0},
      buffer_{hca.bus,
              Dma::read,
              create.input_from(IFC(create_qp_in, pas)),
              create.get(IFC(create_qp_in, qpc.log_page_size)),
              create.get(IFC(create_qp_in, qpc.page_offset)),
              size()} {}

WorkQueues::Ring WorkQueues::only_ring(const Hca& hca, View queue, bool is_send) {
    require(get(queue, IFC(wq, wq_type)) == MLX5_WQ_TYPE_CYCLIC, rule::unmodelled_feature,
            "wq_type {}", get(queue, IFC(wq, wq_type)));
    const u64 stride = u64{1} << get(queue, IFC(wq, log_wq_stride));
    require(is_send ? stride == wqe::block : stride >= wqe::segment, rule::bad_field,
            "the stride is {}", stride);
    return {1U << hca.within(get(queue, IFC(wq, log_wq_sz)), IFC(cmd_hca_cap, log_max_wq_sz),
                             "log_wq_sz"),
            hca.within(stride, IFC(cmd_hca_cap, max_wqe_sz_rq), "the stride")};
}

WorkQueues::WorkQueues(u32 number, Hca& hca, View queue, bool is_send)
    : qpn_{number}, hca_{hca}, receives_{is_send ? Ring{} : only_ring(hca, queue, false)},
      sends_{is_send ? only_ring(hca, queue, true) : Ring{}},
      record_{checked_doorbell_record(hca.bus, get(queue, IFC(wq, dbr_addr)))},
      buffer_{hca.bus,
              Dma::read,
              queue.subspan(IFC_BYTES(wq)),
              get(queue, IFC(wq, log_wq_pg_sz)),
              get(queue, IFC(wq, page_offset)),
              size()} {}

std::size_t WorkQueues::size() const {
    return receives_.entries * receives_.stride + sends_.entries * sends_.stride;
}

u16 WorkQueues::posted(const Ring& ring, unsigned counter) const {
    if (ring.entries == 0)
        return 0;
    const u16 waiting = read_doorbell_record(hca_.bus, record_ + sizeof(u32) * counter) - ring.next;
    require(waiting <= ring.entries, rule::queue_overrun,
            "QP {:#x} has {} entries posted to a queue of {}", qpn_, waiting, ring.entries);
    return waiting;
}

void WorkQueues::hear_doorbell() { blocks_rung_ = posted(sends_, send_counter); }

std::optional<WorkQueues::Entry> WorkQueues::take_send() {
    if (blocks_rung_ == 0)
        return std::nullopt;
    const auto block = [&](u16 counter) {
        return buffer_.at(receives_.entries * receives_.stride +
                              counter % sends_.entries * wqe::block,
                          wqe::block);
    };
    const u16 first = sends_.next;
    Bytes request(get(block(first), wqe::segments) * wqe::segment);
    const std::size_t blocks = (request.size() + wqe::block - 1) / wqe::block;
    const u16 rung = std::exchange(blocks_rung_, 0); // a malformed request stalls the queue
    require(blocks > 0 && blocks <= rung, rule::work_request,
            "request {} of QP {:#x} has {} bytes, which is not what was posted", first, qpn_,
            request.size());
    for (std::size_t i = 0; i < blocks; ++i)
        copy(Span{request}.subspan(i * wqe::block), block(sends_.next++));
    blocks_rung_ = rung - blocks;
    return Entry{first, std::move(request)};
}

std::optional<WorkQueues::Entry> WorkQueues::take_receive() {
    if (posted(receives_, receive_counter) == 0)
        return std::nullopt;
    const u16 index = receives_.next++;
    return Entry{index,
                 buffer_.read(index % receives_.entries * receives_.stride, receives_.stride)};
}

void WorkQueues::reset() { receives_.next = sends_.next = blocks_rung_ = 0; }

} // namespace sim
