// SPDX-License-Identifier: GPL-2.0
// Creating, changing and destroying firmware objects.
#include "adapter/handlers.h"

namespace sim {
namespace {

// A program decides when its UAR goes, and mlx5_ib cannot know that its queues still name it.
void dealloc_uar(Hca& hca, Command& command) {
    const auto& uar = hca.objects->uars.at(command.get(IFC(dealloc_uar_in, uar)));
    if (!uar->is_kernels && uar.use_count() > 1)
        throw Refusal{Status::resource_busy};
    hca.objects->uars.destroy(uar->number);
}

void modify_qp(Hca& hca, Command& command) {
    hca.objects->qps.at(command.get(IFC(rst2init_qp_in, qpn)))->modify(command);
}

void query_qp(Hca& hca, Command& command) {
    hca.objects->qps.at(command.get(IFC(query_qp_in, qpn)))->query(command);
}

void destroy_qp(Hca& hca, Command& command) {
    const u32 number = command.get(IFC(destroy_qp_in, qpn));
    hca.objects->qps.destroy(number);
    hca.objects->special_qps.erase(number);
}

// Moderation only allows an event to be late, and here none is.
void modify_cq(Hca& hca, Command& command) {
    CompletionQueue& cq = *hca.objects->cqs.at(command.get(IFC(modify_cq_in, cqn)));
    if (command.op_mod() == MLX5_MODIFY_CQ_IN_OP_MOD_RESIZE_CQ)
        cq.resize(command);
    else
        require(hca.capability(IFC(cmd_hca_cap, cq_moderation)), rule::unknown_opcode,
                "the adapter lacks cq_moderation");
}

// All the commands of both kinds name their queue in the same place.
template <bool is_xrc> SharedQueue& shared_queue(Hca& hca, const Command& command) {
    SharedQueue& queue = *hca.objects->shared_queues.at(command.get(IFC(destroy_rmp_in, rmpn)));
    require(queue.is_xrc() == is_xrc, rule::unknown_object,
            "shared queue {:#x} is of the other kind", queue.number());
    return queue;
}

template <bool is_xrc> void destroy_shared_queue(Hca& hca, Command& command) {
    hca.objects->shared_queues.destroy(shared_queue<is_xrc>(hca, command).number());
}

template <bool is_xrc> void query_shared_queue(Hca& hca, Command& command) {
    shared_queue<is_xrc>(hca, command).query(command);
}

void modify_rmp(Hca& hca, Command& command) {
    require(command.get(IFC(modify_rmp_in, ctx.state)) == MLX5_RMPC_STATE_RDY,
            rule::unmodelled_feature, "an RMP in error");
    SharedQueue& queue = shared_queue<false>(hca, command);
    if (command.get(IFC(modify_rmp_in, bitmask.lwm)))
        queue.arm(command.get(IFC(modify_rmp_in, ctx.wq.lwm)));
}

void arm_xrc_srq(Hca& hca, Command& command) {
    shared_queue<true>(hca, command).arm(command.get(IFC(arm_xrc_srq_in, lwm)));
}

void attach_to_group(Hca& hca, Command& command) {
    const auto& qp = hca.objects->qps.at(command.get(IFC(attach_to_mcg_in, qpn)));
    require(qp->type() == QueuePair::Type::ud, rule::bad_field, "only a UD QP can join a group");
    auto& members = hca.objects->groups[owned(command.input(IFC(attach_to_mcg_in, multicast_gid)))];
    if (members.size() >= hca.capability(IFC(cmd_hca_cap, max_qp_mcg)))
        throw Refusal{Status::limit_exceeded};
    members.insert(qp);
}

void detach_from_group(Hca& hca, Command& command) {
    const auto& qp = hca.objects->qps.at(command.get(IFC(detach_from_mcg_in, qpn)));
    auto& groups = hca.objects->groups;
    const auto group = groups.find(owned(command.input(IFC(detach_from_mcg_in, multicast_gid))));
    // IPoIB detaches without knowing whether it had attached.
    if (group == groups.end() || group->second.erase(qp) == 0)
        throw Refusal{Status::bad_resource};
    if (group->second.empty())
        groups.erase(group);
}

void query_q_counter(Hca& hca, Command& command) {
    QCounter& counter =
        *hca.objects->counters.at(command.get(IFC(query_q_counter_in, counter_set_id)));
    copy(command.output({0, 8 * counter.counts.size()}), counter.counts);
    if (command.get(IFC(query_q_counter_in, clear)))
        counter = {counter.number};
}

constexpr Handler handlers[] = {
    {MLX5_CMD_OP_ALLOC_UAR, allocate<&Objects::uars, IFC(alloc_uar_out, uar)>},
    {MLX5_CMD_OP_DEALLOC_UAR, dealloc_uar},
    {MLX5_CMD_OP_ALLOC_PD, allocate<&Objects::pds, IFC(alloc_pd_out, pd)>},
    {MLX5_CMD_OP_DEALLOC_PD, destroy<&Objects::pds, IFC(dealloc_pd_in, pd)>},
    {MLX5_CMD_OP_ALLOC_XRCD, allocate<&Objects::xrcds, IFC(alloc_xrcd_out, xrcd)>},
    {MLX5_CMD_OP_DEALLOC_XRCD, destroy<&Objects::xrcds, IFC(dealloc_xrcd_in, xrcd)>},
    {MLX5_CMD_OP_ALLOC_Q_COUNTER,
     allocate<&Objects::counters, IFC(alloc_q_counter_out, counter_set_id)>},
    {MLX5_CMD_OP_DEALLOC_Q_COUNTER,
     destroy<&Objects::counters, IFC(dealloc_q_counter_in, counter_set_id)>},
    {MLX5_CMD_OP_QUERY_Q_COUNTER, query_q_counter},
    {MLX5_CMD_OP_CREATE_EQ, create<&Objects::eqs, IFC(create_eq_out, eq_number)>},
    {MLX5_CMD_OP_DESTROY_EQ, destroy<&Objects::eqs, IFC(destroy_eq_in, eq_number)>},
    {MLX5_CMD_OP_CREATE_CQ, create<&Objects::cqs, IFC(create_cq_out, cqn)>},
    {MLX5_CMD_OP_DESTROY_CQ, destroy<&Objects::cqs, IFC(destroy_cq_in, cqn)>},
    {MLX5_CMD_OP_CREATE_MKEY, create<&Objects::keys, IFC(create_mkey_out, mkey_index)>},
    {MLX5_CMD_OP_DESTROY_MKEY, destroy<&Objects::keys, IFC(destroy_mkey_in, mkey_index)>},
    {MLX5_CMD_OP_MODIFY_CQ, modify_cq},
    {MLX5_CMD_OP_CREATE_RMP, create<&Objects::shared_queues, IFC(create_rmp_out, rmpn)>},
    {MLX5_CMD_OP_MODIFY_RMP, modify_rmp},
    {MLX5_CMD_OP_QUERY_RMP, query_shared_queue<false>},
    {MLX5_CMD_OP_DESTROY_RMP, destroy_shared_queue<false>},
    {MLX5_CMD_OP_CREATE_XRC_SRQ,
     create<&Objects::shared_queues, IFC(create_xrc_srq_out, xrc_srqn)>},
    {MLX5_CMD_OP_ARM_XRC_SRQ, arm_xrc_srq},
    {MLX5_CMD_OP_QUERY_XRC_SRQ, query_shared_queue<true>},
    {MLX5_CMD_OP_DESTROY_XRC_SRQ, destroy_shared_queue<true>},
    {MLX5_CMD_OP_ATTACH_TO_MCG, attach_to_group},
    {MLX5_CMD_OP_DETACH_FROM_MCG, detach_from_group},
    {MLX5_CMD_OP_CREATE_QP, create<&Objects::qps, IFC(create_qp_out, qpn)>},
    {MLX5_CMD_OP_DESTROY_QP, destroy_qp},
    {MLX5_CMD_OP_QUERY_QP, query_qp},
    {MLX5_CMD_OP_RST2INIT_QP, modify_qp},
    {MLX5_CMD_OP_INIT2INIT_QP, modify_qp},
    {MLX5_CMD_OP_INIT2RTR_QP, modify_qp},
    {MLX5_CMD_OP_RTR2RTS_QP, modify_qp},
    {MLX5_CMD_OP_RTS2RTS_QP, modify_qp},
    {MLX5_CMD_OP_SQERR2RTS_QP, modify_qp},
    {MLX5_CMD_OP_SQD_RTS_QP, modify_qp},
    {MLX5_CMD_OP_2ERR_QP, modify_qp},
    {MLX5_CMD_OP_2RST_QP, modify_qp},
};

} // namespace

Handlers object_commands() { return handlers; }

} // namespace sim
