// SPDX-License-Identifier: GPL-2.0
// What sets one type of QP apart from another. No other file of the driver tests a QP's type.
//
// A new type needs a row here, and its name in core/qp_types.cpp or, for a driver QP, nothing more.
// If firmware builds it from other objects than these kinds do, it also needs a kind in qp/qp.cpp.
#pragma once

#include "../fw/ifc.hpp"

namespace planar::mlx5 {

struct QpTraits {
    enum class Kind : u8 {
        transport, // It is one firmware QP.
        raw,       // It is an SQ and an RQ.
        gsi,       // It is one firmware QP that receives, and others that send.
        dct,       // It is a DC target, which firmware has only from RTR on.
        rss,       // It is a TIR that spreads frames over a table of WQs.
    };
    // Its mask has IB_QP_STATE besides.
    struct Transition {
        u32 from, to, required, optional;
    };
    static constexpr u32 any_state = ~0U;

    u32 type;
    const char* name;
    Kind kind = Kind::transport;
    u8 st = 0;          // This is the service type in its QP context.
    u64 wr_opcodes = 0; // The kernel may post these, with a bit for each.
    u8 fixed_mtu = 0;   // Unless it is 0, a message is one packet of at most this MTU.
    u32 access_optpar = MLX5_QP_OPTPAR_RRE | MLX5_QP_OPTPAR_RAE | MLX5_QP_OPTPAR_RWE;

    // For a type that a process has as IB_QPT_DRIVER: how its udata asks for it, and its states.
    u32 ucmd_flag = 0;
    std::span<const Transition> transitions{};

    bool has_sq = true;
    bool has_rq = true;        // Its receives, from an RQ or an SRQ, complete in its own CQ.
    bool is_datagram = false;  // Each send carries an address vector.
    bool is_special = false;   // It is QP0 or QP1, and has its port from the start.
    bool is_xrc = false;       // It is one half of a connection.
    bool is_dc = false;        // It has limits of its own, and no optional parameters.
    bool is_user_only = false; // The kernel cannot create one.
    bool is_driver_qp = false; // It is the driver's own, and its transitions are not checked.
    bool sends_smps = false;
    bool sends_as_qp1 = false;
    bool reports_pkey = false;
    bool posts_umr = false;                                     // Each WR needs room for a UMR WQE.
    bool spans_pds = false;                                     // It changes the mkeys of any PD.
    bool scatters_responses = false, scatters_requests = false; // into their CQEs
    bool is_latency_sensitive = false;
    bool has_lag_affinity = true;
    u8 send_status_when_dead = IB_WC_WR_FLUSH_ERR;

