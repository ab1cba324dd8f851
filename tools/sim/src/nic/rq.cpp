// SPDX-License-Identifier: GPL-2.0
#include "nic/objects.h"

namespace sim {
namespace {

void report_headers(View frame, Cqe& entry) {
    const Headers headers{frame};
    set(entry, cqe::byte_cnt, frame.size());
    set(entry, cqe::check_sum, internet_sum(frame.subspan(ethernet::header_size)));
    set(entry, cqe::l2_ok, 1);
    if (!headers.ip_version)
        return;
    set(entry, cqe::l3_hdr_type, headers.ip_version == 4 ? cqe::l3_hdr_ipv4 : cqe::l3_hdr_ipv6);
    set(entry, cqe::l3_ok, l3_sum(frame, headers) == 0xffff);
    if (!headers.l4_offset || headers.l3_end < headers.l4_offset)
        return;
    set(entry, cqe::l4_hdr_type,
        headers.protocol == udp::protocol ? cqe::l4_hdr_udp : cqe::l4_hdr_tcp);
    set(entry, cqe::l4_ok, l4_sum(frame, headers) == 0xffff);
}

} // namespace

Rq::Rq(u32 rqn, NicObjects& objects, const Command& create)
    : NicQueue{rqn, objects, create, false} {
    require(!get(context_, IFC(rqc, mem_rq_type)) && !get(context_, IFC(rqc, scatter_fcs)) &&
                !get(context_, IFC(rqc, hairpin)),
            rule::unmodelled_feature, "shared and hairpin RQs, and scattering the FCS");
    objects.queue.checked_counter_set(get(context_, IFC(rqc, counter_set_id)));
}

void Rq::modify(const Command& command) {
    const u64 changes = command.get(IFC(modify_rq_in, modify_bitmask));
    require(!(changes & ~u64{MLX5_MODIFY_RQ_IN_MODIFY_BITMASK_VSD |
                             MLX5_MODIFY_RQ_IN_MODIFY_BITMASK_RQ_COUNTER_SET_ID}),
            rule::unmodelled_feature, "modify_bitmask {:#x}", changes);
    const bool changes_counters = changes & MLX5_MODIFY_RQ_IN_MODIFY_BITMASK_RQ_COUNTER_SET_ID;
    REQUIRE_CAPABILITY(vhca_, changes_counters, modify_rq_counter_set_id);
    if (changes_counters)
        set(context_, IFC(rqc, counter_set_id),
            objects_.queue.checked_counter_set(command.get(IFC(modify_rq_in, ctx.counter_set_id))));
    // ibv_modify_wq names both states, and mlx5_ib passes them on unchecked.
    change_state(command, !cq_->is_kernel());
    if (changes & MLX5_MODIFY_RQ_IN_MODIFY_BITMASK_VSD)
        set(context_, IFC(rqc, vsd), command.get(IFC(modify_rq_in, ctx.vsd)));
    flush();
}

void Rq::receive(Bytes frame, u32 flow_tag, u32 rss_hash) {
    std::optional<WorkQueues::Wqe> wqe;
    try {
        if (state_ != State::rdy || !(wqe = work_queues_.fetch_recv_wqe())) {
            objects_.queue.count(get(context_, IFC(rqc, counter_set_id)), Q_COUNTER(out_of_buffer));
            return;
        }
        // In an RQ the top bit of byte_count asks for padding, and does not mean inline data.
        for (std::size_t at = 0; at < wqe->bytes.size(); at += wqe::ds_size)
            set(Span{wqe->bytes}.subspan(at), wqe::is_inline, 0);
        vhca_.observer.recv_wqe(number_, wqe->index, wqe->bytes);

        Cqe entry = make_cqe(cqe::resp_send, wqe->index);
        const Headers headers{frame};
        if (headers.vlan_tpid == ethernet::tpid_8021q && !get(context_, IFC(rqc, vsd))) {
            const auto tag = frame.begin() + ethernet::ethertype.offset / 8;
            frame.erase(tag, tag + ethernet::vlan_header_size);
            set(entry, cqe::has_vlan, 1);
            set(entry, cqe::vlan_info, headers.vlan_tci);
        }
        report_headers(frame, entry);
        set(entry, cqe::rss_hash_result, rss_hash);
        set(entry, cqe::flow_tag, flow_tag);
        const SgList buffers{wqe->bytes};
        buffers.write(mkey_user(), 0, frame);
        // mlx5_core asks for the padding on any adapter.
        if (get(context_, IFC(rqc, wq.end_padding_mode)) &&
            vhca_.capability(IFC(cmd_hca_cap, end_pad)))
            buffers.pad(mkey_user(), frame.size());
        wqe.reset();
        cq_->push(entry);
    } catch (const WqeError& error) {
        complete_in_error(cqe::resp_err, wqe->index, error.syndrome);
    } catch (const Violation& violation) {
        vhca_.blame(cq_->is_kernel(), violation);
        if (wqe)
            complete_in_error(cqe::resp_err, wqe->index, syndrome_for(violation));
    }
    flush();
}

void Rq::flush() {
    if (state_ != State::err)
        return;
    objects_.flushing_rqns.insert(number_);
    try {
        for (unsigned left = max_flushed_wqes; left > 0; --left) {
            const auto wqe = work_queues_.fetch_recv_wqe();
            if (!wqe)
                return;
            complete_in_error(cqe::resp_err, wqe->index, cqe::wr_flush_err);
        }
    } catch (const Violation& violation) {
        vhca_.blame(cq_->is_kernel(), violation);
    }
}

} // namespace sim
