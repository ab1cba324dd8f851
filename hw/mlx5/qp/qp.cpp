// SPDX-License-Identifier: GPL-2.0
#include "gsi_qp.hpp"
#include "raw_qp.hpp"
#include "transport_qp.hpp"

#include <planar/rdma.h>

namespace planar::mlx5 {
namespace {

// This bfreg_index tells libmlx5 that the kernel chose no bfreg, since the process named a UAR.
constexpr u32 invalid_bfreg = 1U << 31;

} // namespace

Result<Box<Qp>> Qp::create(const QpResources& resources, const pmlx_qp_init_attr& attr) {
    const QpTraits* traits = find_qp_traits(attr.qp_type);
    if (!traits)
        return REFUSE(Error::unsupported, "there are no QPs of type %u", attr.qp_type);
    if (traits->is_user_only && !attr.udata)
        return REFUSE(Error::unsupported, "only a process can have a QP of type %s", traits->name);
    Box<Qp> qp;
    if (traits->kind == QpTraits::Kind::raw)
        qp = Box<Qp>{TRY(make<RawQp>(resources, *traits, attr)).release()};
    else if (traits->kind == QpTraits::Kind::gsi && GsiQp::sender_count(resources) != 0)
        qp = Box<Qp>{TRY(make<GsiQp>(resources, *traits, attr)).release()};
    else
        qp = Box<Qp>{TRY(make<TransportQp>(resources, *traits, attr)).release()};
    if (attr.udata)
        TRY(write_resp(*attr.udata, mlx5_ib_create_qp_resp{invalid_bfreg, qp->initial_ece_}, 0));
    return qp;
}

Result<mlx5_ib_create_qp> Qp::read_create_ucmd(const pmlx_udata& udata) {
    constexpr u32 known_flags = MLX5_QP_FLAG_SIGNATURE | MLX5_QP_FLAG_SCATTER_CQE |
                                MLX5_QP_FLAG_ALLOW_SCATTER_CQE | MLX5_QP_FLAG_UAR_PAGE_INDEX;
    const auto ucmd =
        TRY(read_ucmd<mlx5_ib_create_qp>(udata, offsetof(mlx5_ib_create_qp, sq_buf_addr)));
    if (ucmd.flags & ~known_flags)
        return REFUSE(Error::unsupported, "a QP's udata has the unknown flags %#x",
                      ucmd.flags & ~known_flags);
    if (ucmd.dci_streams)
        return REFUSE(Error::unsupported, "a QP cannot have dci_streams (%#x)", ucmd.dci_streams);
    if (!(ucmd.flags & MLX5_QP_FLAG_UAR_PAGE_INDEX))
        return REFUSE(Error::invalid, "a process's QP must name its UAR");
    if (ucmd.reserved)
        return REFUSE(Error::invalid, "the reserved field of a QP's udata is not zero");
    return ucmd;
}

Result<u32> Qp::read_modify_ucmd(const pmlx_udata* udata) {
    if (!udata || udata->inlen == 0)
        return 0;
    const auto ucmd = TRY(read_ucmd<mlx5_ib_modify_qp>(*udata, sizeof(mlx5_ib_modify_qp)));
    if (!planar_is_zeroed(&ucmd, offsetof(mlx5_ib_modify_qp, ece_options)))
        return REFUSE(Error::unsupported, "modify_qp's udata has a comp_mask or a burst_info");
    return ucmd.ece_options;
}

Result<> Qp::check_has_cqs(const pmlx_qp_init_attr& attr) {
    if (!attr.send_cq || !attr.recv_cq)
        return REFUSE(Error::invalid, "the QP has no %s", attr.send_cq ? "recv_cq" : "send_cq");
    return {};
}

Result<u8> Qp::user_ts_format(u8 cap, Cq::Timestamps wanted) {
    if (wanted == Cq::Timestamps::real_time) {
        if (cap == MLX5_TIMESTAMP_FORMAT_CAP_FREE_RUNNING)
            return REFUSE(Error::unsupported, "the CQ wants real time, but no clock keeps it");
        return u8{MLX5_TIMESTAMP_FORMAT_REAL_TIME};
    }
    if (cap != MLX5_TIMESTAMP_FORMAT_CAP_REAL_TIME)
        return u8{MLX5_TIMESTAMP_FORMAT_FREE_RUNNING};
    if (wanted == Cq::Timestamps::free_running)
        return REFUSE(Error::unsupported, "the CQ wants timestamps, but no clock is free-running");
    return u8{MLX5_TIMESTAMP_FORMAT_DEFAULT};
}

Result<> Qp::check_create_flags(u32 of_kind) const {
    const u32 known =
        of_kind | (fw_.cap(CAP_GEN(end_pad)) ? IB_QP_CREATE_PCI_WRITE_END_PADDING : 0);
    if (create_flags_ & ~known)
        return REFUSE(Error::unsupported, "create_flags %#x: a QP of type %s can have only %#x",
                      create_flags_, traits_.name, known);
    return {};
}

Result<> Qp::check_transition(u32 from, u32 to, u32 mask) const {
    if (!traits_.is_driver_qp && !planar_modify_qp_is_ok(from, to, traits_.type, mask))
        return REFUSE(Error::invalid, "a QP of type %s cannot go from state %u to %u with mask %#x",
                      traits_.name, from, to, mask);
    return {};
}

Error Qp::refuse(const char* verb) const {
    return REFUSE(Error::unsupported, "this QP of type %s has no %s", traits_.name, verb);
}

} // namespace planar::mlx5
