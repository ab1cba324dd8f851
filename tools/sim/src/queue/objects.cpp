// SPDX-License-Identifier: GPL-2.0
#include "queue/objects.h"

namespace sim {
namespace {

void alloc_uar(QueueObjects& objects, Command& command) {
    command.put(IFC(alloc_uar_out, uar), objects.uars.allocate());
}

void dealloc_uar(QueueObjects& objects, Command& command) {
    objects.uars.deallocate(command.get(IFC(dealloc_uar_in, uar)));
}

void modify_cq(QueueObjects& objects, Command& command) {
    Cq& cq = *objects.cqs.at(command.get(IFC(modify_cq_in, cqn)));
    if (command.op_mod() == MLX5_MODIFY_CQ_IN_OP_MOD_RESIZE_CQ)
        cq.resize(command);
    else
        cq.moderate(command);
}

// The commands for RMPs and for XRC SRQs all have the queue's number at the same offset.
template <bool is_xrc> Srq& named_srq(QueueObjects& objects, const Command& command) {
    Srq& srq = *objects.srqs.at(command.get(IFC(destroy_rmp_in, rmpn)));
    require(srq.is_xrc() == is_xrc, rule::unknown_object, "shared queue {:#x} is of the other kind",
            srq.number());
    return srq;
}

template <bool is_xrc> void destroy_srq(QueueObjects& objects, Command& command) {
    objects.srqs.destroy(named_srq<is_xrc>(objects, command).number());
}

template <bool is_xrc> void query_srq(QueueObjects& objects, Command& command) {
    named_srq<is_xrc>(objects, command).query(command);
}

void modify_rmp(QueueObjects& objects, Command& command) {
    require(command.get(IFC(modify_rmp_in, ctx.state)) == MLX5_RMPC_STATE_RDY,
            rule::unmodelled_feature, "an RMP in error");
    Srq& srq = named_srq<false>(objects, command);
    if (command.get(IFC(modify_rmp_in, bitmask.lwm)))
        srq.arm(command.get(IFC(modify_rmp_in, ctx.wq.lwm)));
}

void arm_xrc_srq(QueueObjects& objects, Command& command) {
    named_srq<true>(objects, command).arm(command.get(IFC(arm_xrc_srq_in, lwm)));
}

void alloc_q_counter(QueueObjects& objects, Command& command) {
    if (objects.q_counters.size() >= objects.vhca.capability(IFC(cmd_hca_cap, max_qp_cnt)))
        throw Refusal{Status::limit_exceeded};
    allocate<&QueueObjects::q_counters, IFC(alloc_q_counter_out, counter_set_id)>(objects, command);
}

void query_q_counter(QueueObjects& objects, Command& command) {
    require(!command.get(IFC(query_q_counter_in, other_vport)), rule::unmodelled_feature,
            "the counters of other vports");
    QCounter& counter =
        *objects.q_counters.at(command.get(IFC(query_q_counter_in, counter_set_id)));
    copy(command.output({0, 8 * counter.counts.size()}), counter.counts);
    if (command.get(IFC(query_q_counter_in, clear)))
        counter = {counter.number};
}

constexpr Handler<QueueObjects> handlers[] = {
    {MLX5_CMD_OP_ALLOC_UAR, alloc_uar},
    {MLX5_CMD_OP_DEALLOC_UAR, dealloc_uar},
    {MLX5_CMD_OP_ALLOC_XRCD, allocate<&QueueObjects::xrcds, IFC(alloc_xrcd_out, xrcd)>},
    {MLX5_CMD_OP_DEALLOC_XRCD, destroy<&QueueObjects::xrcds, IFC(dealloc_xrcd_in, xrcd)>},
    {MLX5_CMD_OP_ALLOC_Q_COUNTER, alloc_q_counter},
    {MLX5_CMD_OP_DEALLOC_Q_COUNTER,
     destroy<&QueueObjects::q_counters, IFC(dealloc_q_counter_in, counter_set_id)>},
    {MLX5_CMD_OP_QUERY_Q_COUNTER, query_q_counter},
    {MLX5_CMD_OP_CREATE_EQ, create<&QueueObjects::eqs, IFC(create_eq_out, eq_number)>},
    {MLX5_CMD_OP_DESTROY_EQ, destroy<&QueueObjects::eqs, IFC(destroy_eq_in, eq_number)>},
    {MLX5_CMD_OP_PAGE_FAULT_RESUME,
     [](QueueObjects& objects, Command& command) { objects.page_faults.resume(command); }},
    {MLX5_CMD_OP_CREATE_CQ, create<&QueueObjects::cqs, IFC(create_cq_out, cqn)>},
    {MLX5_CMD_OP_MODIFY_CQ, modify_cq},
    {MLX5_CMD_OP_DESTROY_CQ, destroy<&QueueObjects::cqs, IFC(destroy_cq_in, cqn)>},
    {MLX5_CMD_OP_CREATE_RMP, create<&QueueObjects::srqs, IFC(create_rmp_out, rmpn)>},
    {MLX5_CMD_OP_MODIFY_RMP, modify_rmp},
    {MLX5_CMD_OP_QUERY_RMP, query_srq<false>},
    {MLX5_CMD_OP_DESTROY_RMP, destroy_srq<false>},
    {MLX5_CMD_OP_CREATE_XRC_SRQ, create<&QueueObjects::srqs, IFC(create_xrc_srq_out, xrc_srqn)>},
    {MLX5_CMD_OP_ARM_XRC_SRQ, arm_xrc_srq},
    {MLX5_CMD_OP_QUERY_XRC_SRQ, query_srq<true>},
    {MLX5_CMD_OP_DESTROY_XRC_SRQ, destroy_srq<true>},
};

} // namespace

void QueueObjects::count(u64 counter_set_id, Field q_counter, u32 amount) const {
    if (QCounter* counters = q_counters.find(counter_set_id))
        counters->count(q_counter, amount);
}

u64 QueueObjects::checked_counter_set(u64 counter_set_id) const {
    return counter_set_id ? q_counters.at(counter_set_id)->number : 0;
}

void QueueObjects::raise(const Eqe& event) const {
    for (const auto& [eqn, eq] : eqs)
        if (eq->wants(get(event, eqe::type)))
            eq->push(event);
}

void QueueObjects::raise(u8 type, u32 qp_srq_n, eqe::QueueType queue_type) const {
    Eqe event{};
    set(event, eqe::type, type);
    set(event, eqe::queue_type, std::to_underlying(queue_type));
    set(event, eqe::qp_srq_n, qp_srq_n);
    raise(event);
}

Handlers<QueueObjects> queue_commands() { return handlers; }

} // namespace sim
