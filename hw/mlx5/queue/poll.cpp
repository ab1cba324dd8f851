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
[[gnu::cold, gnu::noinline]] void decode_error(const mlx5_cqe64& cqe, ib_wc& wc) {
    const auto error = std::bit_cast<mlx5_err_cqe>(cqe);
    const u8 opcode = cqe_opcode(cqe);
    const bool has_syndrome = opcode == MLX5_CQE_REQ_ERR || opcode == MLX5_CQE_RESP_ERR;
    wc = {.wr_id = wc.wr_id,
          .status = has_syndrome ? to_wc_status(error.syndrome) : IB_WC_GENERAL_ERR,
          .opcode = wc.opcode,
          .vendor_err = error.vendor_err_synd,
          .qp = wc.qp};
}

// On RoCE, the network header's type and the VLAN tag take the place of the LID and the SL.
void decode_roce(const mlx5_cqe64& cqe, ib_wc& wc) {
    const u8 l3_type = cqe_roce_l3_type(cqe);
    wc.network_hdr_type = l3_type == MLX5_CQE_ROCE_L3_HEADER_TYPE_GRH    ? RDMA_NETWORK_ROCE_V1
                          : l3_type == MLX5_CQE_ROCE_L3_HEADER_TYPE_IPV6 ? RDMA_NETWORK_IPV6
                                                                         : RDMA_NETWORK_IPV4;
    wc.wc_flags |= IB_WC_WITH_NETWORK_HDR_TYPE | (cqe_has_vlan(cqe) ? IB_WC_WITH_VLAN : 0);
    wc.slid = 0;
    wc.vlan_id = cqe.vlan_info & VLAN_VID_MASK;
    wc.sl = cqe_has_vlan(cqe) ? cqe.vlan_info >> VLAN_PRIO_SHIFT : 0;
}

