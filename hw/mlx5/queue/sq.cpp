// SPDX-License-Identifier: GPL-2.0
#include "sq.hpp"

#include "wqe_writer.hpp"

namespace planar::mlx5 {
namespace {

// One list of a region's pages must not overtake the one before it, whatever the capability says.
u8 umr_fence_of(const Firmware& fw, const QpTraits& traits) {
    if (traits.spans_pds)
        return MLX5_FENCE_MODE_INITIATOR_SMALL;
    switch (fw.cap(CAP_GEN(umr_fence))) {
    case MLX5_CAP_UMR_FENCE_NONE:
        return MLX5_FENCE_MODE_NONE;
    case MLX5_CAP_UMR_FENCE_SMALL:
        return MLX5_FENCE_MODE_INITIATOR_SMALL;
    default:
        return MLX5_FENCE_MODE_STRONG_ORDERING;
    }
}

} // namespace

Sq::Sq(const Firmware& fw, const QueueMemory& memory, const WqSizes& sizes, pmlx_bfreg& bfreg,
       const QpTraits& traits, bool sq_sig_all)
    : memory_{memory}, sizes_{sizes}, bfreg_{bfreg}, traits_{traits}, sq_sig_all_{sq_sig_all},
      bf_buf_size_{fw.limit(CAP_GEN(log_bf_reg_size)) / 2}, umr_fence_{umr_fence_of(fw, traits)} {}

Result<> Sq::init() {
    slots_ = TRY(Array<Slot>::create(sizes_.sq_wqebbs));
    return {};
}

// What follows a registration may use or invalidate its mkey, and so must wait for it.
inline u8 Sq::fence_for(Producer& producer, u32 wc_opcode, u32 send_flags) const {
    const bool follows_reg_mr = std::exchange(producer.follows_reg_mr, wc_opcode == IB_WC_REG_MR);
    if (wc_opcode == IB_WC_REG_MR)
        return umr_fence_;
    if (send_flags & IB_SEND_FENCE)
        return follows_reg_mr ? MLX5_FENCE_MODE_SMALL_AND_FENCE : MLX5_FENCE_MODE_FENCE;
    return follows_reg_mr ? MLX5_FENCE_MODE_INITIATOR_SMALL : MLX5_FENCE_MODE_NONE;
}

template <typename Write>
inline Result<> Sq::post_wqe(Producer& producer, u64 wr_id, u32 send_flags, bool is_umr,
                             Write write) {
    if (producer.qp_state < IB_QPS_RTS)
        return REFUSE(Error::invalid, "QP %#x takes no sends in state %u", qpn, producer.qp_state);
    const u32 head = head_.load();
    if (head - tail_.load() >= sizes_.cap.max_send_wr)
        return REFUSE(Error::no_memory, "QP %#x has all its %u sends outstanding", qpn,
                      sizes_.cap.max_send_wr);
    const u16 wqebb = producer.cur_post;
    WqeWriter writer{memory_, sizes_, wqebb};
    TRY(write(writer));
    const WqeWriter::Summary wqe = writer.summary();

    const bool is_signaled = send_flags & IB_SEND_SIGNALED || sq_sig_all_;
    const u8 fm_ce_se = fence_for(producer, wqe.wc_opcode, send_flags) |
                        (is_signaled ? MLX5_WQE_CTRL_CQ_UPDATE : 0) |
                        (send_flags & IB_SEND_SOLICITED ? MLX5_WQE_CTRL_SOLICITED : 0);
    writer.ctrl() = {.opmod_idx_opcode = u32{wqebb} << 8 | wqe.opcode,
                     .qpn_ds = qpn << 8 | writer.ds(),
                     .fm_ce_se = fm_ce_se,
                     .imm = wqe.imm};
    producer.last_ctrl = &writer.ctrl();
    producer.cur_post += ds_to_wqebbs(writer.ds());
    slot_of(wqebb) = {wr_id, head + 1, producer.cur_post, wqe.wc_opcode, is_umr && !is_signaled};
    head_.store(head + 1);
    return {};
}

inline void Sq::ring_doorbell(Producer& producer) const {
    if (!producer.last_ctrl)
        return;
    // The adapter must see the WQEs before the doorbell record that offers them.
    dma_wmb();
    memory_.set_db(MLX5_SND_DBR, producer.cur_post);
    pmlx_ring_doorbell(&bfreg_, producer.bf_offset, std::exchange(producer.last_ctrl, nullptr));
    // A bfreg has two buffers, which are used in turn.
    producer.bf_offset ^= bf_buf_size_;
}

inline Result<> Sq::post_wr(Producer& producer, const ib_send_wr& wr, const mlx5_av* av) {
    const bool is_umr = wr.opcode == IB_WR_REG_MR || wr.opcode == IB_WR_LOCAL_INV;
    return post_wqe(producer, wr.wr_id, wr.send_flags, is_umr, [&](WqeWriter& writer) {
        // In ERR it will only be flushed, and ib_drain_sq posts a write on a QP of any type.
        return producer.qp_state == IB_QPS_ERR ? Result<>{} : writer.write(traits_, wr, av);
    });
}

[[gnu::flatten]] Result<> Sq::post_send(const ib_send_wr* wr, const ib_send_wr*& bad_wr) {
    auto producer = producer_.lock();
    const Result<> posted = post_chain(
        wr, bad_wr, [&](const ib_send_wr& each) { return post_wr(*producer, each, nullptr); });
    ring_doorbell(*producer);
    return posted;
}

Result<> Sq::post_datagram(const ib_send_wr& wr, const mlx5_av& av) {
    auto producer = producer_.lock();
    TRY(post_wr(*producer, wr, &av));
    ring_doorbell(*producer);
    return {};
}

Result<> Sq::post_nop(u64 wr_id) {
    auto producer = producer_.lock();
    TRY(post_wqe(*producer, wr_id, IB_SEND_SIGNALED, false, [](WqeWriter&) { return Result<>{}; }));
    ring_doorbell(*producer);
    return {};
}

Result<> Sq::post_umr(u64 wr_id, u32 key, const UmrWqe& wqe) {
    auto producer = producer_.lock();
    TRY(post_wqe(*producer, wr_id, IB_SEND_SIGNALED, true, [&](WqeWriter& writer) {
        writer.write_umr(key, wqe, IB_WC_REG_MR);
        return Result<>{};
    }));
    ring_doorbell(*producer);
    return {};
}

// One CQE also stands for the unsignaled WQEs before it.
bool Sq::complete(u16 wqe_counter, ib_wc& wc) {
    const u32 tail = tail_.load();
    const u32 outstanding = head_.load() - tail;
    // Such a queue may have no slots at all.
    if (outstanding == 0)
        return false;
    const Slot slot = slot_of(wqe_counter);
    if (slot.head - tail - 1 >= outstanding)
        return false;
    wc.wr_id = slot.wr_id;
    wc.opcode = slot.wc_opcode;
    tail_wqebb_.store(slot.next_wqebb);
    tail_.store(slot.head);
    if (drain_listener && !has_outstanding())
        drain_listener->sq_drained();
    return true;
}

// An unsignaled UMR WQE gets no completion, since nobody can be waiting for one. ib_srp frees what
// its wr_id points to before it drains the queue.
bool Sq::flush_oldest(ib_wc& wc) {
    while (has_outstanding()) {
        const u16 wqebb = tail_wqebb_.load();
        const bool is_never_flushed = slot_of(wqebb).is_never_flushed;
        const bool has_completed = complete(wqebb, wc);
        if (!has_completed || !is_never_flushed)
            return has_completed;
    }
    return false;
}

void Sq::set_qp_state(u32 qp_state) {
    auto producer = producer_.lock();
    producer->qp_state = qp_state;
    if (qp_state != IB_QPS_RESET)
        return;
    producer->cur_post = 0;
    tail_wqebb_.store(0);
    // head_ goes on counting, so that no slot from before the reset looks outstanding.
    tail_.store(head_.load());
    memory_.set_db(MLX5_SND_DBR, 0);
}

} // namespace planar::mlx5
