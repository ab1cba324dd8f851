// SPDX-License-Identifier: GPL-2.0
#include "ucontext.hpp"

namespace planar::mlx5 {
namespace {

// The core clock is in the BAR's second page, as mlx5_init_seg has it.
constexpr u32 core_clock_bar_page = 1;
// A fixed mmap offset has its command in the second byte of the page offset.
constexpr u32 mmap_cmd_shift = 8;

} // namespace

// libmlx5 asks for DEVX first and then goes on without it, so each process is refused once.
Result<> Ucontext::init(const pmlx_udata& udata, LocalLoopback& loopback) {
    using Request = mlx5_ib_alloc_ucontext_req_v2;
    const auto req = TRY(read_ucmd<Request>(udata, offsetof(Request, flags)));
    if (req.flags || req.comp_mask)
        return REFUSE(Error::unsupported, "ucontext flags %#x (1 is DEVX), comp_mask %#x",
                      req.flags, req.comp_mask);
    if (req.reserved0 || req.reserved1 || req.reserved2)
        return REFUSE(Error::unsupported, "a reserved field of alloc_ucontext is not zero");
    if (!(req.lib_caps & MLX5_LIB_CAP_DYN_UAR))
        return REFUSE(Error::unsupported, "lib_caps %#llx: this libmlx5 lacks dynamic UARs",
                      req.lib_caps);
    cqe_version_ = at_most(req.max_cqe_version, fw_.cap(CAP_GEN(cqe_version)));
    loopback_ = TRY(loopback.join());
    return write_resp(udata, resp(udata.outlen),
                      offsetof(mlx5_ib_alloc_ucontext_resp, dump_fill_mkey));
}

u32 Ucontext::uars_per_page() const {
    return fw_.cap(CAP_GEN(uar_4k)) ? 1U << (fw_.info().page_shift - MLX5_ADAPTER_PAGE_SHIFT) : 1;
}

// A larger page would show the command queue's registers with the clock.
bool Ucontext::can_map_core_clock() const {
    return fw_.info().page_shift == MLX5_ADAPTER_PAGE_SHIFT;
}

u32 Ucontext::comp_mask() const {
    const auto has_real_time = [&](auto ts_format) {
        return fw_.cap(ts_format) != MLX5_TIMESTAMP_FORMAT_CAP_FREE_RUNNING;
    };
    const bool all_have_real_time = has_real_time(CAP_GEN(sq_ts_format)) &&
                                    has_real_time(CAP_GEN(rq_ts_format)) &&
                                    has_real_time(CAP_ROCE(qp_ts_format));
    return MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_MKEY_UPDATE_TAG |
           (can_map_core_clock() ? MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_CORE_CLOCK_OFFSET : 0) |
           (fw_.cap(CAP_GEN(dump_fill_mkey)) ? MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_DUMP_FILL_MKEY
                                             : 0) |
           (fw_.cap(CAP_GEN(ece_support)) ? MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_ECE : 0) |
           (all_have_real_time ? MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_REAL_TIME_TS : 0);
}

mlx5_ib_alloc_ucontext_resp Ucontext::resp(size_t outlen) const {
    const pmlx_mdev_info& info = fw_.info();
    const bool needs_inline_headers =
        fw_.cap(CAP_ETH(wqe_inline_mode)) != MLX5_CAP_INLINE_MODE_NOT_REQUIRED;
    return {
        .qp_tab_size = fw_.limit(CAP_GEN(log_max_qp)),
        .bf_reg_size = pmlx_wc_support_get(fw_.mdev()) ? fw_.limit(CAP_GEN(log_bf_reg_size)) : 0,
        .cache_line_size = info.cache_line_size,
        .max_sq_desc_sz = fw_.cap(CAP_GEN(max_wqe_sz_sq)),
        .max_rq_desc_sz = fw_.cap(CAP_GEN(max_wqe_sz_rq)),
        .max_send_wqebb = fw_.limit(CAP_GEN(log_max_qp_sz)),
        .max_recv_wr = fw_.limit(CAP_GEN(log_max_qp_sz)),
        .max_srq_recv_wr = fw_.limit(CAP_GEN(log_max_srq_sz)),
        .num_ports = fw_.cap(CAP_GEN(num_ports)),
        .comp_mask = comp_mask(),
        .response_length = static_cast<u32>(at_most(outlen, sizeof(mlx5_ib_alloc_ucontext_resp))),
        .cqe_version = cqe_version_,
        .cmds_supp_uhw = MLX5_USER_CMDS_SUPP_UHW_QUERY_DEVICE | MLX5_USER_CMDS_SUPP_UHW_CREATE_AH,
        .eth_min_inline =
            needs_inline_headers ? u8{MLX5_USER_INLINE_MODE_NA} : u8{MLX5_USER_INLINE_MODE_NONE},
        .clock_info_versions = info.has_clock_info,
        .log_uar_size = fw_.cap(CAP_GEN(uar_4k)) ? MLX5_ADAPTER_PAGE_SHIFT : info.page_shift,
        .num_uars_per_page = uars_per_page(),
        .dump_fill_mkey = fw_.special_mkeys().dump_fill,
    };
}

Result<u32> Ucontext::user_index(u32 uidx) const {
    if (cqe_version_ == 0)
        return default_uidx;
    if (uidx >= default_uidx)
        return REFUSE(Error::invalid, "uidx %#x is not below %#x", uidx, default_uidx);
    return uidx;
}

// The ABI fixes the offsets of the two clock pages. ib_core knows those of UARs and device memory.
Result<pmlx_mmap_target> Ucontext::mmap_target(const pmlx_mmap_request& request) const {
    static_assert(PMLX_FIRST_DM_PGOFF == MLX5_IB_MMAP_DEVICE_MEM << mmap_cmd_shift);
    const bool is_dm = request.pgoff - PMLX_FIRST_DM_PGOFF < PMLX_DM_PGOFFS;
    if ((request.npages != 1 && !is_dm) || !request.is_shared)
        return REFUSE(Error::invalid, "mmap of %llu pages, shared %d: it must be one shared page",
                      request.npages, request.is_shared);
    if (is_dm || request.pgoff >= PMLX_FIRST_UAR_PGOFF)
        return pmlx_mmap_target{PMLX_MMAP_ENTRY};
    const bool is_core_clock = request.pgoff == MLX5_IB_MMAP_CORE_CLOCK << mmap_cmd_shift;
    if (!is_core_clock && request.pgoff != MLX5_IB_MMAP_CLOCK_INFO << mmap_cmd_shift)
        return REFUSE(Error::invalid, "nothing has the mmap offset %#llx", request.pgoff);
    if (!request.is_read_only)
        return REFUSE(Error::not_permitted, "a clock page can only be mapped for reading");
    if (is_core_clock && !can_map_core_clock())
        return REFUSE(Error::unsupported, "the core clock cannot be mapped with page_shift %u",
                      fw_.info().page_shift);
    if (!is_core_clock && !fw_.info().has_clock_info)
        return REFUSE(Error::unsupported, "mlx5_core keeps no clock_info page");
    return pmlx_mmap_target{is_core_clock ? PMLX_MMAP_CORE_CLOCK : PMLX_MMAP_CLOCK_INFO,
                            core_clock_bar_page};
}

Result<pmlx_uar_entry> Ucontext::alloc_uar(u32 type) {
    const bool is_blueflame = type == MLX5_IB_UAPI_UAR_ALLOC_TYPE_BF;
    if (!is_blueflame && type != MLX5_IB_UAPI_UAR_ALLOC_TYPE_NC)
        return REFUSE(Error::unsupported, "UAR type %u is unknown", type);
    if (is_blueflame && !pmlx_wc_support_get(fw_.mdev()))
        return REFUSE(Error::unsupported, "a BlueFlame UAR needs write combining");
    Uar* uar = TRY(Uar::create(fw_)).release();
    uars_.lock()->push_back(*uar);
    return pmlx_uar_entry{uar, uar->index(), uar->index() / uars_per_page(), is_blueflame};
}

// The list's reference is dropped after the UAR has left it, so `get_uar` never finds a dying one.
void Ucontext::free_uar(Uar& uar) {
    uars_.lock()->erase(uar);
    Uar::put(&uar);
}

Result<Uar::Ref> Ucontext::get_uar(u32 index) {
    auto uars = uars_.lock();
    Uar* uar = uars->find([&](const Uar& each) { return index - each.index() < uars_per_page(); });
    if (!uar)
        return REFUSE(Error::invalid, "UAR %u is not this ucontext's", index);
    return uar->get();
}

Result<u32> Ucontext::transport_domain() {
    auto domain = transport_domain_.lock();
    if (!*domain)
        *domain = TRY(TransportDomain::create(fw_));
    return (*domain)->number();
}

} // namespace planar::mlx5
