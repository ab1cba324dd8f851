// SPDX-License-Identifier: GPL-2.0
// A fake mlx5_core with its firmware. It supplies what hw/mlx5/api/mdev.h declares.
#pragma once

#include "../../hw/mlx5/adapter.hpp"
#include "../test.hpp"

struct ib_qp {
    u32 last_event;
    u32 valid_pkeys; // These come first in its port's table.
};

struct ib_ah {
    mlx5_av av;
    u8 xmit_port;
};

struct ib_mr : pmlx_mapped_mr {};

struct scatterlist {
    u64 dma, length;
    const scatterlist* next;
};

struct ib_srq {
    u32 last_event;
};
struct ib_wq {
    u32 last_event;
};

// Every command that has a QP context has it in the same place.
inline planar::mlx5::Reader<LAYOUT(qpc)> qpc_of(const planar::Be32* command) {
    return planar::mlx5::Reader<LAYOUT(create_qp_in)>{command}.at(IFC(create_qp_in, qpc));
}

struct mlx5_eswitch_rep : pmlx_rep_info {};

struct mlx5_core_dev : planar::Pinned {
    static constexpr planar::Error injected{121};
    static constexpr u32 first_number = 0x100, fast_path_uar = 0x77;

    // A four-plane adapter.
    mlx5_core_dev();
    ~mlx5_core_dev();

    template <typename Layout, typename Member, size_t Offset>
    void set_cap(planar::mlx5::Field<Layout, Member, Offset> field, u64 value) {
        planar::Result<> outcome;
        planar::mlx5::Writer<Layout>{page_of(static_cast<Layout*>(nullptr)), outcome}.set(field,
                                                                                          value);
    }
    u32* page_of(LAYOUT(cmd_hca_cap) *) { return capabilities; }
    u32* page_of(LAYOUT(cmd_hca_cap_2) *) { return capabilities2; }
    u32* page_of(LAYOUT(roce_cap) *) { return roce_capabilities; }
    u32* page_of(LAYOUT(atomic_caps) *) { return atomic_capabilities; }
    u32* page_of(LAYOUT(port_selection_cap) *) { return port_selection_capabilities; }
    u32* page_of(LAYOUT(pcam_reg) *) { return pcam; }
    u32* page_of(LAYOUT(odp_cap) *) { return odp_capabilities; }
    u32* page_of(LAYOUT(qos_cap) *) { return qos_capabilities; }
    u32* page_of(LAYOUT(device_mem_cap) *) { return device_mem_capabilities; }
    // With RoCE.
    void make_ethernet();

    int step() {
        if (steps_to_failure < 0)
            return 0;
        return steps_to_failure-- == 0 ? -static_cast<int>(injected) : 0;
    }

    // What a destructor sends cannot fail for its caller, so a case leaves those steps out.
    void spare_the_remaining_steps() { steps_to_failure += steps_to_failure >= 0 ? 100 : 0; }
    // A big-endian word of the last command, by its byte offset.
    u32 last_word(size_t offset) const { return last_command[offset / 4]; }

    u32 capabilities[256]{};
    u32 capabilities2[256]{};
    u32 roce_capabilities[64]{}, atomic_capabilities[64]{}, port_selection_capabilities[64]{},
        pcam[32]{};
    u32 odp_capabilities[64]{}, qos_capabilities[64]{}, device_mem_capabilities[64]{};
    bool has_roce = false, has_smi = true, has_relaxed_ordering = false;
    bool in_internal_error = false;
    u64 init_hca_count = 1;
    pmlx_quarantined* kept = nullptr;
    u32 page_shift = 12; // the host's
    u8 lag_ports = 0;
    u16 total_vfs = 0, total_vports = 0;
    pmlx_vf_settings vfs[2]{};
    // The latest send-to-vport rule leads from that SQ to that representor.
    u32 last_sqn = 0;
    mlx5_eswitch_rep* last_rep = nullptr;
    bool is_lacp_owner = false, is_lag_hash = false;
    mlx5_core_dev* second_member = nullptr;
    bool is_txable = true;
    u8 qp_state = 0; // by firmware's number, as a query gives it
    u8 planes = 4;
    bool gives_whole_tables = true;
    bool cuts_next_reply_short = false, refuses_to_start = false, has_memory_to_spare = false;
    // Each reply to such a command has this word, at this byte offset.
    struct {
        u16 opcode;
        u32 offset, value;
    } answer{};
    u16 refused_opcode = 0;
    planar::Error refusal = planar::Error::io;
    u32 refusals_left = ~0U;
    int steps_to_failure = -1; // counts what creates, allocates or asks

    int live_objects = 0;
    int live_memory = 0;
    u32 commands = 0;
    u32 next_number = first_number, next_counter = 9;
    planar::Be32 last_command[128]{};
    u16 awaited_opcode = 0; // the next such command is copied to `awaited`
    planar::Be32 awaited[128]{};
    u32 roce_enables = 0;
    bool has_local_lb = false;
    bool cpu_owns_descs = false;
    pmlx_flow_table_attr last_table{};
    struct {
        u32 criteria[16], value[16];
    } last_match{}; // only its outer headers
    pmlx_flow_act last_act{};
    struct RateLimit : pmlx_rate_limit {
        mlx5_core_dev* mdev;
    } rate_limit{};
    u64 cleared_bytes = 0;            // of device memory
    const void* last_descs = nullptr; // This list was the last to be handed to the adapter.
    u32 started_commands = 0, most_started_commands = 0; // These are not yet waited for.
    u32 arms = 0;
    u32 wakes = 0;
    u32 doorbells = 0;
    // The WQE of each of the latest doorbells, by its count.
    struct Rung {
        u32 qpn;
        u16 wqebb;
        u8 opcode;
    } rung[32]{};
    u32 last_bf_offset = 0, last_doorbell_uar = 0, last_fence = 0;
    u32 last_imm = 0, earlier_imm = 0; // In a UMR WQE, these name the mkey.

    struct Umem : pmlx_umem {
        u32 refcount;
        u32 process;
        const u32* caller;
        scatterlist whole;
    } umems[16]{};
    u32 caller = 0; // which of the processes that share a context is running

    // The queues, in the order of their making, so that a case can play the hardware.
    struct Queue {
        pmlx_frag_buf* buffer;
        pmlx_db_record* record;
    } queues[8]{};
    u32 queue_count = 0;
    // If it is given a CQ's page of entries, it completes one QP's signaled requests there.
    struct Completer {
        static constexpr u32 nent = std::bit_ceil(planar::mlx5::UmrQueue::lane_count + 1);

        void complete(u16 wqebb);

        planar::Be32* entries;
        u32 qp_number;
        u8 opcode;
        u32 produced;
        bool is_paused; // Then the case calls `complete`, and the CQ's handler.
        pmlx_umr_queue* owner;
        pmlx_cq* cq;
    } completer{};
};

// Runs `use` on a new adapter with each of its steps failing in turn, and at last with none.
template <typename Make, typename Use> void fail_each_step(int least_steps, Make make, Use use) {
    for (int step = 0;; ++step) {
        const auto mdev = MUST(make());
        mdev->steps_to_failure = step;
        const planar::Result<> outcome = use(*mdev);
        REQUIRE(mdev->live_objects == 0 && mdev->live_memory == 0);
        if (mdev->steps_to_failure >= 0) {
            EXPECT(outcome && step > least_steps);
            return;
        }
        EXPECT_ERROR(outcome, mlx5_core_dev::injected);
    }
}
