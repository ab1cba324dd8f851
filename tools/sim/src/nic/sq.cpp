// SPDX-License-Identifier: GPL-2.0
#include "nic/eth_wqe.h"
#include "nic/objects.h"

namespace sim {
namespace {

constexpr u64 max_lso_size = u64{1} << limit::max_lso_cap;

} // namespace

Sq::Sq(u32 sqn, NicObjects& objects, const Command& create)
    : NicQueue{sqn, objects, create, true},
      uar_{objects.queue.uars.at(get(context_, IFC(sqc, wq.uar_page)))} {
    if (get(context_, IFC(sqc, tis_lst_sz)))
        tis_ = objects.tises.at(get(context_, IFC(sqc, tis_num_0)));
}

void Sq::modify(const Command& command) {
    require(!command.get(IFC(modify_sq_in, modify_bitmask)), rule::unmodelled_feature,
            "rate limits and queue groups");
    change_state(command, false);
    if (state_ != State::err)
        return;
    try {
        work_queues_.read_send_db_record();
    } catch (const Violation& violation) {
        vhca_.blame(uar_->is_kernel, violation);
    }
    run();
}

void Sq::ring(const SendDoorbell& doorbell) {
    require(&doorbell.uar == uar_.get() && !doorbell.is_fast_path && state_ != State::rst,
            rule::doorbell, "SQ {:#x} was rung in RST, on the fast path, or through another's UAR",
            number_);
    work_queues_.ring(doorbell.blueflame);
    // The SQ may be gone by then. Another of its number only runs what was rung for it.
    objects_.queue.backlog.add([&sqs = objects_.sqs, sqn = number_] {
        if (Sq* sq = sqs.find(sqn))
            sq->run();
    });
}

void Sq::run() {
    std::optional<WorkQueues::Wqe> wqe;
    const auto fail = [&](u8 syndrome) {
        complete_in_error(cqe::req_err, std::exchange(wqe, {})->index, syndrome);
    };
    for (;;) {
        try {
            if (!(wqe = work_queues_.fetch_send_wqe()))
                return;
            vhca_.observer.eth_wqe(number_, wqe->index, wqe->bytes);
            if (state_ == State::err)
                throw WqeError{cqe::wr_flush_err};
            if (get(wqe->bytes, wqe::opcode) != wqe::nop)
                send(wqe->bytes);
            const WorkQueues::Wqe done = *std::exchange(wqe, {});
            if (get(done.bytes, wqe::cq_update)) {
                Cqe entry = make_cqe(cqe::req, done.index);
                set(entry, cqe::wqe_opcode, get(done.bytes, wqe::opcode));
                cq_->push(entry);
            }
        } catch (const WqeError& error) {
            fail(error.syndrome);
        } catch (const Violation& violation) {
            vhca_.blame(uar_->is_kernel, violation);
            if (!wqe)
                return;
            fail(syndrome_for(violation));
        }
    }
}

void Sq::send(View bytes) {
    Vport& vport = objects_.vport;
    require(tis_ != nullptr, rule::work_request, "SQ {:#x} has no TIS to send through", number_);
    const EthWqe eth{bytes};
    const SgList data{eth.data_segments};
    if (data.size() > (eth.mss ? max_lso_size : PhysicalPort::max_mtu))
        throw WqeError{cqe::local_length_err};
    Bytes whole = std::move(data.read(mkey_user(), 0, data.size()).own());
    whole.insert(whole.begin(), eth.inline_headers.begin(), eth.inline_headers.end());

    for (Bytes& frame : eth.to_frames(std::move(whole))) {
        if (frame.size() + ethernet::fcs_size > vport.port.mtu) {
            ++vport.port.plane(0).counters[Counter::xmit_discards];
            continue;
        }
        const u64 dmac = get(frame, ethernet::dmac);
        const bool is_loopback = dmac == vport.permanent_address();
        vport.eth_traffic.count_sent(frame.size(), is_multicast_mac(dmac));
        if (is_loopback || is_multicast_mac(dmac))
            vport.loop_back({.bytes = frame,
                             .loopback_tdn = tis_->transport_domain->number,
                             .source_sqn = number_});
        if (!is_loopback)
            vport.send({.bytes = std::move(frame), .source_sqn = number_},
                       tis_->strict_lag_tx_port_affinity
                           ? std::nullopt
                           : std::optional{tis_->lag_tx_port_affinity});
    }
}

} // namespace sim
