/* SPDX-License-Identifier: GPL-2.0 */
// An entry of a send queue, taken apart.
#pragma once

#include "adapter/scatter_list.h"
#include "fabric/packet.h"

namespace sim {

struct SendRequest {
    // Breaks the rule work-request if the transport has no such request, or it is cut short.
    SendRequest(View entry, Transport transport);

    bool goes_on_the_wire() const;
    bool fetches() const { return operation >= Operation::read; }

    u8 opcode;
    Operation operation = Operation::send;
    bool signaled;
    bool solicited;
    u32 immediate; // or the key to invalidate or to update
    Bytes address_vector;
    u32 shared_queue = 0;
    u64 remote_address = 0;
    u32 remote_key = 0;
    u64 operand = 0;
    u64 compare = 0;
    Bytes body; // the data segments, or all of a UMR
};

} // namespace sim
