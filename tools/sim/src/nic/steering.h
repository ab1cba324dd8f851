/* SPDX-License-Identifier: GPL-2.0 */
// Which receive queues get a frame: flow tables lead to TIRs, and those to queues.
#pragma once

#include "nic/queues.h"

#include <map>

namespace sim {

struct QueueTable {
    QueueTable(u32 number, Hca& hca, const Command& create);

    // From a context and its list.
    void fill(Hca& hca, View context);

    std::size_t capacity;
    std::vector<std::shared_ptr<FrameReceiveQueue>> queues;
};

struct Tir {
    Tir(u32 number, Hca& hca, const Command& create);

    void deliver(const Frame& frame, const Bytes& wire, u32 flow_tag) const;

    std::shared_ptr<TransportDomain> domain;
    std::shared_ptr<FrameReceiveQueue> queue; // one of these two
    std::shared_ptr<QueueTable> table;
    u8 hears_own_domain; // a bit for unicast, and one for multicast
};

struct FlowGroup {
    FlowGroup(u32 number, Hca& hca, const Command& create);

    u32 table;
    u32 first, last;
    Bytes mask; // of the outer headers
};

struct FlowTable {
    struct Entry {
        std::shared_ptr<FlowGroup> group;
        Bytes value;
        u32 tag;
        std::vector<std::shared_ptr<Tir>> tirs;
        std::vector<std::shared_ptr<FlowTable>> tables;
    };

    FlowTable(u32 number, Hca& hca, const Command& create);

    // From a context. Every step leads to a higher level, so no frame goes round in circles.
    void set_next(Hca& hca, View context);
    std::shared_ptr<FlowTable> above(Hca& hca, u64 number) const;
    void set_entry(Hca& hca, const Command& command);

    u32 number;
    u8 level;
    u64 size;
    bool splits_lag; // sends each frame on to the tables of the function whose port it came by
    std::shared_ptr<FlowTable> next;
    std::map<u32, Entry> entries;
};

// `hca` has the port by which the frame came.
void steer(Hca& hca, const Frame& frame);

} // namespace sim
