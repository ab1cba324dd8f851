/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/rules.h"
#include "fabric/packet.h"

namespace sim {

// Sees all that crosses between a function and its driver, as raw bytes.
class Observer {
public:
    virtual ~Observer() = default;
    virtual void command(View in, View out) = 0;
    virtual void send_wqe(u32 qpn, Transport transport, u32 index, View wqe) = 0;
    virtual void eth_wqe(u32 sqn, u32 index, View wqe) = 0;
    virtual void recv_wqe(u32 qpn, u32 index, View data_segments) = 0;
    virtual void cqe(u32 cqn, View entry) = 0;
    virtual void eqe(u32 eqn, View entry) = 0;
    virtual void violation(const Violation& violation) = 0;
};

} // namespace sim
