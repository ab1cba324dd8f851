// SPDX-License-Identifier: GPL-2.0
#include "adapter/hca.h"
#include "nic/offloads.h"

namespace sim {
namespace {

constexpr u64 max_large_send = 1 << 18;

} // namespace

FrameSendQueue::FrameSendQueue(u32 number, Hca& hca, const Command& create)
    : FrameQueue{number, hca, create, true},
      uar_{hca.objects->uars.at(get(context_, IFC(sqc, wq.uar_page)))} {
    if (get(context_, IFC(sqc, tis_lst_sz)))
        tis_ = hca.objects->tises.at(get(context_, IFC(sqc, tis_num_0)));
}

void FrameSendQueue::modify(const Command& command) {
    require(!command.get(IFC(modify_sq_in, modify_bitmask)), rule::unmodelled_feature,
            "rate limits and queue groups");
    change_state(command, false);
    if (state_ == State::error)
        run();
}

void FrameSendQueue::ring(const Uar& uar) {
    require(&uar == uar_.get() && state_ != State::reset, rule::doorbell,
            "SQ {:#x} was rung in RST, or through another's UAR", number_);
    run();
}

void FrameSendQueue::run() {
    std::optional<WorkQueues::Entry> entry;
    const auto fail = [&](u8 syndrome) {
        complete_in_error(cqe::requester_error, std::exchange(entry, {})->index, syndrome);
    };
    for (bool heard = false;;) {
        try {
            if (!std::exchange(heard, true))
                queues_.hear_doorbell();
            if (!(entry = queues_.take_send()))
                return;
            hca_.observer.frame_request(number_, entry->index, entry->bytes);
            if (state_ == State::error)
                throw WorkError{cqe::flushed};
            if (get(entry->bytes, wqe::opcode) != wqe::nop)
                send(entry->bytes);
            const WorkQueues::Entry done = *std::exchange(entry, {});
            if (get(done.bytes, wqe::wants_completion)) {
                Completion reply = completion(cqe::requester, done.index);
                set(reply, cqe::send_opcode, get(done.bytes, wqe::opcode));
                cq_->push(reply);
            }
        } catch (const WorkError& error) {
            fail(error.syndrome);
        } catch (const Violation& violation) {
            hca_.blame(uar_->is_kernels, violation);
            if (!entry)
                return;
            fail(syndrome_for(violation));
        }
    }
}

void FrameSendQueue::send(View entry) {
    require(tis_ != nullptr, rule::work_request, "SQ {:#x} has no TIS to send through", number_);
    const FrameRequest request{entry};
    const ScatterList data{request.data_segments};
    if (data.size() > (request.segment_size ? max_large_send : Nic::max_mtu))
        throw WorkError{cqe::local_length_error};
    Bytes whole = std::move(data.read(key_user(), 0, data.size()).own());
    whole.insert(whole.begin(), request.inline_headers.begin(), request.inline_headers.end());

    for (Bytes& bytes : request.finish(std::move(whole))) {
        if (bytes.size() + ethernet::fcs_size > hca_.nic.port_mtu) {
            ++hca_.plane(0).counters[Counter::xmit_discards];
            continue;
        }
        const u64 to = get(bytes, ethernet::destination);
        const bool stays_here = to == permanent_address(hca_);
        hca_.nic.other_traffic.count_sent(bytes.size(), is_group_address(to));
        if (stays_here || is_group_address(to))
            hca_.fabric.loop_back(hca_.plane(0), {bytes, {}, tis_->domain->number});
        if (!stays_here)
            send_frame(hca_, {std::move(bytes)},
                       tis_->keeps_own_port ? std::nullopt : std::optional{tis_->affinity});
    }
}

} // namespace sim
