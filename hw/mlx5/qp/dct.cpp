// SPDX-License-Identifier: GPL-2.0
#include "dct.hpp"

namespace planar::mlx5 {

namespace {

// ib_core lists a QP only if its number is unique when it is made. So until firmware gives the real
// one, a DCT has a number from the top of the range, far above log_max_qp.
u32 provisional_number(Published<u32>& counter) {
    constexpr u32 count = 1U << 16;
    return IB_QPN_MASK - 1 - counter.increment() % count;
}

} // namespace

Result<> Dct::init(const pmlx_qp_init_attr& attr) {
    if (create_flags_)
        return REFUSE(Error::invalid, "a DCT cannot have create_flags %#x", create_flags_);
    if (!attr.srq || !attr.recv_cq)
        return REFUSE(Error::invalid, "a DCT needs an SRQ and a recv_cq");
    if (fw_.info().lag_ports && !fw_.cap(CAP_GEN(lag_dct)))
        return REFUSE(Error::unsupported, "a DCT on a bond needs the capability lag_dct");
    const auto ucmd = TRY(read_create_ucmd(*attr.udata, MLX5_QP_FLAG_SCATTER_CQE));

    pd_ = to_pd(attr.pd);
    cq_ = to_cq(attr.recv_cq);
    srq_ = to_srq(attr.srq);
    access_key_ = ucmd.sq_buf_addr; // The two share their place.
    user_index_ = TRY(Ucontext::of(*attr.udata).user_index(ucmd.uidx));
    scatters_to_cqe_ = ucmd.flags & MLX5_QP_FLAG_SCATTER_CQE && fw_.cap(CAP_GEN(sctr_data_cqe)) &&
                       cq_->cqe_size() > sizeof(mlx5_cqe64);
    state_.lock()->ece = ucmd.ece_options;
    qp_num_.store(provisional_number(resources_.dct_counter));
    return {};
}

Result<> Dct::modify(const pmlx_qp_attr& attr) {
    auto state = state_.lock();
    State next = *state;
    next.ece = TRY(read_modify_ucmd(attr)).ece_options ?: state->ece;
    TRY(check_transition(state->attr.qp_state, attr.qp_state, attr.mask));
    TRY(check_values(attr, state->attr.port_num));

    next.attr.qp_state = attr.qp_state;
    if (attr.qp_state == IB_QPS_INIT) {
        next.attr.qp_access_flags = attr.qp_access_flags;
        next.attr.pkey_index = attr.pkey_index;
        next.attr.port_num = attr.port_num;
        *state = next;
        return {};
    }

    // Only the response tells the process its number.
    constexpr size_t min_outlen = offsetof(mlx5_ib_modify_qp_resp, ece_options);
    if (!attr.udata || attr.udata->outlen < min_outlen)
        return REFUSE(Error::invalid, "the response has no room for the DCT's number");
    next.attr.min_rnr_timer = attr.min_rnr_timer;
    next.attr.path_mtu = attr.path_mtu;
    next.attr.ah_attr = attr.ah_attr;
    if (!dctn_.exists())
        next.ece = TRY(create_in_firmware(next));
    // The process must be able to try again after either of these fails.
    auto subscription = TRY(make_box<QueueEvents::Subscription>());
    TRY(resources_.events.subscribe(*subscription, dctn_.number(), &drained_));
    subscription_ = std::move(subscription);
    const u32 length = at_most(attr.udata->outlen, sizeof(mlx5_ib_modify_qp_resp));
    TRY(write_resp(*attr.udata, mlx5_ib_modify_qp_resp{length, dctn_.number(), next.ece},
                   min_outlen));
    qp_num_.store(dctn_.number());
    *state = next;
    return {};
}

Result<u32> Dct::create_in_firmware(const State& state) {
    constexpr u8 eth_prio_mask = IFC(dctc, eth_prio).max;
    const pmlx_qp_attr& attr = state.attr;
    const pmlx_ah_attr& path = attr.ah_attr;
    const bool has_ece = fw_.cap(CAP_GEN(ece_support));
    const bool allows_atomics = attr.qp_access_flags & IB_ACCESS_REMOTE_ATOMIC;

    COMMAND(create_dct, CREATE_DCT) command;
    const auto dctc = command.in().at(IFC(create_dct_in, dct_context_entry));
    dctc.set(IFC(dctc, pd), pd_->number());
    dctc.set(IFC(dctc, cqn), cq_->cqn());
    dctc.set(IFC(dctc, srqn_xrqn), srq_->srqn());
    dctc.set(IFC(dctc, dc_access_key), access_key_);
    dctc.set(IFC(dctc, user_index), user_index_);
    dctc.set(IFC(dctc, cs_res), scatters_to_cqe_ ? MLX5_DCTC_CS_RES_UP_TO_64B : 0);
    dctc.set(IFC(dctc, ece), has_ece ? state.ece : 0);
    dctc.set(IFC(dctc, rre), (attr.qp_access_flags & IB_ACCESS_REMOTE_READ) != 0);
    dctc.set(IFC(dctc, rwe), (attr.qp_access_flags & IB_ACCESS_REMOTE_WRITE) != 0);
    dctc.set(IFC(dctc, rae), allows_atomics);
    dctc.set(IFC(dctc, atomic_mode), allows_atomics ? atomic_mode() : 0);
    dctc.set(IFC(dctc, pkey_index), attr.pkey_index);
    // On a bond, DCTs take its ports in turn.
    const u8 lag_ports = fw_.info().lag_ports;
    dctc.set(IFC(dctc, port), lag_ports ? resources_.tx_affinity_counter.increment() % lag_ports + 1
                                        : attr.port_num);
    dctc.set(IFC(dctc, counter_set_id), resources_.ports[attr.port_num - 1].q_counter.id());
    dctc.set(IFC(dctc, min_rnr_nak), attr.min_rnr_timer);
    dctc.set(IFC(dctc, mtu), attr.path_mtu);
    dctc.set(IFC(dctc, tclass), path.traffic_class);
    dctc.set(IFC(dctc, flow_label), path.flow_label & IB_GRH_FLOWLABEL_MASK);
    dctc.set(IFC(dctc, my_addr_index), path.sgid_index);
    dctc.set(IFC(dctc, hop_limit), path.hop_limit);
    dctc.set(IFC(dctc, eth_prio), path.is_roce ? path.sl & eth_prio_mask : 0);
    TRY(dctn_.create(fw_, command, IFC(create_dct_out, dctn)));
    return has_ece ? command.out().get(IFC(create_dct_out, ece)) : 0;
}

// Firmware destroys a DCT only once its connections are closed, and says so by an event. We also
// ask now and then, since dead firmware sends none, and one that lacks a subscription gets none.
Result<> Dct::drain() {
    constexpr u32 pause_ms = 100, pauses = 600;
    if (!dctn_.exists() || is_drained_)
        return {};
    COMMAND(drain_dct, DRAIN_DCT) command;
    command.in().set(IFC(drain_dct_in, dctn), dctn_.number());
    TRY(command.exec_destroy(fw_, dctn_.number()));

    for (u32 done = 0; done < pauses && !is_drained_; ++done)
        is_drained_ = pmlx_in_internal_error(fw_.mdev()) || drained_.wait(pause_ms) ||
                      firmware_says_drained();
    if (!is_drained_)
        return REFUSE(Error::timed_out, "DCT %#x was not drained in a minute", dctn_.number());
    return {};
}

bool Dct::firmware_says_drained() const {
    COMMAND(query_dct, QUERY_DCT) command;
    command.in().set(IFC(query_dct_in, dctn), dctn_.number());
    return command.exec(fw_) && command.out().get(IFC(query_dct_out, dct_context_entry.state)) ==
                                    MLX5_DCTC_STATE_DRAINED;
}

Result<> Dct::destroy() {
    TRY(drain());
    return dctn_.destroy();
}

} // namespace planar::mlx5
