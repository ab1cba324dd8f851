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
    constexpr u64 changes_rate = 1;
    const u64 changes = command.get(IFC(modify_sq_in, modify_bitmask)),
              index = command.get(IFC(modify_sq_in, ctx.packet_pacing_rate_limit_index));
    require(changes <= changes_rate, rule::unmodelled_feature, "queue groups");
    require(!changes || index == 0 || objects_.rate_limits.contains(index), rule::unknown_object,
            "there is no rate {}", index);
    change_state(command, false);
    if (changes || state_ != State::rdy) {
        rate_limit_ = state_ == State::rdy && index ? objects_.rate_limits.at(index) : nullptr;
        busy_until_ = {};
        objects_.queue.backlog.add(run_later());
    }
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
    objects_.queue.backlog.add(run_later());
}

// The SQ may be gone by then. Another of its number only runs what was rung for it.
std::function<void()> Sq::run_later() const {
    return [&sqs = objects_.sqs, sqn = number_] {
        if (Sq* sq = sqs.find(sqn))
            sq->run();
    };
}

// An SQ may be ahead of its rate by one burst.
bool Sq::must_wait() {
    if (!rate_limit_ || state_ != State::rdy)
        return false;
    Timers& timers = vhca_.fabric.timers();
    const auto due = busy_until_ - rate_limit_->time_for(rate_limit_->burst_bytes);
    if (due > timers.now() && std::exchange(wakes_at_, due) != due)
        timers.after(due - timers.now(), run_later());
    return due > timers.now();
}

void Sq::run() {
    std::optional<WorkQueues::Wqe> wqe;
    const auto fail = [&](u8 syndrome) {
        complete_in_error(cqe::req_err, std::exchange(wqe, {})->index, syndrome);
    };
    while (!must_wait()) {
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
        if (rate_limit_)
            busy_until_ = std::max(busy_until_, vhca_.fabric.timers().now()) +
                          rate_limit_->time_for(frame.size());
        Frame leaving{.bytes = std::move(frame), .source_sqn = number_};
        if (may_leave(objects_, leaving))
            transmit(std::move(leaving));
    }
}

void Sq::transmit(Frame frame) const {
    Vport& vport = objects_.vport;
    const u64 dmac = get(frame.bytes, ethernet::dmac);
    const bool is_loopback = dmac == vport.permanent_address();
    vport.eth_traffic.count_sent(frame.octets(), is_multicast_mac(dmac));
    vport.sniff_sent(frame);
    if (is_loopback || is_multicast_mac(dmac))
        vport.loop_back({.bytes = frame.bytes,
                         .loopback_tdn = tis_->transport_domain->number,
                         .source_sqn = number_});
    if (!is_loopback)
        vport.send(std::move(frame), tis_->strict_lag_tx_port_affinity
                                         ? std::nullopt
                                         : std::optional{tis_->lag_tx_port_affinity});
}

} // namespace sim