    constexpr bool can_post(u32 opcode) const { return opcode < 64 && wr_opcodes >> opcode & 1; }
};

inline constexpr u32 umr_qp_type = IB_QPT_RESERVED1, dci_qp_type = IB_QPT_RESERVED3,
                     dct_qp_type = IB_QPT_RESERVED4;

constexpr u64 opcode_set(auto... opcodes) { return ((1ULL << opcodes) | ...); }

inline constexpr u64 ud_opcodes = opcode_set(IB_WR_SEND, IB_WR_SEND_WITH_IMM);
inline constexpr u64 uc_opcodes =
    ud_opcodes | opcode_set(IB_WR_RDMA_WRITE, IB_WR_RDMA_WRITE_WITH_IMM);
inline constexpr u64 xrc_opcodes =
    uc_opcodes | opcode_set(IB_WR_SEND_WITH_INV, IB_WR_RDMA_READ, IB_WR_ATOMIC_CMP_AND_SWP,
                            IB_WR_ATOMIC_FETCH_AND_ADD);
inline constexpr u64 rc_opcodes = xrc_opcodes | opcode_set(IB_WR_LOCAL_INV, IB_WR_REG_MR);

inline constexpr QpTraits::Transition dci_transitions[] = {
    {QpTraits::any_state, IB_QPS_RESET},
    {QpTraits::any_state, IB_QPS_ERR},
    {IB_QPS_RESET, IB_QPS_INIT, IB_QP_PKEY_INDEX | IB_QP_PORT},
    {IB_QPS_INIT, IB_QPS_INIT, 0, IB_QP_PKEY_INDEX | IB_QP_PORT},
    {IB_QPS_INIT, IB_QPS_RTR, IB_QP_PATH_MTU, IB_QP_PKEY_INDEX | IB_QP_AV},
    {IB_QPS_RTR, IB_QPS_RTS,
     IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY | IB_QP_MAX_QP_RD_ATOMIC | IB_QP_SQ_PSN,
     IB_QP_MIN_RNR_TIMER},
    {IB_QPS_RTS, IB_QPS_RTS, 0, IB_QP_MIN_RNR_TIMER}};
inline constexpr QpTraits::Transition dct_transitions[] = {
    {IB_QPS_RESET, IB_QPS_INIT, IB_QP_ACCESS_FLAGS | IB_QP_PKEY_INDEX | IB_QP_PORT},
    {IB_QPS_INIT, IB_QPS_RTR, IB_QP_MIN_RNR_TIMER | IB_QP_AV | IB_QP_PATH_MTU}};

inline constexpr QpTraits qp_traits[] = {
    {.type = IB_QPT_SMI,
     .name = "SMI",
     .st = MLX5_QPC_ST_QP0,
     .wr_opcodes = ud_opcodes,
     .fixed_mtu = IB_MTU_256,
     .is_datagram = true,
     .is_special = true,
     .sends_smps = true},
    // Dead firmware loses QP1's MADs as a pulled cable does, so that they time out. ib_cm tells
    // nobody of a flush, and the NFS client then waits for ever. It reports an error without
    // holding the ID, which a consumer that has just disconnected is about to free.
    {.type = IB_QPT_GSI,
     .name = "GSI",
     .kind = QpTraits::Kind::gsi,
     .st = MLX5_QPC_ST_QP1,
     .wr_opcodes = ud_opcodes,
     .fixed_mtu = IB_MTU_256,
     .is_datagram = true,
     .is_special = true,
     .reports_pkey = true,
     .has_lag_affinity = false,
     .send_status_when_dead = IB_WC_SUCCESS},
    {.type = IB_QPT_RC,
     .name = "RC",
     .st = MLX5_QPC_ST_RC,
     .wr_opcodes = rc_opcodes,
     .posts_umr = true,
     .scatters_responses = true,
     .scatters_requests = true},
    {.type = IB_QPT_UC,
     .name = "UC",
     .st = MLX5_QPC_ST_UC,
     .wr_opcodes = uc_opcodes,
     .access_optpar = MLX5_QP_OPTPAR_RWE,
     .scatters_responses = true},
    {.type = IB_QPT_UD,
     .name = "UD",
     .st = MLX5_QPC_ST_UD,
     .wr_opcodes = ud_opcodes,
     .fixed_mtu = IB_MTU_4096,
     .is_datagram = true},
    {.type = IB_QPT_RAW_PACKET,
     .name = "RAW_PACKET",
     .kind = QpTraits::Kind::raw,
     .is_user_only = true},
    {.type = IB_QPT_XRC_INI,
     .name = "XRC_INI",
     .st = MLX5_QPC_ST_XRC,
     .wr_opcodes = xrc_opcodes,
     .has_rq = false,
     .is_xrc = true},
    {.type = IB_QPT_XRC_TGT,
     .name = "XRC_TGT",
     .st = MLX5_QPC_ST_XRC,
     .has_sq = false,
     .has_rq = false,
     .is_xrc = true},
    {.type = dci_qp_type,
     .name = "DCI",
     .st = MLX5_QPC_ST_DCI,
     .ucmd_flag = MLX5_QP_FLAG_TYPE_DCI,
     .transitions = dci_transitions,
     .is_dc = true,
     .is_user_only = true,
     .scatters_requests = true},
    {.type = dct_qp_type,
     .name = "DCT",
     .kind = QpTraits::Kind::dct,
     .ucmd_flag = MLX5_QP_FLAG_TYPE_DCT,
     .transitions = dct_transitions,
     .is_dc = true,
     .is_user_only = true},
    {.type = umr_qp_type,
     .name = "REG_UMR",
     .st = MLX5_QPC_ST_REG_UMR,
     .fixed_mtu = IB_MTU_4096,
     .has_rq = false,
     .is_driver_qp = true,
     .posts_umr = true,
     .spans_pds = true,
     .is_latency_sensitive = true,
     .has_lag_affinity = false},
};

// It has no row, since only a GsiQp makes one.
inline constexpr QpTraits gsi_sender_traits{.type = IB_QPT_UD,
                                            .name = "GSI",
                                            .st = MLX5_QPC_ST_UD,
                                            .wr_opcodes = ud_opcodes,
                                            .fixed_mtu = IB_MTU_4096,
                                            .is_datagram = true,
                                            .sends_as_qp1 = true,
                                            .send_status_when_dead = IB_WC_SUCCESS};

// It has no row either: it is a RAW_PACKET QP that names a table of WQs.
inline constexpr QpTraits rss_qp_traits{
    .type = IB_QPT_RAW_PACKET, .name = "RSS", .kind = QpTraits::Kind::rss, .is_user_only = true};

// Returns null for a type that has no row.
constexpr const QpTraits* find_qp_traits(u32 type) {
    for (const QpTraits& traits : qp_traits)
        if (traits.type == type)
            return &traits;
    return nullptr;
}

} // namespace planar::mlx5
