// SPDX-License-Identifier: GPL-2.0
// A QP's states, and which fields each change of state takes from its command.
#include "adapter/hca.h"

namespace sim {
namespace {

using State = QueuePair::State;

#define QPC(member) IFC(qpc, member)
#define PATH(member) IFC(qpc, primary_address_path.member)

enum Optional : u32 {
    alternate_path = 1U << 0,
    remote_read = 1U << 1,
    atomics = 1U << 2,
    remote_write = 1U << 3,
    pkey_index = 1U << 4,
    qkey = 1U << 5,
    rnr_timer = 1U << 6,
    migration = 1U << 10,
    port = 1U << 16,
    counter_set = 1U << 25,
    always = remote_read | atomics | remote_write | qkey,
};

constexpr std::pair<Optional, Field> optional_fields[] = {
    {remote_read, QPC(rre)},        {atomics, QPC(rae)}, {remote_write, QPC(rwe)},
    {pkey_index, PATH(pkey_index)}, {qkey, QPC(q_key)},  {rnr_timer, QPC(min_rnr_nak)}};

struct Transition {
    u16 opcode;
    State from;
    State to;
    u32 optional;
};

constexpr Transition transitions[] = {
    {MLX5_CMD_OP_RST2INIT_QP, State::reset, State::init, 0},
    {MLX5_CMD_OP_INIT2INIT_QP, State::init, State::init, always | pkey_index | port},
    {MLX5_CMD_OP_INIT2RTR_QP, State::init, State::rtr, always | pkey_index},
    {MLX5_CMD_OP_RTR2RTS_QP, State::rtr, State::rts, always | rnr_timer | migration},
    {MLX5_CMD_OP_RTS2RTS_QP, State::rts, State::rts, always | rnr_timer | migration},
    {MLX5_CMD_OP_SQERR2RTS_QP, State::send_error, State::rts, always | rnr_timer},
    {MLX5_CMD_OP_SQD_RTS_QP, State::drained, State::rts, 0}, // no QP here is ever drained
};

const char* name(State state) {
    constexpr const char* names[] = {"RESET", "INIT", "RTR", "RTS", "SQERR", "SQD", "ERR"};
    return names[static_cast<u8>(state)];
}

} // namespace

void QueuePair::modify(const Command& command) {
    const u16 opcode = command.opcode();
    if (opcode == MLX5_CMD_OP_2RST_QP || opcode == MLX5_CMD_OP_2ERR_QP) {
        enter(opcode == MLX5_CMD_OP_2RST_QP ? State::reset : State::error);
        return;
    }
    const Transition& step = *std::ranges::find(transitions, opcode, &Transition::opcode);
    // A failed request changes the state unknown to the driver, whose command must just fail. So
    // must one that follows a program's cur_qp_state, which ib_core admits only on the way to RTS.
    if (state_ != step.from && step.to == State::rts && (state_ > State::rts || !is_kernels()))
        throw Refusal{Status::bad_qp_state};
    require(state_ == step.from, rule::qp_transition, "QP {:#x} is in {}, not {}", number_,
            name(state_), name(step.from));
    // All these commands share one layout.
    const View from = command.input(IFC(rst2init_qp_in, qpc));
    check_limits(from);
    if (step.to == State::rtr)
        take_path(from);
    take_optional(from, command.get(IFC(rst2init_qp_in, opt_param_mask)), step.optional);
    if (step.from == State::reset)
        take_start(from);
    else if (step.from == State::rtr)
        take(from, {QPC(next_send_psn), QPC(retry_count), QPC(rnr_retry), QPC(log_sra_max),
                    PATH(ack_timeout)});
    enter(step.to);
}

void QueuePair::take(View from, std::initializer_list<Field> fields) {
    for (const Field field : fields)
        set(field, get(from, field));
}

void QueuePair::check_limits(View from) const {
    require(get(from, QPC(st)) == static_cast<u8>(type_), rule::bad_field,
            "QP {:#x} cannot change its type", number_);
    require(get(from, PATH(vhca_port_num)) <= 1, rule::bad_field, "there is no port {}",
            get(from, PATH(vhca_port_num)));
    require(get(from, PATH(pkey_index)) < PortSettings::adapter_pkeys, rule::bad_field,
            "there is no P_Key {}", get(from, PATH(pkey_index)));
    require(get(from, PATH(src_addr_index)) <
                (hca_.is_ethernet() ? Nic::address_table_size : PortSettings::guids),
            rule::bad_field, "there is no GID {}", get(from, PATH(src_addr_index)));
    require(!get(from, QPC(rae)) || get(from, QPC(atomic_mode)) == 1, rule::bad_field,
            "atomics need atomic_mode 1");
    hca_.within(get(from, QPC(lag_tx_port_affinity)), IFC(cmd_hca_cap, num_lag_ports),
                "lag_tx_port_affinity");
    hca_.within(get(from, QPC(log_sra_max)), IFC(cmd_hca_cap, log_max_ra_req_qp), "log_sra_max");
    hca_.within(get(from, QPC(log_rra_max)), IFC(cmd_hca_cap, log_max_ra_res_qp), "log_rra_max");
    hca_.within(get(from, QPC(log_msg_max)), IFC(cmd_hca_cap, log_max_msg), "log_msg_max");
}

void QueuePair::take_start(View from) {
    require(get(from, PATH(vhca_port_num)) == 1, rule::bad_field, "vhca_port_num must be 1");
    if (type_ == Type::umr)
        pd_ = hca_.objects->pds.at(get(from, QPC(pd)));
    if (const u64 number = get(from, QPC(counter_set_id)))
        counter_ = hca_.objects->counters.at(number);
    take(from, {PATH(pkey_index), PATH(vhca_port_num), QPC(q_key), QPC(counter_set_id), QPC(rre),
                QPC(rwe), QPC(rae), QPC(lag_tx_port_affinity)});
}

void QueuePair::take_path(View from) {
    require(get(from, QPC(mtu)) - 1 < 5, rule::bad_field, "mtu is {}", get(from, QPC(mtu)));
    check_special_qp_is_free(get(from, PATH(plane_index)));
    take(from, {PATH(plane_index),
                PATH(rlid),
                PATH(mlid),
                PATH(sl),
                PATH(grh),
                PATH(stat_rate),
                PATH(src_addr_index),
                PATH(hop_limit),
                PATH(tclass),
                PATH(flow_label),
                QPC(mtu),
                QPC(log_msg_max),
                QPC(remote_qpn),
                QPC(next_rcv_psn),
                QPC(min_rnr_nak),
                QPC(log_rra_max),
                PATH(rmac_47_32),
                PATH(rmac_31_0),
                PATH(udp_sport),
                PATH(dscp),
                PATH(eth_prio)});
    copy(edit(context_, PATH(rgid_rip)), view(from, PATH(rgid_rip)));
    if (hca_.is_ethernet())
        source_address_ = owned(roce_address(hca_, get(from, PATH(src_addr_index))));
    if (type_ == Type::qp0 || type_ == Type::qp1)
        hca_.objects->special_qps.insert(number_);
}

void QueuePair::check_special_qp_is_free(unsigned wanted) const {
    if (type_ == Type::qp0 && hca_.spec.planes > 0)
        require(wanted > 0 || !hca_.is_multi_plane(), rule::plane,
                "QP0 of a multi-plane port needs a plane_index");
    else
        require(wanted == 0, rule::plane, "plane_index is {} on a QP that has no plane", wanted);
    require(!hca_.special_qp(type_, hca_.plane(wanted)), rule::plane,
            "plane {} already has this special QP", wanted);
}

void QueuePair::take_optional(View from, u32 mask, u32 allowed) {
    require(!(mask & (alternate_path | counter_set)) &&
                get(from, QPC(pm_state)) != MLX5_QPC_PM_STATE_REARM,
            rule::unmodelled_feature, "path migration, and changing a QP's counter set");
    require((mask & ~allowed) == 0, rule::bad_field,
            "opt_param_mask {:#x} is not for this transition", mask);
    for (const auto& [bit, field] : optional_fields)
        if (mask & bit)
            take(from, {field});
}

void QueuePair::enter(State state) {
    const State before = std::exchange(state_, state);
    if (state == State::reset || state > State::rts)
        epoch_ = ++hca_.epochs;
    if (state == State::reset) {
        requester_.forget();
        responder_.forget();
        queues_.reset();
        counter_.reset();
    } else if (state == State::error && before != State::error) {
        requester_.flush();
        responder_.flush();
        if (has_shared_queue())
            hca_.raise(eqe::last_receive, number_);
        else
            hca_.objects->flushing_qps.insert(number_);
    }
}

} // namespace sim
