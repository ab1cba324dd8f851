// SPDX-License-Identifier: GPL-2.0
// A kernel QP on the fake mlx5_core, with the means to play its hardware.
#pragma once

#include "fake_function.hpp"

namespace planar::test {

using namespace mlx5;

inline constexpr u32 cq_slots = 16;
inline constexpr u8 sent = 0, received = 2, send_error = 13;
inline constexpr pmlx_address somewhere{};
inline constexpr pmlx_segment two_segments[] = {{0x1000, 24, 0x11}, {0x2000, 232, 0x22}};
inline constexpr pmlx_work plain_send{.segments = two_segments,
                                      .segment_count = 2,
                                      .operation = PMLX_WR_SEND,
                                      .flags = PMLX_SEND_SIGNALED,
                                      .address = &somewhere};

struct Rig {
    Box<mlx5_core_dev> function;
    Box<Adapter> adapter;
    Box<Pd> pd;
    Box<Cq> cq;
    Box<Qp> qp; // 4 receives of 32 bytes, then 4 sends of 2 blocks, or for RC 5 of 3
    u32 type;
    u32 qp_number;
    u32 produced;

    static Result<Rig> create(u32 type = PLANAR_QPT_SMI) {
        Rig rig{.function = TRY(make_box<mlx5_core_dev>()), .type = type};
        rig.adapter = TRY(Adapter::create(rig.function.get()));
        rig.pd = TRY(Pd::create(rig.adapter->firmware()));
        rig.cq = TRY(Cq::create(rig.adapter->firmware(), {.entries = cq_slots - 1, .vector = 1}));
        rig.qp_number = rig.function->next_number;
        rig.qp = TRY(rig.make_qp({4, 2, 4, 2}));
        return rig;
    }
    static Result<Rig> ready(u32 type = PLANAR_QPT_SMI) {
        Rig rig = TRY(create(type));
        TRY(rig.start(*rig.qp));
        return rig;
    }

    Result<Box<Qp>> make_qp(pmlx_queue_sizes sizes, Srq* srq = nullptr,
                            void* owner = nullptr) const {
        return Qp::create(adapter->qp_resources(), {.type = type,
                                                    .path = {1, 3},
                                                    .pd = pd.get(),
                                                    .send_cq = cq.get(),
                                                    .receive_cq = cq.get(),
                                                    .srq = srq,
                                                    .sizes = sizes,
                                                    .owner = owner});
    }

    Result<> start(Qp& started) const {
        constexpr u32 management[] = {PMLX_QP_PKEY_INDEX | PMLX_QP_QKEY, 0, PMLX_QP_SQ_PSN};
        constexpr u32 reliable[] = {PMLX_QP_PKEY_INDEX | PMLX_QP_PORT | PMLX_QP_ACCESS_FLAGS,
                                    PMLX_QP_AV | PMLX_QP_PATH_MTU | PMLX_QP_DEST_QPN |
                                        PMLX_QP_RQ_PSN | PMLX_QP_MAX_DEST_RD_ATOMIC |
                                        PMLX_QP_MIN_RNR_TIMER,
                                    PMLX_QP_TIMEOUT | PMLX_QP_RETRY_CNT | PMLX_QP_RNR_RETRY |
                                        PMLX_QP_SQ_PSN | PMLX_QP_MAX_QP_RD_ATOMIC};
        for (u32 state = PLANAR_QPS_INIT;
             const u32 mask : type == PLANAR_QPT_RC ? reliable : management)
            TRY(started.modify(
                {.mask = PMLX_QP_STATE | mask, .state = state++, .port = 1, .mtu = 1}));
        return {};
    }

    Be32* words(u32 queue) const {
        return static_cast<Be32*>(function->queues[queue].buffer->pages[0].memory);
    }
    u32 counter(u32 queue, u32 which) const {
        return std::bit_cast<Be32>(function->queues[queue].record->counters[which]);
    }

    Be32* complete(u8 opcode, u32 number, u16 wqe_counter) {
        Be32* entry = words(0) + size_t{produced % cq_slots} * 16;
        entry[14] = number;
        entry[15] = u32{wqe_counter} << 16 | opcode << 4 | (produced++ / cq_slots & 1);
        return entry;
    }
    Result<pmlx_completion> poll() const {
        pmlx_completion completion{};
        if (cq->poll(1, &completion) == 0)
            return Error::no_device;
        return completion;
    }
    Result<> send(pmlx_work work) const {
        const void* chain = &work;
        return qp->post_send(chain);
    }
};

inline Result<> receive(Qp& qp, u64 id) {
    const pmlx_work work{.id = id, .segments = two_segments, .segment_count = 1};
    const void* chain = &work;
    return qp.post_receive(chain);
}

} // namespace planar::test
