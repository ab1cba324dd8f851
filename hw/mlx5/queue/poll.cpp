// SPDX-License-Identifier: GPL-2.0
// Reading the kernel's completion queues.
#include "cq.hpp"

namespace planar::mlx5 {
namespace {

// A CQ's doorbell record has its consumer index first.
constexpr u32 set_ci_db = 0;

u32 to_wc_status(u8 syndrome) {
    constexpr std::pair<u8, u8> statuses[] = {
        {MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR, IB_WC_LOC_LEN_ERR},
        {MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR, IB_WC_LOC_QP_OP_ERR},
        {MLX5_CQE_SYNDROME_LOCAL_PROT_ERR, IB_WC_LOC_PROT_ERR},
        {MLX5_CQE_SYNDROME_WR_FLUSH_ERR, IB_WC_WR_FLUSH_ERR},
        {MLX5_CQE_SYNDROME_MW_BIND_ERR, IB_WC_MW_BIND_ERR},
        {MLX5_CQE_SYNDROME_BAD_RESP_ERR, IB_WC_BAD_RESP_ERR},
        {MLX5_CQE_SYNDROME_LOCAL_ACCESS_ERR, IB_WC_LOC_ACCESS_ERR},
        {MLX5_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR, IB_WC_REM_INV_REQ_ERR},
        {MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR, IB_WC_REM_ACCESS_ERR},
        {MLX5_CQE_SYNDROME_REMOTE_OP_ERR, IB_WC_REM_OP_ERR},
        {MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR, IB_WC_RETRY_EXC_ERR},
        {MLX5_CQE_SYNDROME_RNR_RETRY_EXC_ERR, IB_WC_RNR_RETRY_EXC_ERR},
        {MLX5_CQE_SYNDROME_REMOTE_ABORTED_ERR, IB_WC_REM_ABORT_ERR}};
    for (const auto& [known, status] : statuses)
        if (known == syndrome)
            return status;
    return IB_WC_GENERAL_ERR;
}

// An opcode that we never ask for counts as an error too.
void decode_error(const mlx5_cqe64& cqe, pmlx_wc& wc) {
    const auto error = std::bit_cast<mlx5_err_cqe>(cqe);
    const u8 opcode = cqe_opcode(cqe);
    const bool has_syndrome = opcode == MLX5_CQE_REQ_ERR || opcode == MLX5_CQE_RESP_ERR;
    wc.status = has_syndrome ? to_wc_status(error.syndrome) : IB_WC_GENERAL_ERR;
    wc.vendor_err = error.vendor_err_synd;
}

// On RoCE, the network header's type and the VLAN tag take the place of the LID and the SL.
void decode_roce(const mlx5_cqe64& cqe, pmlx_wc& wc) {
    const u8 l3_type = cqe_roce_l3_type(cqe);
    wc.network_hdr_type = l3_type == MLX5_CQE_ROCE_L3_HEADER_TYPE_GRH    ? RDMA_NETWORK_ROCE_V1
                          : l3_type == MLX5_CQE_ROCE_L3_HEADER_TYPE_IPV6 ? RDMA_NETWORK_IPV6
                                                                         : RDMA_NETWORK_IPV4;
    wc.wc_flags |= IB_WC_WITH_NETWORK_HDR_TYPE | (cqe_has_vlan(cqe) ? IB_WC_WITH_VLAN : 0);
    wc.slid = 0;
    wc.vlan_id = cqe.vlan_info & VLAN_VID_MASK;
    wc.sl = cqe_has_vlan(cqe) ? cqe.vlan_info >> VLAN_PRIO_SHIFT : 0;
}

void decode_receive(const mlx5_cqe64& cqe, const WorkQueue& wq, pmlx_wc& wc) {
    const u8 opcode = cqe_opcode(cqe);
    wc.src_qp = cqe_src_qp(cqe);
    wc.sl = cqe_sl(cqe);
    wc.slid = cqe.slid;
    wc.dlid_path_bits = cqe.ml_path;
    // The same dword has the immediate data, the invalidated rkey or the P_Key.
    wc.ex = cqe.immediate;
    wc.has_pkey = wq.reports_pkey && opcode == MLX5_CQE_RESP_SEND;
    wc.wc_flags = cqe_has_grh(cqe) ? IB_WC_GRH : 0;
    if (opcode == MLX5_CQE_RESP_SEND_IMM || opcode == MLX5_CQE_RESP_WR_IMM)
        wc.wc_flags |= IB_WC_WITH_IMM;
    if (opcode == MLX5_CQE_RESP_SEND_INV)
        wc.wc_flags |= IB_WC_WITH_INVALIDATE;
    if (opcode == MLX5_CQE_RESP_WR_IMM)
        wc.opcode = IB_WC_RECV_RDMA_WITH_IMM;
    if (wq.is_roce)
        decode_roce(cqe, wc);
}

} // namespace

// A slot of 128 bytes has its mlx5_cqe64 in the second half.
mlx5_cqe64& Cq::cqe_in(const QueueMemory& memory, u32 nent, u32 index) const {
    return memory.at<mlx5_cqe64>((size_t{index & (nent - 1)} + 1) * cqe_size_ - sizeof(mlx5_cqe64));
}

void Cq::mark_invalid(const QueueMemory& memory, u32 nent) const {
    for (u32 index = 0; index < nent; ++index)
        cqe_in(memory, nent, index).op_own = MLX5_CQE_INVALID << cqe_opcode_shift;
}

// The adapter flips the owner bit on each lap.
bool Cq::is_sw_owned(u32 index) const {
    const u8 op_own = __atomic_load_n(&cqe_at(index).op_own, __ATOMIC_RELAXED);
    if (op_own >> cqe_opcode_shift == MLX5_CQE_INVALID ||
        (op_own & MLX5_CQE_OWNER_MASK) != ((index & nent_) != 0))
        return false;
    // Without this we could read the rest of the CQE as it was on the last lap.
    planar_dma_read_barrier();
    return true;
}

// The adapter ends the old buffer of a resize with a CQE of its own. Polling waits there for
// `move_to`, and arming meanwhile raises an event at once.
bool Cq::can_poll(u32 index) const {
    return is_sw_owned(index) && cqe_opcode(cqe_at(index)) != MLX5_CQE_RESIZE_CQ;
}

// The adapter goes on in the new buffer, after that CQE's place. So the unread ones move up by one.
void Cq::move_to(QueueMemory& memory, u32 nent) {
    auto consumer = consumer_.lock();
    const u32 first = consumer->cons_index;
    for (u32 index = first; index - first < nent_ && can_poll(index); ++index) {
        mlx5_cqe64& to = cqe_in(memory, nent, index + 1) = cqe_at(index);
        to.op_own = (to.op_own & ~MLX5_CQE_OWNER_MASK) | (((index + 1) & nent) != 0);
    }
    memory_.swap_buf(memory);
    nent_ = nent;
    ++consumer->cons_index;
    set_ci(*consumer);
}

void Cq::set_ci(const Consumer& consumer) const {
    // We must be done with the CQEs before the adapter learns that it may reuse them.
    __atomic_thread_fence(__ATOMIC_RELEASE);
    memory_.set_db(set_ci_db, consumer.cons_index & MLX5_24BIT_MASK);
}

// The caller holds consumer_, which is what `detach` waits for.
std::optional<pmlx_wc> Cq::complete(const mlx5_cqe64& cqe) {
    WorkQueue* wq = work_queues_.load(index_of(cqe_qpn(cqe), cqe_is_receive(cqe)));
    const auto completed = wq ? wq->complete(cqe.wqe_counter) : std::nullopt;
    if (!completed)
        return std::nullopt;
    pmlx_wc wc{.wr_id = completed->wr_id, .ibqp = wq->ibqp, .opcode = completed->wc_opcode};
    if (cqe_opcode(cqe) > MLX5_CQE_RESP_SEND_INV) {
        decode_error(cqe, wc);
        return wc;
    }
    const bool is_atomic = wc.opcode == IB_WC_COMP_SWAP || wc.opcode == IB_WC_FETCH_ADD;
    wc.byte_len = is_atomic ? sizeof(u64) : u32{cqe.byte_cnt};
    if (cqe_is_receive(cqe))
        decode_receive(cqe, *wq, wc);
    return wc;
}

// Real CQEs come first, so that a WR which did complete is not reported as flushed.
//
// The exception is a send in a CQ that is only polled. ib_srp leaves such CQEs unread, and takes
// their buffers back when dead firmware fails its reconnection. A success would free them again.
template <typename Take> u32 Cq::poll_into(u32 num_entries, Take take) {
    auto consumer = consumer_.lock();
    const u32 first = consumer->cons_index;
    const bool flushes_sends = fw_.health().is_dead() && !was_armed_.load();
    u32 count = 0;
    for (; count < num_entries && can_poll(consumer->cons_index); ++consumer->cons_index) {
        const mlx5_cqe64& cqe = cqe_at(consumer->cons_index);
        auto wc = complete(cqe);
        if (!wc) {
            planar_warn(fw_.info().device, "CQ %#x: QP %#x has no request to complete", cqn_,
                        cqe_qpn(cqe));
            continue;
        }
        if (flushes_sends && !cqe_is_receive(cqe)) [[unlikely]]
            wc->status = IB_WC_WR_FLUSH_ERR;
        take(count++, *wc);
    }
    if (consumer->cons_index != first)
        set_ci(*consumer);
    if (!fw_.health().is_dead()) [[likely]]
        return count;
    work_queues_.for_each([&](WorkQueue& wq) {
        for (std::optional<WorkQueue::Completed> lost;
             count < num_entries && (lost = wq.flush_oldest());)
            take(count++, {.wr_id = lost->wr_id,
                           .ibqp = wq.ibqp,
                           .opcode = lost->wc_opcode,
                           .status = wq.status_when_dead});
    });
    return count;
}

u32 Cq::poll(u32 num_entries, void* array) {
    return poll_into(num_entries,
                     [&](u32 index, const pmlx_wc& wc) { pmlx_pack_wc(array, index, &wc); });
}

std::optional<pmlx_wc> Cq::poll_one() {
    std::optional<pmlx_wc> found;
    poll_into(1, [&](u32, const pmlx_wc& wc) { found = wc; });
    return found;
}

// health.hpp says why no death is missed.
void Cq::arm(bool solicited_only) {
    auto consumer = consumer_.lock();
    if (consumer->is_dying)
        return;
    if (!was_armed_.load()) {
        fw_.health().watch(watcher_);
        was_armed_.store(true);
    }
    if (!fw_.health().is_dead()) {
        pmlx_core_cq_arm(core_, solicited_only, consumer->cons_index);
        return;
    }
    work_queues_.for_each([&](const WorkQueue& wq) {
        if (wq.has_outstanding())
            pmlx_core_cq_wake(core_);
    });
}

// A poll finds and uses a work queue under consumer_, so taking that waits for the last one.
void Cq::detach(WorkQueue& wq) {
    work_queues_.erase(index_of(wq), wq);
    static_cast<void>(consumer_.lock());
}

// From the newest CQE back, those that stay move up over those that go.
void Cq::clean(u32 qpn) {
    auto not_resizing = modify_.lock();
    auto consumer = consumer_.lock();
    u32 index = consumer->cons_index;
    while (index - consumer->cons_index < nent_ && is_sw_owned(index))
        ++index;
    u32 dropped = 0;
    while (index-- != consumer->cons_index) {
        const mlx5_cqe64& cqe = cqe_at(index);
        if (cqe_qpn(cqe) == qpn) {
            // An SRQ needs its WQE back.
            if (cqe_is_receive(cqe))
                static_cast<void>(complete(cqe));
            ++dropped;
        } else if (dropped != 0) {
            mlx5_cqe64& to = cqe_at(index + dropped);
            const u8 owner = to.op_own & MLX5_CQE_OWNER_MASK;
            to = cqe;
            to.op_own = (to.op_own & ~MLX5_CQE_OWNER_MASK) | owner;
        }
    }
    consumer->cons_index += dropped;
    set_ci(*consumer);
}

} // namespace planar::mlx5
