/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/rules.h"
#include "fabric/packet.h"

namespace sim {

// Sees all that crosses between an adapter and its driver, as raw bytes.
class Observer {
public:
    virtual ~Observer() = default;
    virtual void command(View in, View out) = 0;
    virtual void send_request(u32 qpn, Transport transport, u32 index, View entry) = 0;
    virtual void frame_request(u32 sqn, u32 index, View entry) = 0;
    virtual void receive_request(u32 qpn, u32 index, View segments) = 0;
    virtual void completion(u32 cqn, View entry) = 0;
    virtual void event(u32 eqn, View entry) = 0;
    virtual void violation(const Violation& violation) = 0;
};

} // namespace sim
