// SPDX-License-Identifier: GPL-2.0
// A QP's transitions, and which fields of the context each takes from its command.
#include "qp/objects.h"

namespace sim {
namespace {

using State = Qp::State;

#define QPC(member) IFC(qpc, member)
#define PATH(member) IFC(qpc, primary_address_path.member)

constexpr std::pair<u32, Field> optional_fields[] = {
    {optpar::rre, QPC(rre)},
    {optpar::rae, QPC(rae)},
    {optpar::rwe, QPC(rwe)},
    {optpar::pkey_index, PATH(pkey_index)},
    {optpar::q_key, QPC(q_key)},
    {optpar::rnr_timeout, QPC(min_rnr_nak)},
    {optpar::rae, QPC(atomic_mode)},
    {optpar::counter_set_id, QPC(counter_set_id)},
    {optpar::lag_tx_aff, QPC(lag_tx_port_affinity)}};

struct Transition {
    u16 opcode;
    State from;
    State to;
    u32 allowed_optpars;
};

constexpr Transition transitions[] = {
    {MLX5_CMD_OP_RST2INIT_QP, State::rst, State::init, 0},
    {MLX5_CMD_OP_INIT2INIT_QP, State::init, State::init,
     optpar::common | optpar::pkey_index | optpar::pri_port | optpar::lag_tx_aff},
    {MLX5_CMD_OP_INIT2RTR_QP, State::init, State::rtr,
     optpar::common | optpar::pkey_index | optpar::lag_tx_aff | optpar::alt_addr_path},
    {MLX5_CMD_OP_RTR2RTS_QP, State::rtr, State::rts,
     optpar::common | optpar::rnr_timeout | optpar::migration},
    {MLX5_CMD_OP_RTS2RTS_QP, State::rts, State::rts,
     optpar::common | optpar::rnr_timeout | optpar::migration | optpar::counter_set_id},
    {MLX5_CMD_OP_SQERR2RTS_QP, State::sqer, State::rts, optpar::common | optpar::rnr_timeout},
    {MLX5_CMD_OP_SQD_RTS_QP, State::sqd, State::rts, optpar::common | optpar::rnr_timeout},
};

const char* name(State state) {
    constexpr const char* names[] = {"RESET", "INIT", "RTR", "RTS", "SQERR", "SQD", "ERR"};
    return names[static_cast<u8>(state)];
}

} // namespace

void Qp::modify(Command& command) {
    const u16 opcode = command.opcode();
    if (opcode == MLX5_CMD_OP_2RST_QP || opcode == MLX5_CMD_OP_2ERR_QP) {
        enter(opcode == MLX5_CMD_OP_2RST_QP ? State::rst : State::err);
        return;
    }
    const Transition& step = *std::ranges::find(transitions, opcode, &Transition::opcode);
    // A driver can be wrong about the state through no fault of its own, and then breaks no rule.
    // A failed WQE changes the state without telling it. And on the way to RTS, ib_core takes a
    // program's cur_qp_state on trust.
    if (state_ != step.from && step.to == State::rts && (state_ > State::rts || !is_kernel()))
        throw Refusal{Status::bad_qp_state};
    require(state_ == step.from, rule::qp_transition, "QP {:#x} is in {}, not {}", qpn_,
            name(state_), name(step.from));
    // The commands for all these transitions share one layout.
    const View from = command.input(IFC(rst2init_qp_in, qpc));
    const u32 opt_param_mask = command.get(IFC(rst2init_qp_in, opt_param_mask));
    // To move a QP to another counter set, mlx5_ib fills in nothing else.
    if (opt_param_mask != optpar::counter_set_id)
        check_limits(from);
    // Only the commands up to RTS2RTS_QP have the field ece.
    if (step.from <= State::rts) {
        if (const u32 wanted = command.get(IFC(rst2init_qp_in, ece)))
            ece_ = agreed_ece(wanted);
        command.put(IFC(rst2init_qp_out, ece), ece_);
    }
    if (step.to == State::rtr)
        apply_init2rtr(from);
    apply_opt_params(from, opt_param_mask, step.allowed_optpars);
    if (step.from == State::rst)
        apply_rst2init(from);
    else if (step.from == State::rtr)
        copy_fields(from, {QPC(next_send_psn), QPC(retry_count), QPC(rnr_retry), QPC(log_sra_max),
                           PATH(ack_timeout)});
    enter(step.to);
}

void Qp::copy_fields(View from, std::initializer_list<Field> fields) {
    for (const Field field : fields)
        set(field, get(from, field));
}

void Qp::check_limits(View from) const {
    require(get(from, QPC(st)) == static_cast<u8>(type_), rule::bad_field,
            "QP {:#x} cannot change its type", qpn_);
    require(get(from, PATH(vhca_port_num)) <= 1, rule::bad_field, "there is no port {}",
            get(from, PATH(vhca_port_num)));
    require(get(from, PATH(pkey_index)) < PortSettings::adapter_pkeys, rule::bad_field,
            "there is no P_Key {}", get(from, PATH(pkey_index)));
    require(get(from, PATH(src_addr_index)) <
                (vhca_.is_ethernet() ? limit::roce_address_table_size : PortSettings::guids),
            rule::bad_field, "there is no GID {}", get(from, PATH(src_addr_index)));
    require(get(from, QPC(deth_sqpn)) == (*this)[QPC(deth_sqpn)], rule::bad_field,
            "each transition of QP {:#x} must repeat its deth_sqpn", qpn_);
    if (get(from, QPC(rae)))
        check_atomic_mode(get(from, QPC(atomic_mode)));
    vhca_.within(get(from, QPC(lag_tx_port_affinity)), IFC(cmd_hca_cap, num_lag_ports),
                 "lag_tx_port_affinity");
    vhca_.within(get(from, QPC(log_sra_max)), IFC(cmd_hca_cap, log_max_ra_req_qp), "log_sra_max");
    vhca_.within(get(from, QPC(log_rra_max)), IFC(cmd_hca_cap, log_max_ra_res_qp), "log_rra_max");
    vhca_.within(get(from, QPC(log_msg_max)), IFC(cmd_hca_cap, log_max_msg), "log_msg_max");
}

void Qp::apply_rst2init(View from) {
    require(get(from, PATH(vhca_port_num)) == 1, rule::bad_field, "vhca_port_num must be 1");
    if (type_ == Type::reg_umr)
        pd_ = objects_.mr.pds.at(get(from, QPC(pd)));
    objects_.queue.checked_counter_set(get(from, QPC(counter_set_id)));
    copy_fields(from, {PATH(pkey_index), PATH(vhca_port_num), QPC(q_key), QPC(counter_set_id),
                       QPC(rre), QPC(rwe), QPC(rae), QPC(atomic_mode), QPC(lag_tx_port_affinity)});
}

void Qp::apply_init2rtr(View from) {
    const u64 path_mtu = get(from, QPC(mtu));
    require(path_mtu >= MLX5_QPC_MTU_256_BYTES && path_mtu <= MLX5_QPC_MTU_4K_BYTES,
            rule::bad_field, "mtu is {}", path_mtu);
    check_special_qp_is_free(get(from, PATH(plane_index)));
    copy_fields(from,
                {PATH(plane_index), PATH(rlid), PATH(mlid), PATH(sl), PATH(grh), PATH(stat_rate),
                 PATH(src_addr_index), PATH(hop_limit), PATH(tclass), PATH(flow_label)});
    copy_fields(from,
                {PATH(rmac_47_32), PATH(rmac_31_0), PATH(udp_sport), PATH(dscp), PATH(eth_prio)});
    copy_fields(from, {QPC(mtu), QPC(log_msg_max), QPC(remote_qpn), QPC(next_rcv_psn),
                       QPC(min_rnr_nak), QPC(log_rra_max)});
    copy(edit(qpc_, PATH(rgid_rip)), view(from, PATH(rgid_rip)));
    if (vhca_.is_ethernet())
        roce_address_ = owned(objects_.vport.roce_address(get(from, PATH(src_addr_index))));
    if (type_ == Type::qp0 || type_ == Type::qp1)
        objects_.special_qpns.insert(qpn_);
}

void Qp::check_special_qp_is_free(unsigned wanted_plane) const {
    const PhysicalPort& port = objects_.vport.port;
    if (type_ == Type::qp0 && port.planes > 0)
        require(wanted_plane > 0 || !vhca_.is_multi_plane(), rule::plane,
                "QP0 of a multi-plane port needs a plane_index");
    else
        require(wanted_plane == 0, rule::plane, "plane_index is {} on a QP that has no plane",
                wanted_plane);
    require(!objects_.special_qp(type_, port.plane(wanted_plane)), rule::plane,
            "plane {} already has this special QP", wanted_plane);
}

void Qp::apply_opt_params(View from, u32 opt_param_mask, u32 allowed) {
    require((opt_param_mask & ~allowed) == 0, rule::bad_field,
            "opt_param_mask {:#x} is not for this transition", opt_param_mask);
    REQUIRE_CAPABILITY(vhca_, opt_param_mask & optpar::lag_tx_aff, init2_lag_tx_port_affinity);
    REQUIRE_CAPABILITY(vhca_, opt_param_mask & optpar::counter_set_id, rts2rts_qp_counters_set_id);
    if (opt_param_mask & optpar::counter_set_id)
        objects_.queue.checked_counter_set(get(from, QPC(counter_set_id)));
    apply_path_migration(from, opt_param_mask);
    for (const auto& [bit, field] : optional_fields)
        if (opt_param_mask & bit)
            copy_fields(from, {field});
}

void Qp::drain_send_queue() {
    enter(State::sqd);
    requester_.report_if_drained();
}

void Qp::enter(State state) {
    const State before = std::exchange(state_, state);
    if (state == State::rst || state == State::sqer || state == State::err)
        epoch_ = ++vhca_.last_epoch;
    // mlx5_ib frees a counter set under any QP that it cannot move to another.
    const auto& sets = objects_.queue.q_counters;
    const u64 set_id = (*this)[QPC(counter_set_id)];
    const bool can_move =
        state == State::rts && vhca_.capability(IFC(cmd_hca_cap, rts2rts_qp_counters_set_id));
    q_counter_ = can_move && sets.find(set_id) ? sets.at(set_id) : nullptr;
    if (state == State::rst) {
        requester_.reset();
        responder_.reset();
        work_queues_.reset();
        has_alternate_path_ = false;
        set(QPC(pm_state), MLX5_QPC_PM_STATE_MIGRATED);
    } else if (state == State::rts && before == State::sqd) {
        requester_.schedule();
    } else if (state == State::err && before != State::err) {
        requester_.flush();
        responder_.flush();
        if (has_srq())
            raise(eqe::srq_last_wqe);
        else
            objects_.flushing_qpns.insert(qpn_);
    }
}

} // namespace sim
