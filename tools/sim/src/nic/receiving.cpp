// SPDX-License-Identifier: GPL-2.0
#include "adapter/hca.h"

namespace sim {
namespace {

void describe(View frame, Completion& entry) {
    const Headers headers{frame};
    set(entry, cqe::byte_count, frame.size());
    set(entry, cqe::checksum, internet_sum(frame.subspan(ethernet::header_size)));
    set(entry, cqe::link_ok, 1);
    if (!headers.ip_version)
        return;
    set(entry, cqe::network_type, headers.ip_version == 4 ? 2 : 1);
    set(entry, cqe::network_ok, network_sum(frame, headers) == 0xffff);
    if (!headers.transport || headers.end < headers.transport)
        return;
    set(entry, cqe::transport_type, headers.protocol == udp::protocol ? 2 : 1);
    set(entry, cqe::transport_ok, transport_sum(frame, headers) == 0xffff);
}

} // namespace

FrameReceiveQueue::FrameReceiveQueue(u32 number, Hca& hca, const Command& create)
    : FrameQueue{number, hca, create, false} {
    require(!get(context_, IFC(rqc, mem_rq_type)) && !get(context_, IFC(rqc, scatter_fcs)) &&
                !get(context_, IFC(rqc, hairpin)),
            rule::unmodelled_feature, "shared and hairpin RQs, and scattering the FCS");
    if (const u64 counter = get(context_, IFC(rqc, counter_set_id)))
        counter_ = hca.objects->counters.at(counter);
}

void FrameReceiveQueue::modify(const Command& command) {
    const u64 changes = command.get(IFC(modify_rq_in, modify_bitmask));
    require(!(changes & ~u64{MLX5_MODIFY_RQ_IN_MODIFY_BITMASK_VSD |
                             MLX5_MODIFY_RQ_IN_MODIFY_BITMASK_RQ_COUNTER_SET_ID}),
            rule::unmodelled_feature, "modify_bitmask {:#x}", changes);
    if (changes & MLX5_MODIFY_RQ_IN_MODIFY_BITMASK_RQ_COUNTER_SET_ID)
        counter_ = hca_.objects->counters.at(command.get(IFC(modify_rq_in, ctx.counter_set_id)));
    // ibv_modify_wq names both states, and mlx5_ib passes them on unchecked.
    change_state(command, !cq_->is_kernels());
    if (changes & MLX5_MODIFY_RQ_IN_MODIFY_BITMASK_VSD)
        set(context_, IFC(rqc, vsd), command.get(IFC(modify_rq_in, ctx.vsd)));
    flush();
}

void FrameReceiveQueue::receive(Bytes frame, u32 flow_tag, u32 hash) {
    std::optional<WorkQueues::Entry> entry;
    try {
        if (state_ != State::ready || !(entry = queues_.take_receive())) {
            if (counter_)
                counter_->count(Q_COUNTER(out_of_buffer));
            return;
        }
        // Here a length's top bit asks for padding.
        for (std::size_t at = 0; at < entry->bytes.size(); at += wqe::segment)
            set(Span{entry->bytes}.subspan(at), wqe::is_inline, 0);
        hca_.observer.receive_request(number_, entry->index, entry->bytes);

        Completion reply = completion(cqe::received, entry->index);
        const Headers headers{frame};
        if (headers.tag_type == ethernet::customer_tag && !get(context_, IFC(rqc, vsd))) {
            const auto tag = frame.begin() + ethernet::type.offset / 8;
            frame.erase(tag, tag + ethernet::tag_size);
            set(reply, cqe::has_tag, 1);
            set(reply, cqe::tag, headers.tag);
        }
        describe(frame, reply);
        set(reply, cqe::hash, hash);
        set(reply, cqe::qpn, flow_tag);
        ScatterList{entry->bytes}.write(key_user(), 0, frame);
        entry.reset();
        cq_->push(reply);
    } catch (const WorkError& error) {
        complete_in_error(cqe::responder_error, entry->index, error.syndrome);
    } catch (const Violation& violation) {
        hca_.blame(cq_->is_kernels(), violation);
        if (entry)
            complete_in_error(cqe::responder_error, entry->index, syndrome_for(violation));
    }
    flush();
}

void FrameReceiveQueue::flush() {
    if (state_ != State::error)
        return;
    hca_.objects->flushing_rqs.insert(number_);
    try {
        for (unsigned left = 1U << 16; left > 0; --left) {
            const auto entry = queues_.take_receive();
            if (!entry)
                return;
            complete_in_error(cqe::responder_error, entry->index, cqe::flushed);
        }
    } catch (const Violation& violation) {
        hca_.blame(cq_->is_kernels(), violation);
    }
}

} // namespace sim
