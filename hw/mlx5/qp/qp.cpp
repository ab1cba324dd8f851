// SPDX-License-Identifier: GPL-2.0
#include "dct.hpp"
#include "gsi_qp.hpp"
#include "raw_qp.hpp"
#include "rss.hpp"
#include "transport_qp.hpp"

#include <planar/rdma.h>

namespace planar::mlx5 {
namespace {

// This bfreg_index tells libmlx5 that the kernel chose no bfreg, since the process named a UAR.
constexpr u32 invalid_bfreg = 1U << 31;

// Only its udata says what a QP of type IB_QPT_DRIVER is.
Result<const QpTraits*> driver_type_of(const Firmware& fw, const pmlx_udata* udata) {
    if (!udata || !fw.cap(CAP_GEN(dct)))
        return REFUSE(Error::unsupported, "IB_QPT_DRIVER needs a process, and the capability dct");
    const u32 flags = TRY(read_ucmd<mlx5_ib_create_qp>(*udata, 0)).flags;
    for (const QpTraits& traits : qp_traits)
        if (traits.ucmd_flag == (flags & (MLX5_QP_FLAG_TYPE_DCI | MLX5_QP_FLAG_TYPE_DCT)) &&
            traits.ucmd_flag)
            return &traits;
    return REFUSE(Error::invalid, "udata flags %#x name no one type of IB_QPT_DRIVER", flags);
}

Result<const QpTraits*> traits_of(const Firmware& fw, const pmlx_qp_init_attr& attr) {
    if (attr.rwq_ind_tbl && attr.qp_type != rss_qp_traits.type)
        return REFUSE(Error::invalid, "a QP of type %u cannot have a table of WQs", attr.qp_type);
    if (attr.rwq_ind_tbl)
        return &rss_qp_traits;
    if (attr.qp_type == IB_QPT_DRIVER)
        return driver_type_of(fw, attr.udata);
    if (const QpTraits* traits = find_qp_traits(attr.qp_type))
        return traits;
    return REFUSE(Error::unsupported, "there are no QPs of type %u", attr.qp_type);
}

bool allows(const QpTraits& traits, u32 from, u32 to, u32 mask) {
    if (traits.transitions.empty())
        return traits.is_driver_qp || planar_modify_qp_is_ok(from, to, traits.type, mask);
    for (const QpTraits::Transition& each : traits.transitions)
        if ((each.from == from || each.from == QpTraits::any_state) && each.to == to)
            return (mask & ~each.optional) == (IB_QP_STATE | each.required);
    return false;
}

} // namespace

Result<Box<Qp>> Qp::create(const QpResources& resources, const pmlx_qp_init_attr& attr) {
    using enum QpTraits::Kind;
    const QpTraits& traits = *TRY(traits_of(resources.fw, attr));
    if (traits.is_user_only && !attr.udata)
        return REFUSE(Error::unsupported, "only a process can have a QP of type %s", traits.name);

    const auto as_qp = [](auto made) -> Result<Box<Qp>> { return Box<Qp>{TRY(made).release()}; };
    const bool has_senders = traits.kind == gsi && GsiQp::sender_count(resources) != 0;
    Box<Qp> qp = TRY(traits.kind == raw   ? as_qp(make<RawQp>(resources, traits, attr))
                     : traits.kind == rss ? as_qp(make<RssQp>(resources, traits, attr))
                     : traits.kind == dct ? as_qp(make<Dct>(resources, traits, attr))
                     : has_senders        ? as_qp(make<GsiQp>(resources, traits, attr))
                                          : as_qp(make<TransportQp>(resources, traits, attr)));
    if (attr.udata)
        TRY(write_resp(*attr.udata, mlx5_ib_create_qp_resp{invalid_bfreg, qp->initial_ece_}, 0));
    return qp;
}

Result<mlx5_ib_create_qp> Qp::read_create_ucmd(const pmlx_udata& udata, u32 flags_of_kind) const {
    const auto ucmd =
        TRY(read_ucmd<mlx5_ib_create_qp>(udata, offsetof(mlx5_ib_create_qp, sq_buf_addr)));
    if (const u32 unknown = ucmd.flags & ~(flags_of_kind | traits_.ucmd_flag))
        return REFUSE(Error::unsupported, "a QP of type %s cannot have the udata flags %#x",
                      traits_.name, unknown);
    if (ucmd.dci_streams)
        return REFUSE(Error::unsupported, "a QP cannot have dci_streams (%#x)", ucmd.dci_streams);
    if (ucmd.reserved)
        return REFUSE(Error::invalid, "the reserved field of a QP's udata is not zero");
    return ucmd;
}

Result<Uar::Ref> Qp::get_uar(const pmlx_udata& udata, const mlx5_ib_create_qp& ucmd) {
    if (!(ucmd.flags & MLX5_QP_FLAG_UAR_PAGE_INDEX))
        return REFUSE(Error::invalid, "a process's QP must name its UAR");
    return Ucontext::of(udata).get_uar(ucmd.bfreg_index);
}

Result<mlx5_ib_modify_qp> Qp::read_modify_ucmd(const pmlx_qp_attr& attr) {
    if (!attr.udata || attr.udata->inlen == 0)
        return mlx5_ib_modify_qp{};
    const auto ucmd = TRY(read_ucmd<mlx5_ib_modify_qp>(*attr.udata, sizeof(mlx5_ib_modify_qp)));
    if (ucmd.comp_mask || ucmd.reserved)
        return REFUSE(Error::unsupported,
                      "modify_qp's udata has comp_mask %#x, or a reserved field", ucmd.comp_mask);
    if ((ucmd.max_burst_sz || ucmd.typical_pkt_sz) && !(attr.mask & IB_QP_RATE_LIMIT))
        return REFUSE(Error::unsupported, "modify_qp's udata has a burst_info, but no rate");
    return ucmd;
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
    if (!allows(traits_, from, to, mask))
        return REFUSE(Error::invalid, "a QP of type %s cannot go from state %u to %u with mask %#x",
                      traits_.name, from, to, mask);
    return {};
}

Result<> Qp::check_values(const pmlx_qp_attr& attr, u32 own_port) const {
    const u32 port_num = attr.mask & IB_QP_PORT ? attr.port_num : own_port;
    const u32 ports = resources_.ports.size();
    const PortFacts facts =
        port_num >= 1 && port_num <= ports ? resources_.ports[port_num - 1].facts : PortFacts{};
    const auto check = [&](u32 attr_bit, const char* name, u32 value, u32 first, u32 end) {
        return !(attr.mask & attr_bit) || (value >= first && value < end)
                   ? Result<>{}
                   : REFUSE(Error::invalid, "QP %#x: %s %u is not in [%u, %u)", info().qp_num, name,
                            value, first, end);
    };
    const u32 max_rd_atomic = traits_.is_dc ? fw_.limit(CAP_GEN(log_max_ra_req_dc))
                                            : fw_.limit(CAP_GEN(log_max_ra_req_qp));
    if (attr.mask & IB_QP_ACCESS_FLAGS && attr.qp_access_flags & IB_ACCESS_REMOTE_ATOMIC &&
        atomic_mode() == 0)
        return REFUSE(Error::unsupported, "firmware has no atomics for a peer to use");
    TRY(check(IB_QP_PORT, "port_num", port_num, 1, ports + 1));
    TRY(check(IB_QP_PKEY_INDEX, "pkey_index", attr.pkey_index, 0, facts.pkeys));
    if (attr.ah_attr.has_grh)
        TRY(check(IB_QP_AV, "sgid_index", attr.ah_attr.sgid_index, 0, facts.gids));
    TRY(check(IB_QP_ALT_PATH, "alt_port_num", attr.alt_port_num, 1, ports + 1));
    TRY(check(IB_QP_ALT_PATH, "alt_pkey_index", attr.alt_pkey_index, 0, facts.pkeys));
    if (attr.alt_ah_attr.has_grh)
        TRY(check(IB_QP_ALT_PATH, "alternate sgid_index", attr.alt_ah_attr.sgid_index, 0,
                  facts.gids));
    TRY(check(IB_QP_PATH_MIG_STATE, "path_mig_state", attr.path_mig_state, 0, IB_MIG_ARMED + 1));
    TRY(check(IB_QP_PATH_MTU, "path_mtu", attr.path_mtu, IB_MTU_256, IB_MTU_4096 + 1));
    TRY(check(IB_QP_MAX_QP_RD_ATOMIC, "max_rd_atomic", attr.max_rd_atomic, 0, max_rd_atomic + 1));
    return check(IB_QP_MAX_DEST_RD_ATOMIC, "max_dest_rd_atomic", attr.max_dest_rd_atomic, 0,
                 fw_.limit(CAP_GEN(log_max_ra_res_qp)) + 1);
}

u8 Qp::atomic_mode() const {
    constexpr u32 standard = MLX5_ATOMIC_OPS_CMP_SWAP | MLX5_ATOMIC_OPS_FETCH_ADD;
    constexpr u32 extended = MLX5_ATOMIC_OPS_EXTENDED_CMP_SWAP | MLX5_ATOMIC_OPS_EXTENDED_FETCH_ADD;
    const u32 operations = fw_.cap(CAP_GEN(atomic)) ? fw_.cap(CAP_ATOMIC(atomic_operations)) : 0;
    // From 8 to 256 bytes, a mode is the logarithm of the largest operand.
    const u32 sizes = (traits_.is_dc ? fw_.cap(CAP_ATOMIC(atomic_size_dc))
                                     : fw_.cap(CAP_ATOMIC(atomic_size_qp))) &
                      ((2U << MLX5_ATOMIC_MODE_256B) - 1);
    if (operations & extended && sizes)
        return at_least<u32>(std::bit_width(sizes) - 1, MLX5_ATOMIC_MODE_8B);
    return (operations & standard) == standard ? MLX5_ATOMIC_MODE_IB_COMP : 0;
}

Error Qp::refuse(const char* verb) const {
    return REFUSE(Error::unsupported, "this QP of type %s has no %s", traits_.name, verb);
}

} // namespace planar::mlx5
