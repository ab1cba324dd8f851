// SPDX-License-Identifier: GPL-2.0
#include "qp/objects.h"

namespace sim {

namespace {

#define DCTC(member) IFC(dctc, member)
#define QPC(member) IFC(create_qp_in, qpc.member)

constexpr std::chrono::milliseconds time_to_drain{1};

Bytes as_create_qp(const Vhca& vhca, View dctc) {
    constexpr std::pair<Field, Field> shared[] = {
        {DCTC(pd), QPC(pd)},
        {DCTC(cqn), QPC(cqn_snd)},
        {DCTC(cqn), QPC(cqn_rcv)},
        {DCTC(srqn_xrqn), QPC(srqn_rmpn_xrqn)},
        {DCTC(user_index), QPC(user_index)},
        {DCTC(counter_set_id), QPC(counter_set_id)},
        {DCTC(rre), QPC(rre)},
        {DCTC(rwe), QPC(rwe)},
        {DCTC(rae), QPC(rae)},
        {DCTC(cs_res), QPC(cs_res)},
        {DCTC(min_rnr_nak), QPC(min_rnr_nak)},
        {DCTC(mtu), QPC(mtu)},
        {DCTC(pkey_index), QPC(primary_address_path.pkey_index)},
        {DCTC(ece), IFC(create_qp_in, ece)}};
    Bytes in(IFC_BYTES(create_qp_in));
    for (const auto& [from, to] : shared)
        set(in, to, get(dctc, from));
    set(in, IFC(create_qp_in, opcode), MLX5_CMD_OP_CREATE_DCT);
    set(in, QPC(st), std::to_underlying(Qp::Type::dct));
    set(in, QPC(rq_type), srq_rq);
    set(in, QPC(no_sq), 1);
    // Under a bond, the port is an affinity.
    set(in, QPC(lag_tx_port_affinity), vhca.is_ethernet() ? get(dctc, DCTC(port)) : 0);
    return in;
}

Bytes initiator_of(const Packet& packet) {
    Bytes name(sizeof(u64));
    set(name, {0, 64}, u64{packet.slid} << 32 | packet.src_qp);
    if (packet.grh)
        std::ranges::copy(view(*packet.grh, grh::sgid), std::back_inserter(name));
    return name;
}

} // namespace

Dct::Dct(u32 dctn, QpObjects& objects, const Command& create)
    : Dct{dctn, objects, create,
          as_create_qp(objects.vhca, create.input(IFC(create_dct_in, dct_context_entry)))} {}

Dct::Dct(u32 dctn, QpObjects& objects, const Command& create, Bytes as_create_qp)
    : dctc_{owned(create.input(IFC(create_dct_in, dct_context_entry)))},
      qp_{dctn, objects, Command{as_create_qp, {}}} {
    const Vhca& vhca = objects.vhca;
    const u64 mtu = get(dctc_, DCTC(mtu)), port = get(dctc_, DCTC(port));
    const u64 gids = vhca.is_ethernet() ? limit::roce_address_table_size : PortSettings::guids;
    // mlx5_ib passes these on as a program gave them.
    if (mtu < MLX5_DCTC_MTU_256_BYTES || mtu > MLX5_DCTC_MTU_4K_BYTES ||
        get(dctc_, DCTC(pkey_index)) >= PortSettings::adapter_pkeys ||
        get(dctc_, DCTC(my_addr_index)) >= gids)
        throw Refusal{Status::bad_parameter};
    require(port >= 1 && port <= std::max<u64>(1, vhca.capability(IFC(cmd_hca_cap, num_lag_ports))),
            rule::bad_field, "there is no port {}", port);
    require(get(dctc_, DCTC(cs_res)) != MLX5_DCTC_CS_RES_NA, rule::bad_field,
            "a DCT can scatter only to CQEs of 128 bytes");
    if (get(dctc_, DCTC(rae)))
        qp_.check_atomic_mode(get(dctc_, DCTC(atomic_mode)));
    objects.queue.checked_counter_set(get(dctc_, DCTC(counter_set_id)));
    set(dctc_, DCTC(state), MLX5_DCTC_STATE_ACTIVE);
    qp_.enter(Qp::State::rtr);
}

void Dct::query(Command& command) const {
    copy(command.output(IFC(query_dct_out, dct_context_entry)), dctc_);
}

void Dct::receive(Port& port, const Packet& packet) {
    constexpr Field violations = DCTC(dc_access_key_violation_count);
    if (get(dctc_, DCTC(state)) != MLX5_DCTC_STATE_ACTIVE || packet.is_response() ||
        !qp_.admits(port, packet))
        return;
    if (packet.dc.access_key != get(dctc_, DCTC(dc_access_key))) {
        set(dctc_, violations, get(dctc_, violations) + packet.count());
        return;
    }
    if (packet.first && packet.psn == packet.dc.first_psn)
        qp_.count(Q_COUNTER(rx_dct_connect));
    responders_.try_emplace(initiator_of(packet), qp_).first->second.receive(port, packet);
}

// A driver whose DESTROY_DCT failed drains it again, and waits for the event again.
void Dct::drain() {
    set(dctc_, DCTC(state), MLX5_DCTC_STATE_DRAINING);
    for (auto& [initiator, responder] : responders_)
        responder.flush();
    responders_.clear();
    qp_.vhca().fabric.timers().after(
        time_to_drain, [&objects = qp_.objects(), dctn = qp_.number(), epoch = qp_.epoch()] {
            Dct* dct = objects.dcts.find(dctn);
            if (!dct || dct->qp_.epoch() != epoch)
                return;
            set(dct->dctc_, DCTC(state), MLX5_DCTC_STATE_DRAINED);
            dct->qp_.raise(eqe::dct_drained);
        });
}

void Dct::check_is_drained() const {
    require(get(dctc_, DCTC(state)) == MLX5_DCTC_STATE_DRAINED, rule::qp_transition,
            "DCT {:#x} is not drained", qp_.number());
}

} // namespace sim
