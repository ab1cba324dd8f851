// SPDX-License-Identifier: GPL-2.0
// The options in a QP's context that depend on a capability.
#include "qp/objects.h"

namespace sim {
namespace {

#define QPC(member) IFC(qpc, member)

std::size_t max_scattered(u64 mode, u64 up_to_32, u64 up_to_64) {
    require(mode == 0 || mode == up_to_32 || mode == up_to_64, rule::bad_field,
            "{:#x} is no mode of scattering to a CQE", mode);
    return mode == up_to_64 ? 64 : mode == up_to_32 ? 32 : 0;
}

std::size_t requester_scatter(const Qp& qp) {
    return max_scattered(qp[QPC(cs_req)], MLX5_QPC_CS_REQ_UP_TO_32B, MLX5_QPC_CS_REQ_UP_TO_64B);
}

std::size_t responder_scatter(const Qp& qp) {
    return max_scattered(qp[QPC(cs_res)], MLX5_QPC_CS_RES_UP_TO_32B, MLX5_QPC_CS_RES_UP_TO_64B);
}

} // namespace

void Qp::check_features() const {
    const Qp& qp = *this;
    REQUIRE_CAPABILITY(vhca_, qp[QPC(deth_sqpn)], set_deth_sqpn);
    require(!qp[QPC(deth_sqpn)] || type_ == Type::ud, rule::bad_field,
            "only a UD QP has a deth_sqpn");
    REQUIRE_CAPABILITY(vhca_, qp[QPC(end_padding_mode)], end_pad);
    REQUIRE_CAPABILITY(vhca_, qp[QPC(block_lb_mc)], block_lb_mc);
    REQUIRE_CAPABILITY(vhca_, qp[QPC(cs_req)] || qp[QPC(cs_res)], sctr_data_cqe);
    require(requester_scatter(qp) <= send_cq_->max_scattered() &&
                responder_scatter(qp) <= recv_cq_->max_scattered(),
            rule::bad_field, "scattering 64 bytes to a CQE needs entries of 128");
    require(!qp[QPC(cs_res)] || transport() != Transport::ud, rule::unmodelled_feature,
            "scattering datagrams to a CQE");
    REQUIRE_CAPABILITY(vhca_, type_ == Type::dci && qp[QPC(cs_req)] == MLX5_QPC_CS_REQ_UP_TO_32B,
                       dc_req_scat_data_cqe);
    require(type_ != Type::dci || qp[QPC(rq_type)] != non_zero_rq, rule::bad_field,
            "a DC initiator has no receive queue");
    require(!qp[QPC(log_num_dci_stream_channels)], rule::unmodelled_feature, "DCI streams");
    require(!qp[QPC(ulp_stateless_offload_mode)] && !qp[QPC(cd_master)] &&
                !qp[QPC(cd_slave_send)] && !qp[QPC(cd_slave_receive)],
            rule::unmodelled_feature, "IPoIB's offloads, and cross-channel QPs");
}

// A CQ's entries can have shrunk since the QP was created.
std::size_t Qp::max_scattered_to_send_cqe() const {
    return std::min(requester_scatter(*this), send_cq_->max_scattered());
}

std::size_t Qp::max_scattered_to_recv_cqe(const Cq& cq) const {
    return std::min(responder_scatter(*this), cq.max_scattered());
}

Clock Qp::checked_clock() const {
    const u64 capability = vhca_.is_ethernet() && vhca_.capability(IFC(cmd_hca_cap, roce))
                               ? get(vhca_.capabilities.at(cap_roce), IFC(roce_cap, qp_ts_format))
                               : vhca_.capability(IFC(cmd_hca_cap, sq_ts_format));
    if (const auto clock = clock_for((*this)[QPC(ts_format)], capability))
        return *clock;
    // For a program's QP, mlx5_ib reads RoCE's capability even where there is none.
    if (!is_kernel())
        throw Refusal{Status::bad_parameter};
    reject(rule::bad_field, "the adapter lacks ts_format {}", (*this)[QPC(ts_format)]);
}

// The top four bits of the options are their version. The adapter speaks the first, and agrees to
// no option, because it has neither selective repeat nor a choice of congestion control.
u32 Qp::agreed_ece(u32 wanted) const {
    constexpr u32 first_version = 1U << 28;
    REQUIRE_CAPABILITY(vhca_, wanted, ece_support);
    return wanted >= first_version ? first_version : 0;
}

// From 3 on, a mode is the logarithm of the largest operand, which needs the extended atomics.
void Qp::check_atomic_mode(u64 mode) const {
    constexpr u64 standard = 0x3, extended = 0xc;
    REQUIRE_CAPABILITY(vhca_, true, atomic);
    const View offered = vhca_.capabilities.at(cap_atomic);
    const u64 operations = get(offered, IFC(atomic_caps, atomic_operations));
    const u64 log_size = std::max<u64>(mode, MLX5_QPC_ATOMIC_MODE_UP_TO_8B);
    const Field sizes =
        type_ == Type::dct ? IFC(atomic_caps, atomic_size_dc) : IFC(atomic_caps, atomic_size_qp);
    const bool has_size = get(offered, sizes) >> log_size & 1;
    require(mode == MLX5_QPC_ATOMIC_MODE_IB_SPEC ? (operations & standard) == standard
                                                 : mode != 0 && operations & extended && has_size,
            rule::bad_field, "the adapter lacks atomic_mode {}", mode);
}

} // namespace sim
