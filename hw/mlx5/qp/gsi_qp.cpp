// SPDX-License-Identifier: GPL-2.0
#include "gsi_qp.hpp"

#include "../queue/wqe_writer.hpp"

namespace planar::mlx5 {

u32 GsiQp::sender_count(const QpResources& resources) {
    const Firmware& fw = resources.fw;
    if (!fw.cap(CAP_GEN(set_deth_sqpn)))
        return 0;
    return fw.is_ethernet() ? fw.info().lag_ports : resources.ports[0].facts.pkeys;
}

Result<> GsiQp::init(const pmlx_qp_init_attr& attr) {
    // Only a completion tells that a sender has drained.
    if (!attr.sq_sig_all)
        return REFUSE(Error::unsupported, "every send of QP1 must be signaled");
    if (attr.cap.max_send_wr == 0 || attr.cap.max_send_sge > max_send_sge ||
        attr.cap.max_inline_data)
        return REFUSE(Error::invalid, "QP1 cannot have %u sends of %u SGEs or %u inline bytes",
                      attr.cap.max_send_wr, attr.cap.max_send_sge, attr.cap.max_inline_data);
    sizes_ = TRY(WqSizes::for_kernel(fw_, gsi_sender_traits, attr.cap));
    held_ = TRY(Array<Held>::create(std::bit_ceil(sizes_.cap.max_send_wr)));
    control_.lock()->senders = TRY(Array<Box<TransportQp>>::create(sender_count(resources_)));
    auto queues = TRY(Array<Sq*>::create(sender_count(resources_)));
    std::swap(sends_.lock()->queues, queues);
    pmlx_qp_init_attr only_receives = attr;
    only_receives.cap.max_send_wr = only_receives.cap.max_send_sge = 0;
    receiver_ = TRY(make<TransportQp>(resources_, traits_, only_receives));
    return {};
}

GsiQp::~GsiQp() {
    worker_.disable();
    remove_senders(*control_.lock());
}

pmlx_qp_info GsiQp::info() const {
    pmlx_qp_info info = receiver_->info();
    info.cap.max_send_wr = sizes_.cap.max_send_wr;
    info.cap.max_send_sge = at_most(sizes_.cap.max_send_sge, max_send_sge);
    info.cap.max_inline_data = 0;
    return info;
}

Result<> GsiQp::add_sender(Control& control, u32 index) {
    pmlx_qp_init_attr only_sends = init_attr_;
    only_sends.srq = nullptr;
    only_sends.cap.max_recv_wr = only_sends.cap.max_recv_sge = 0;
    auto sender = TRY(make<TransportQp>(resources_, gsi_sender_traits, only_sends));
    pmlx_qp_attr attr{.mask = IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_QKEY | IB_QP_PORT,
                      .qp_state = IB_QPS_INIT,
                      .port_num = init_attr_.path.port,
                      .pkey_index = static_cast<u16>(fw_.is_ethernet() ? 0 : index),
                      .qkey = IB_QP1_QKEY,
                      .xmit_port = static_cast<u8>(fw_.is_ethernet() ? index + 1 : 0)};
    TRY(sender->modify(attr));
    attr = {.mask = IB_QP_STATE, .qp_state = IB_QPS_RTR, .xmit_port = attr.xmit_port};
    TRY(sender->modify(attr));
    attr.mask |= IB_QP_SQ_PSN;
    attr.qp_state = IB_QPS_RTS;
    TRY(sender->modify(attr));
    sender->sq().drain_listener = this;
    auto sends = sends_.lock();
    sends->queues[index] = &sender->sq();
    sends->current = sends->current ?: &sender->sq();
    control.senders[index] = std::move(sender);
    return {};
}

// A poll may still complete a send meanwhile, but then finds nothing held.
void GsiQp::remove_senders(Control& control) {
    {
        auto sends = sends_.lock();
        sends->qp_state = IB_QPS_RESET;
        sends->current = nullptr;
        sends->tail = sends->head;
        for (Sq*& queue : sends->queues.span())
            queue = nullptr;
    }
    for (auto& sender : control.senders.span())
        sender = {};
}

// ib_mad takes QP1 out of SQE after a send has failed, but it is a sender that is in SQE.
Result<> GsiQp::recover_senders(Control& control) {
    for (const auto& sender : control.senders.span())
        if (sender && TRY(sender->query()).qp_state == IB_QPS_SQE)
            TRY(sender->modify({.mask = IB_QP_STATE, .qp_state = IB_QPS_RTS}));
    return {};
}

Result<> GsiQp::modify(const pmlx_qp_attr& attr) {
    auto control = control_.lock();
    const u32 from = attr.mask & IB_QP_CUR_STATE ? attr.cur_qp_state : sends_.lock()->qp_state;
    const u32 to = attr.mask & IB_QP_STATE ? attr.qp_state : from;
    if (from == IB_QPS_SQE && to == IB_QPS_RTS)
        return recover_senders(*control);
    // A lost MAD and a flushed one need some sender too, so there is one from the start.
    if (from == IB_QPS_RTR && to == IB_QPS_RTS && !control->senders[control->pkey_index])
        TRY(add_sender(*control, control->pkey_index));
    TRY(receiver_->modify(attr));
    if (attr.mask & IB_QP_PKEY_INDEX)
        control->pkey_index = attr.pkey_index;
    if (to == IB_QPS_RESET)
        remove_senders(*control);
    for (const auto& sender : control->senders.span())
        if (sender && to == IB_QPS_ERR)
            TRY(sender->modify({.mask = IB_QP_STATE, .qp_state = IB_QPS_ERR}));
    sends_.lock()->qp_state = to;
    return {};
}

Result<> GsiQp::hold(Sends& sends, const ib_send_wr& wr) const {
    if (sends.qp_state < IB_QPS_RTS || !sends.current)
        return REFUSE(Error::invalid, "QP1 takes no sends in state %u", sends.qp_state);
    if (sends.head - sends.tail + sends.current->outstanding() >= sizes_.cap.max_send_wr)
        return REFUSE(Error::no_memory, "QP1 has all its %u sends outstanding",
                      sizes_.cap.max_send_wr);
    Held& held = held_at(sends.head);
    held.wr = wr;
    held.is_lost = true;
    // In ERR it will only be flushed, and ib_drain_sq posts a write on a QP of any type.
    if (sends.qp_state != IB_QPS_ERR) {
        if (!traits_.can_post(wr.opcode) || wr.send_flags & IB_SEND_INLINE)
            return REFUSE(Error::invalid, "QP1 takes no opcode %u with flags %#x", wr.opcode,
                          wr.send_flags);
        TRY(check_sg_list(sg_list_of(wr), at_most(sizes_.cap.max_send_sge, max_send_sge)));
        const auto& ud = outer_wr<ib_ud_wr>(wr);
        TRY(set_destination(held.av, ud));
        const u8 xmit_port = fw_.is_ethernet() ? pmlx_unpack_ah(ud.ah).xmit_port : 0;
        held.sender_index = xmit_port ? xmit_port - 1 : ud.pkey_index;
        held.is_lost = held.sender_index >= sends.queues.size();
        __builtin_memcpy(held.sg_list, wr.sg_list, sg_list_of(wr).size_bytes());
        held.wr.sg_list = held.sg_list;
    }
    ++sends.head;
    return {};
}

// `hold` has checked each MAD and the room for it, so posting it cannot fail.
void GsiQp::release_held(Sends& sends) {
    for (; sends.tail != sends.head; ++sends.tail) {
        const Held& held = held_at(sends.tail);
        Sq* sq = held.is_lost ? sends.current : sends.queues[held.sender_index];
        if (!sq)
            worker_.queue();
        if (!sq || (sq != sends.current && sends.current->has_outstanding()))
            return;
        sends.current = sq;
        static_cast<void>(held.is_lost ? sq->post_nop(held.wr.wr_id)
                                       : sq->post_datagram(held.wr, held.av));
        to_cq(init_attr_.send_cq)->wake_if_dead();
    }
}

Result<> GsiQp::post_send(const ib_send_wr* wr, const ib_send_wr*& bad_wr) {
    auto sends = sends_.lock();
    const Result<> posted =
        post_chain(wr, bad_wr, [&](const ib_send_wr& each) { return hold(*sends, each); });
    release_held(*sends);
    return posted;
}

bool GsiQp::has_pkey(u32 index) const {
    u16 pkey = 0;
    return fw_.is_ethernet() || (pmlx_query_pkey(init_attr_.ibqp, index, &pkey) == 0 && pkey != 0);
}

// The oldest MAD that is held stays so until this has either made its sender or given it up.
void GsiQp::make_awaited_sender() {
    auto control = control_.lock();
    Held* awaiting = nullptr;
    u32 qp_state = IB_QPS_RESET;
    if (auto sends = sends_.lock(); sends->tail != sends->head) {
        Held& oldest = held_at(sends->tail);
        if (!oldest.is_lost && !sends->queues[oldest.sender_index])
            awaiting = &oldest;
        qp_state = sends->qp_state;
    }
    if (!awaiting)
        return;
    const u32 index = awaiting->sender_index;
    const bool is_wanted = qp_state == IB_QPS_RTS && !fw_.health().is_dead() && has_pkey(index);
    const Result<> added = is_wanted ? add_sender(*control, index) : Result<>{};
    if (!added)
        planar_warn(fw_.info().device, "a MAD is lost: QP1's sender %u could not be made: error %d",
                    index, to_errno(added));
    auto sends = sends_.lock();
    if (!sends->queues[index])
        awaiting->is_lost = true;
    release_held(*sends);
}

} // namespace planar::mlx5