void decode_receive(const mlx5_cqe64& cqe, const WorkQueue& wq, ib_wc& wc) {
    const u8 opcode = cqe_opcode(cqe);
    wc.src_qp = cqe_src_qp(cqe);
    wc.sl = cqe_sl(cqe);
    wc.slid = cqe.slid;
    wc.dlid_path_bits = cqe.ml_path;
    wc.pkey_index = 0;
    wc.wc_flags = cqe_has_grh(cqe) ? IB_WC_GRH : 0;
    // The same dword has the immediate data, the invalidated rkey or the P_Key.
    if (opcode == MLX5_CQE_RESP_SEND_IMM || opcode == MLX5_CQE_RESP_WR_IMM) {
        wc.wc_flags |= IB_WC_WITH_IMM;
        wc.ex = std::bit_cast<u32>(cqe.immediate);
    } else if (opcode == MLX5_CQE_RESP_SEND_INV) {
        wc.wc_flags |= IB_WC_WITH_INVALIDATE;
        wc.ex = cqe.immediate;
    } else if (wq.reports_pkey) {
        wc.pkey_index = pmlx_find_pkey_index(wq.ibqp, cqe.immediate);
    }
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
const mlx5_cqe64* Cq::sw_owned_cqe(u32 index) const {
    const mlx5_cqe64& cqe = cqe_at(index);
    const u8 op_own = __atomic_load_n(&cqe.op_own, __ATOMIC_RELAXED);
    if (op_own >> cqe_opcode_shift == MLX5_CQE_INVALID ||
        (op_own & MLX5_CQE_OWNER_MASK) != ((index & nent_) != 0))
        return nullptr;
    // Without this we could read the rest of the CQE as it was on the last lap.
    dma_rmb();
    return &cqe;
}

// The adapter ends the old buffer of a resize with a CQE of its own. Polling waits there for
// `move_to`, and arming meanwhile raises an event at once.
const mlx5_cqe64* Cq::pollable_cqe(u32 index) const {
    const mlx5_cqe64* cqe = sw_owned_cqe(index);
    return cqe && cqe_opcode(*cqe) != MLX5_CQE_RESIZE_CQ ? cqe : nullptr;
}

// The adapter goes on in the new buffer, after that CQE's place. So the unread ones move up by one.
void Cq::move_to(QueueMemory& memory, u32 nent) {
    auto consumer = consumer_.lock();
    const u32 first = consumer->cons_index;
    for (u32 index = first; index - first < nent_ && pollable_cqe(index); ++index) {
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

// The caller holds consumer_, which is what `detach` waits for. As under mlx5_ib, a member of `wc`
// that neither its opcode nor its flags call for is left as it was.
bool Cq::complete(Consumer& consumer, const mlx5_cqe64& cqe, ib_wc& wc) {
    const bool is_receive = cqe_is_receive(cqe);
    WorkQueue*& wq = consumer.recent[is_receive];
    if (!wq || wq->qpn != cqe_qpn(cqe))
        wq = work_queues_.load(index_of(cqe_qpn(cqe), is_receive));
    if (!wq || !wq->complete(cqe.wqe_counter, wc))
        return false;
    wc.qp = wq->ibqp;
    wc.status = IB_WC_SUCCESS;
    wc.vendor_err = wc.wc_flags = 0;
    if (cqe_opcode(cqe) > MLX5_CQE_RESP_SEND_INV) [[unlikely]] {
        decode_error(cqe, wc);
        return true;
    }
    const bool is_atomic = wc.opcode == IB_WC_COMP_SWAP || wc.opcode == IB_WC_FETCH_ADD;
    wc.byte_len = is_atomic ? sizeof(u64) : u32{cqe.byte_cnt};
    if (is_receive)
        decode_receive(cqe, *wq, wc);
    return true;
}

[[gnu::cold, gnu::noinline]] u32 Cq::flush(std::span<ib_wc> wcs) {
    u32 count = 0;
    work_queues_.for_each([&](WorkQueue& wq) {
        for (ib_wc lost{.status = wq.status_when_dead, .qp = wq.ibqp};
             count < wcs.size() && wq.flush_oldest(lost);)
            wcs[count++] = lost;
    });
    return count;
}

// Real CQEs come first, so that a WR which did complete is not reported as flushed.
//
// The exception is a send in a CQ that is only polled. ib_srp leaves such CQEs unread, and takes
// their buffers back when dead firmware fails its reconnection. A success would free them again.
[[gnu::flatten]] u32 Cq::poll(std::span<ib_wc> wcs) {
    auto consumer = consumer_.lock();
    const u32 first = consumer->cons_index;
    const bool is_dead = fw_.health().is_dead();
    u32 count = 0;
    while (const mlx5_cqe64* cqe =
               count < wcs.size() ? pollable_cqe(consumer->cons_index) : nullptr) {
        ++consumer->cons_index;
        if (!complete(*consumer, *cqe, wcs[count])) [[unlikely]] {
            planar_warn(fw_.info().device, "CQ %#x: QP %#x has no request to complete", cqn_,
                        cqe_qpn(*cqe));
            continue;
        }
        if (is_dead && !was_armed_.load() && !cqe_is_receive(*cqe)) [[unlikely]]
            wcs[count].status = IB_WC_WR_FLUSH_ERR;
        ++count;
    }
    if (consumer->cons_index != first)
        set_ci(*consumer);
    return is_dead ? count + flush(wcs.subspan(count)) : count;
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

// Firmware may have given the queue's number to another QP before, whose queue is still recent.
Result<> Cq::attach(WorkQueue& wq) {
    TRY(work_queues_.store(index_of(wq), wq));
    consumer_.lock()->recent[wq.is_receive()] = nullptr;
    return {};
}

// A poll finds and uses a work queue under consumer_, so taking that waits for the last one.
void Cq::detach(WorkQueue& wq) {
    work_queues_.erase(index_of(wq), wq);
    consumer_.lock()->recent[wq.is_receive()] = nullptr;
}

// From the newest CQE back, those that stay move up over those that go.
void Cq::clean(u32 qpn) {
    auto not_resizing = modify_.lock();
    auto consumer = consumer_.lock();
    u32 index = consumer->cons_index;
    while (index - consumer->cons_index < nent_ && sw_owned_cqe(index))
        ++index;
    u32 dropped = 0;
    while (index-- != consumer->cons_index) {
        const mlx5_cqe64& cqe = cqe_at(index);
        if (cqe_qpn(cqe) == qpn) {
            // An SRQ needs its WQE back.
            if (ib_wc unused; cqe_is_receive(cqe))
                complete(*consumer, cqe, unused);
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
