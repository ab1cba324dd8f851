// SPDX-License-Identifier: GPL-2.0
// A fake mlx5_core with its firmware. It supplies what hw/mlx5/api/mdev.h declares.
#pragma once

#include "../../hw/mlx5/adapter.hpp"
#include "../test.hpp"

struct ib_qp {
    u32 last_event;
};

struct ib_srq {
    u32 last_event;
};

struct mlx5_core_dev : planar::Pinned {
    static constexpr planar::Error injected{121};
    static constexpr u32 first_number = 0x100, fast_path_uar = 0x77;

    // A four-plane adapter.
    mlx5_core_dev();
    ~mlx5_core_dev();

    template <typename Field> void set_cap(Field field, u64 value) {
        planar::Result<> outcome;
        if constexpr (requires { planar::mlx5::Reader<LAYOUT(cmd_hca_cap)>{nullptr}.get(field); })
            planar::mlx5::Writer<LAYOUT(cmd_hca_cap)>{capabilities, outcome}.set(field, value);
        else
            planar::mlx5::Writer<LAYOUT(cmd_hca_cap_2)>{capabilities2, outcome}.set(field, value);
    }
    // With RoCE.
    void make_ethernet();

    int step() {
        if (steps_to_failure < 0)
            return 0;
        return steps_to_failure-- == 0 ? -static_cast<int>(injected) : 0;
    }

    // A big-endian word of the last command, by its byte offset.
    u32 last_word(size_t offset) const { return last_command[offset / 4]; }

    u32 capabilities[256]{};
    u32 capabilities2[256]{};
    u32 roce_capabilities[64]{};
    bool has_roce = false, is_virtual = false, has_smi = true, has_relaxed_ordering = false;
    bool in_internal_error = false;
    u64 init_hca_count = 1;
    pmlx_quarantined* kept = nullptr;
    u8 lag_ports = 0;
    mlx5_core_dev* second_member = nullptr;
    bool is_txable = true;
    u8 qp_state = 0; // by firmware's number, as a query gives it
    u8 planes = 4;
    bool gives_whole_tables = true;
    bool cuts_next_reply_short = false;
    u16 refused_opcode = 0;
    planar::Error refusal = planar::Error::io;
    u32 refusals_left = ~0U;
    int steps_to_failure = -1; // counts what creates, allocates or asks

    int live_objects = 0;
    int live_memory = 0;
    u32 commands = 0;
    u32 next_number = first_number;
    planar::Be32 last_command[128]{};
    u16 awaited_opcode = 0; // the next such command is copied to `awaited`
    planar::Be32 awaited[128]{};
    u32 roce_enables = 0;
    pmlx_flow_table_attr last_table{};
    pmlx_flow_match last_match{};
    u32 wakes = 0;
    u32 doorbells = 0;
    u32 last_bf_offset = 0, last_doorbell_uar = 0, last_fence = 0;
    u32 last_imm = 0, earlier_imm = 0; // In a UMR WQE, these name the mkey.

    struct Umem : pmlx_umem {
        u32 refcount;
        u32 process;
        const u32* caller;
    } umems[16]{};
    u32 caller = 0; // which of the processes that share a context is running

    // The queues, in the order of their making, so that a case can play the hardware.
    struct Queue {
        pmlx_frag_buf* buffer;
        pmlx_db_record* record;
    } queues[8]{};
    u32 queue_count = 0;
    // If it is given a CQ's entries, it completes one QP's signaled requests there, for one lap.
    struct {
        planar::Be32* next_entry;
        u32 qp_number;
        u8 opcode;
    } completer{};
};
