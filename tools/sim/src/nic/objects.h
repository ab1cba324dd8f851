/* SPDX-License-Identifier: GPL-2.0 */
// The objects with which a function sends and receives plain Ethernet frames.
#pragma once

#include "nic/steering.h"
#include "port/vport.h"
#include "queue/objects.h"

#include <set>

namespace sim {

struct NicObjects {
    Vhca& vhca;
    Vport& vport;
    MrObjects& mr;
    QueueObjects& queue;

    ObjectTable<TransportDomain> transport_domains{"transport_domain", 1,
                                                   1U << limit::log_max_transport_domain};
    ObjectTable<Tis> tises{"tis", 1, limit::max_objects};
    ObjectTable<Sq> sqs{"sq", queue.qpns};
    // An RQ has no doorbell, and an event names its type of queue. So an RQ may have the same
    // number as a QP or an SQ.
    ObjectTable<Rq> rqs{"rq", QueueObjects::first_qpn, limit::max_objects};
    ObjectTable<Rqt> rqts{"rqt", 1, 1U << limit::log_max_rqt};
    ObjectTable<Tir> tirs{"tir", 1, limit::max_objects};
    ObjectTable<FlowTable> flow_tables{"flow_table", 1, 1U << 12};
    ObjectTable<FlowGroup> flow_groups{"flow_group", 1, 1U << 16};
    ObjectTable<ModifyHeader> modify_headers{"modify_header", 1, 1U << 16};
    ObjectTable<FlowCounter> flow_counters{"flow_counter", 1, 65344};
    std::map<u16, std::shared_ptr<RateLimit>> rate_limits{}; // by the index that the driver chose
    std::map<FlowTable::Domain, std::shared_ptr<FlowTable>> root_flow_tables{};
    // The RQs in error. One that is named here may have gone or changed since.
    std::set<u32> flushing_rqns{};

    const FlowTable* root(FlowTable::Type type, u16 vport_number = 0) const {
        const auto found = root_flow_tables.find({type, vport_number});
        return found == root_flow_tables.end() ? nullptr : found->second.get();
    }
};

// An InfiniBand function has only these. Without a TIS, its SQs run nothing but NOPs.
Handlers<NicObjects> sq_commands();
Handlers<NicObjects> nic_commands();

} // namespace sim
