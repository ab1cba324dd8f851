/* SPDX-License-Identifier: GPL-2.0 */
// Where a frame goes. The e-switch's flow tables lead to vports, a function's own lead to TIRs, and
// a TIR leads to an RQ or to an RQT.
#pragma once

#include "nic/queues.h"

#include <map>

namespace sim {

struct Rqt {
    Rqt(u32 rqtn, NicObjects& objects, const Command& create);

    // The list of RQNs follows `rqtc`.
    void set_rqs(NicObjects& objects, View rqtc);

    std::size_t max_size;
    std::vector<std::shared_ptr<Rq>> rqs;
};

struct Tir {
    Tir(u32 tirn, NicObjects& objects, const Command& create);

    void deliver(const Frame& frame, const Bytes& wire, u32 flow_tag) const;

    std::shared_ptr<TransportDomain> transport_domain;
    std::shared_ptr<Rq> inline_rq;       // a direct TIR has this
    std::shared_ptr<Rqt> indirect_table; // and an indirect one has this
    // Despite the name, a bit that is set admits frames from the TIR's own transport domain.
    u8 self_lb_block;
    Bytes tirc; // for its hash
};

struct FlowGroup {
    FlowGroup(u32 id, NicObjects& objects, const Command& create);

    u32 table_id;
    u32 start_flow_index, end_flow_index;
    Bytes match_criteria; // an fte_match_param
};

// Its one action sets bits of reg_c_0.
struct ModifyHeader {
    ModifyHeader(u32 id, NicObjects& objects, const Command& create);

    u32 mask, value;
};

struct FlowCounter {
    u32 id;
    u64 packets = 0, octets = 0;
};

struct FlowTable;

// A flow table entry.
struct Fte {
    std::shared_ptr<FlowGroup> group;
    Bytes match_value;
    u32 flow_tag;
    bool drops;
    std::shared_ptr<ModifyHeader> modify_header;
    std::vector<std::shared_ptr<FlowCounter>> counters;
    std::vector<u16> vports;
    std::vector<std::shared_ptr<Tir>> tirs;
    std::vector<std::shared_ptr<FlowTable>> tables;
};

struct FlowTable {
    // The numbers are those of the field table_type. An RDMA table is kept, but steers nothing.
    enum class Type : u8 {
        nic_rx,
        nic_tx,
        esw_ingress_acl = 3,
        fdb,
        sniffer_rx,
        sniffer_tx,
        rdma_rx
    };
    // Each type has its own root, and an ACL has one for each vport.
    using Domain = std::pair<Type, u16>;

    static Domain domain_in(const Command& command);
    FlowTable(u32 table_id, NicObjects& objects, const Command& create);

    void set_miss_table(NicObjects& objects, View flow_table_context);
    // Every step must lead to a higher level, so that no frame goes round in circles.
    std::shared_ptr<FlowTable> higher_table(NicObjects& objects, u64 table_id) const;
    void set_fte(NicObjects& objects, const Command& command);
    void add_destination(NicObjects& objects, View destination, Fte& fte) const;

    u32 id;
    Domain domain;
    u8 level;
    u64 size;
    // A LAG demux table sends a frame on to the tables of the function whose port it came by.
    bool is_lag_demux;
    std::shared_ptr<FlowTable> miss_table;
    std::map<u32, Fte> ftes; // by flow_index
};

// `own` is the function whose port the frame came by. Steering starts at the root table of
// `receiver`, which is the same function unless a vport LAG makes it the card's first.
void steer(NicObjects& own, const NicObjects& receiver, const Frame& frame, u32 reg_c_0);

// A sniffer's TIR gets a copy of every frame, RoCE's too, before any other table sees it.
enum class Direction : u8 { received, sent };
void sniff(const NicObjects& objects, Direction direction, const Frame& frame);

// Takes an SQ's frame through the egress tables. It may leave unless one drops it.
bool may_leave(const NicObjects& objects, const Frame& frame);

struct Switched {
    std::vector<u16> vports;
    u32 reg_c_0 = 0;
};

// Takes a frame through the ingress ACL of its source, and then through the FDB.
Switched switch_frame(const NicObjects& manager, const Frame& frame);

} // namespace sim
