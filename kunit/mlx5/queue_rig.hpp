// SPDX-License-Identifier: GPL-2.0
// A kernel QP on the fake mlx5_core, with the means to play its hardware.
#pragma once

#include "../fakes/fake_mdev.hpp"

namespace planar::test {

using namespace mlx5;

inline constexpr u32 cq_slots = 16;
inline constexpr u8 sent = 0, received = 2, send_error = 13;
inline constexpr ib_ah somewhere{};
inline constexpr ib_sge two_sges[] = {{0x1000, 24, 0x11}, {0x2000, 232, 0x22}};
inline constexpr ib_ud_wr plain_send{
    .wr = {.sg_list = two_sges, .num_sge = 2, .opcode = IB_WR_SEND, .send_flags = IB_SEND_SIGNALED},
    .ah = &somewhere};

inline Result<> post(Qp& qp, const ib_send_wr& wr) {
    const ib_send_wr* bad_wr = nullptr;
    const Result<> posted = qp.post_send(&wr, bad_wr);
    EXPECT(bad_wr == (posted ? nullptr : &wr));
    return posted;
}

struct Rig {
    Box<mlx5_core_dev> mdev;
    Box<Adapter> adapter;
    Box<Pd> pd;
    Box<Cq> cq;
    Box<Qp> qp; // 4 receives of 32 bytes, then 4 sends of 2 blocks, or for RC 5 of 3
    u32 type;
    u32 qp_number;
    u32 produced;

    static Result<Rig> create(u32 type = IB_QPT_SMI) {
        return create(type, TRY(make_box<mlx5_core_dev>()));
    }
    static Result<Rig> create(u32 type, Box<mlx5_core_dev> mdev) {
        Rig rig{.mdev = std::move(mdev), .type = type};
        rig.adapter = TRY(Adapter::create(rig.mdev.get()));
        // `words` numbers the queues from the rig's own.
        TRY(rig.adapter->qp_resources().placeholders.get(rig.adapter->fw(),
                                                         rig.adapter->queue_events()));
        rig.mdev->queue_count = 0;
        rig.pd = TRY(Pd::create(rig.adapter->fw()));
        rig.cq = TRY(Cq::create(rig.adapter->fw(), {.cqe = cq_slots - 1, .comp_vector = 1}));
        rig.qp_number = rig.mdev->next_number;
        rig.qp = TRY(rig.make_qp({4, 2, 4, 2}));
        return rig;
    }
    static Result<Rig> ready(u32 type = IB_QPT_SMI) {
        Rig rig = TRY(create(type));
        TRY(rig.start(*rig.qp));
        return rig;
    }

    Result<Box<Qp>> make_qp(pmlx_qp_cap sizes, Srq* srq = nullptr, ib_qp* ibqp = nullptr) const {
        return Qp::create(adapter->qp_resources(), {.qp_type = type,
                                                    .path = {1, type == IB_QPT_RC ? u8{0} : u8{3}},
                                                    .pd = pd.get(),
                                                    .send_cq = cq.get(),
                                                    .recv_cq = cq.get(),
                                                    .srq = srq,
                                                    .cap = sizes,
                                                    .ibqp = ibqp});
    }

    Result<> start(Qp& started) const {
        constexpr u32 management[] = {IB_QP_PKEY_INDEX | IB_QP_QKEY, 0, IB_QP_SQ_PSN};
        constexpr u32 reliable[] = {IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS,
                                    IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN |
                                        IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER,
                                    IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY |
                                        IB_QP_SQ_PSN | IB_QP_MAX_QP_RD_ATOMIC};
        for (u32 state = IB_QPS_INIT; const u32 mask : type == IB_QPT_RC ? reliable : management)
            TRY(started.modify({.mask = IB_QP_STATE | mask,
                                .qp_state = state++,
                                .port_num = 1,
                                .path_mtu = IB_MTU_256}));
        return {};
    }

    Be32* words(u32 queue) const {
        return static_cast<Be32*>(mdev->queues[queue].buffer->frags[0].buf);
    }
    u32 counter(u32 queue, u32 which) const {
        return std::bit_cast<Be32>(mdev->queues[queue].record->db[which]);
    }

    Be32* complete(u8 opcode, u32 number, u16 wqe_counter) {
        Be32* entry = words(0) + size_t{produced % cq_slots} * 16;
        entry[14] = number;
        entry[15] = u32{wqe_counter} << 16 | opcode << 4 | (produced++ / cq_slots & 1);
        return entry;
    }
    Result<ib_wc> poll() const {
        ib_wc wc{};
        if (cq->poll({&wc, 1}) == 0)
            return Error::no_device;
        return wc;
    }
    Result<> send(const ib_send_wr& wr) const { return post(*qp, wr); }
    template <typename Outer> Result<> send(const Outer& outer) const {
        return post(*qp, outer.wr);
    }
};

template <typename Queue> Result<> receive(Queue& queue, u64 id) {
    const ib_recv_wr wr{.wr_id = id, .sg_list = two_sges, .num_sge = 1};
    const ib_recv_wr* bad_wr = nullptr;
    const Result<> posted = queue.post_recv(&wr, bad_wr);
    EXPECT(bad_wr == (posted ? nullptr : &wr));
    return posted;
}

} // namespace planar::test
