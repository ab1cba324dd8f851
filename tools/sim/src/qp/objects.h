/* SPDX-License-Identifier: GPL-2.0 */
// A function's QPs, DCTs and multicast groups.
#pragma once

#include "port/vport.h"
#include "qp/dct.h"
#include "queue/objects.h"

#include <set>

namespace sim {

struct QpObjects {
    Vhca& vhca;
    Vport& vport;
    MrObjects& mr;
    QueueObjects& queue;

    ObjectTable<Qp> qps{"qp", queue.qpns};
    ObjectTable<Dct> dcts{"dct", queue.qpns};
    std::map<Bytes, std::set<std::shared_ptr<Qp>>> mcgs{}; // by MGID
    // These spare a search of all QPs. A QP that they name may have gone or changed since.
    std::set<u32> special_qpns{}, flushing_qpns{};

    // The QP0 of that plane, or the QP1 of the port, if one is ready to receive.
    Qp* special_qp(Qp::Type type, const Port& plane) const;
    bool has_mcg_for(const Packet& packet) const;
    // Gives a packet from the wire to the QP or the multicast group that it names.
    void receive(Port& plane, const Packet& packet) const;
    void deliver_to_mcg(Port& plane, const Packet& packet, u32 except_qpn) const;
};

Handlers<QpObjects> qp_commands();

} // namespace sim
