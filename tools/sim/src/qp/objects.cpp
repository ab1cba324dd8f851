// SPDX-License-Identifier: GPL-2.0
#include "qp/objects.h"

namespace sim {
namespace {

void create_qp(QpObjects& objects, Command& command) {
    command.put(IFC(create_qp_out, ece), 0); // a short output is refused before the QP exists
    const u32 qpn = objects.qps.create(objects, command);
    command.put(IFC(create_qp_out, qpn), qpn);
    command.put(IFC(create_qp_out, ece), objects.qps.at(qpn)->ece());
}

// The commands for all transitions have the QPN at the same offset.
void modify_qp(QpObjects& objects, Command& command) {
    objects.qps.at(command.get(IFC(rst2init_qp_in, qpn)))->modify(command);
}

void query_qp(QpObjects& objects, Command& command) {
    objects.qps.at(command.get(IFC(query_qp_in, qpn)))->query(command);
}

void destroy_qp(QpObjects& objects, Command& command) {
    const u32 qpn = command.get(IFC(destroy_qp_in, qpn));
    objects.qps.destroy(qpn);
    objects.special_qpns.erase(qpn);
}

void create_dct(QpObjects& objects, Command& command) {
    command.put(IFC(create_dct_out, ece), 0);
    const u32 dctn = objects.dcts.create(objects, command);
    command.put(IFC(create_dct_out, dctn), dctn);
    command.put(IFC(create_dct_out, ece), objects.dcts.at(dctn)->ece());
}

// These three have the number at the same offset.
Dct& named_dct(QpObjects& objects, const Command& command) {
    return *objects.dcts.at(command.get(IFC(drain_dct_in, dctn)));
}

void query_dct(QpObjects& objects, Command& command) { named_dct(objects, command).query(command); }

void drain_dct(QpObjects& objects, Command& command) { named_dct(objects, command).drain(); }

void destroy_dct(QpObjects& objects, Command& command) {
    named_dct(objects, command).check_is_drained();
    objects.dcts.destroy(command.get(IFC(destroy_dct_in, dctn)));
}

void attach_to_mcg(QpObjects& objects, Command& command) {
    const auto& qp = objects.qps.at(command.get(IFC(attach_to_mcg_in, qpn)));
    require(qp->type() == Qp::Type::ud, rule::bad_field, "only a UD QP can join a group");
    auto& members = objects.mcgs[owned(command.input(IFC(attach_to_mcg_in, multicast_gid)))];
    if (members.size() >= objects.vhca.capability(IFC(cmd_hca_cap, max_qp_mcg)))
        throw Refusal{Status::limit_exceeded};
    members.insert(qp);
}

void detach_from_mcg(QpObjects& objects, Command& command) {
    const auto& qp = objects.qps.at(command.get(IFC(detach_from_mcg_in, qpn)));
    const auto mcg =
        objects.mcgs.find(owned(command.input(IFC(detach_from_mcg_in, multicast_gid))));
    // This breaks no rule, because IPoIB detaches without knowing whether it had attached.
    if (mcg == objects.mcgs.end() || mcg->second.erase(qp) == 0)
        throw Refusal{Status::bad_resource};
    if (mcg->second.empty())
        objects.mcgs.erase(mcg);
}

constexpr Handler<QpObjects> handlers[] = {
    {MLX5_CMD_OP_ATTACH_TO_MCG, attach_to_mcg}, {MLX5_CMD_OP_DETACH_FROM_MCG, detach_from_mcg},
    {MLX5_CMD_OP_CREATE_QP, create_qp},         {MLX5_CMD_OP_DESTROY_QP, destroy_qp},
    {MLX5_CMD_OP_QUERY_QP, query_qp},           {MLX5_CMD_OP_RST2INIT_QP, modify_qp},
    {MLX5_CMD_OP_INIT2INIT_QP, modify_qp},      {MLX5_CMD_OP_INIT2RTR_QP, modify_qp},
    {MLX5_CMD_OP_RTR2RTS_QP, modify_qp},        {MLX5_CMD_OP_RTS2RTS_QP, modify_qp},
    {MLX5_CMD_OP_SQERR2RTS_QP, modify_qp},      {MLX5_CMD_OP_SQD_RTS_QP, modify_qp},
    {MLX5_CMD_OP_2ERR_QP, modify_qp},           {MLX5_CMD_OP_2RST_QP, modify_qp},
    {MLX5_CMD_OP_CREATE_DCT, create_dct},       {MLX5_CMD_OP_QUERY_DCT, query_dct},
    {MLX5_CMD_OP_DRAIN_DCT, drain_dct},         {MLX5_CMD_OP_DESTROY_DCT, destroy_dct},
};

Bytes mgid_of(const Packet& packet) { return owned(view(*packet.grh, grh::dgid)); }

} // namespace

Qp* QpObjects::special_qp(Qp::Type type, const Port& plane) const {
    for (const u32 qpn : special_qpns)
        if (Qp* qp = qps.find(qpn);
            qp && qp->type() == type && qp->is_receiving() &&
            (type != Qp::Type::qp0 || &vport.port.plane(qp->plane_index()) == &plane))
            return qp;
    return nullptr;
}

bool QpObjects::has_mcg_for(const Packet& packet) const { return mcgs.contains(mgid_of(packet)); }

void QpObjects::receive(Port& plane, const Packet& packet) const {
    using enum Qp::Type;
    if (packet.is_multicast()) {
        deliver_to_mcg(plane, packet, multicast_qpn);
        return;
    }
    // QP0 and QP1 have ordinary numbers too, but the wire cannot reach them or a UMR QP by those.
    const bool is_special = packet.dest_qp <= gsi_qpn;
    Qp* qp = is_special ? special_qp(packet.is_smp() ? qp0 : qp1, plane) : qps.find(packet.dest_qp);
    if (qp && (is_special || qp->type() <= dci))
        qp->receive(plane, packet);
    else if (Dct* target = dcts.find(packet.dest_qp))
        target->receive(plane, packet);
    else if (packet.is_smp())
        ++plane.counters[Counter::vl15_dropped];
}

void QpObjects::deliver_to_mcg(Port& plane, const Packet& packet, u32 except_qpn) const {
    if (!packet.grh || packet.dest_qp != multicast_qpn)
        return;
    const auto mcg = mcgs.find(mgid_of(packet));
    if (mcg == mcgs.end())
        return;
    for (const auto& qp : mcg->second)
        if (qp->number() != except_qpn)
            qp->receive(plane, packet);
}

Handlers<QpObjects> qp_commands() { return handlers; }

} // namespace sim
