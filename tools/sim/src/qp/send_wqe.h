/* SPDX-License-Identifier: GPL-2.0 */
// A WQE of a QP's send queue, parsed.
#pragma once

#include "fabric/packet.h"
#include "fw/wqe.h"

namespace sim {

struct SendWqe {
    // Breaks the rule work-request if the transport lacks the opcode, or a segment is missing.
    SendWqe(View bytes, Transport transport);

    bool goes_on_the_wire() const;
    bool is_rd_atomic() const { return operation >= Operation::rdma_read; }
    bool is_atomic() const { return operation > Operation::rdma_read; }

    u8 opcode;
    Operation operation = Operation::send;
    wqe::Fence fence;
    bool signaled;
    bool solicited;
    u32 imm; // also the rkey to invalidate, or the mkey of a UMR
    Bytes av;
    u32 xrc_srqn = 0;
    u64 raddr = 0;
    u32 rkey = 0;
    u64 swap_add = 0;
    u64 compare = 0;
    Bytes rest; // the data segments, or a UMR's own segments
};

} // namespace sim
