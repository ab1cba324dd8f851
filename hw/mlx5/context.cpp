// SPDX-License-Identifier: GPL-2.0
#include "context.hpp"

namespace planar::mlx5 {
namespace {

constexpr u32 uar_shift = 12;
constexpr u32 clock_offset = 0x1000; // in the BAR
constexpr u32 mapping_kind_shift = 8;

} // namespace

void UserPage::release(UserPage* page) {
    if (page->holders_.decrement() == 0)
        destroy(page);
}

// libmlx5 asks for DEVX first and then goes on without, so refusing is not worth a log line.
Result<Box<Context>> Context::create(const Firmware& firmware, const pmlx_user& user) {
    const auto request =
        TRY(read_request<pmlx_abi_context>(user, offsetof(pmlx_abi_context, flags)));
    if (request.flags || request.comp_mask || request.reserved0 || request.reserved1 ||
        request.reserved2 || !(request.lib_caps & PMLX_LIB_CAP_DYN_UAR))
        return Error::unsupported;
    auto context = TRY(make_box<Context>(
        firmware, at_most(request.max_cqe_version, firmware.capability(CAPABILITY(cqe_version)))));
    TRY(write_reply(user, context->describe(user.out_size),
                    offsetof(pmlx_abi_context_reply, dump_fill_mkey)));
    return context;
}

u32 Context::uars_per_page() const {
    return firmware_.capability(CAPABILITY(uar_4k))
               ? 1U << (firmware_.facts().page_shift - uar_shift)
               : 1;
}

pmlx_abi_context_reply Context::describe(size_t room) const {
    const pmlx_function_facts& facts = firmware_.facts();
    // A larger page would show the command queue's registers with the clock.
    const bool has_clock = facts.page_shift == uar_shift;
    constexpr u8 not_required = 2;
    const bool needs_no_headers = firmware_.capability(OFFLOAD(wqe_inline_mode)) == not_required;
    return {
        .qp_tab_size = firmware_.limit(CAPABILITY(log_max_qp)),
        .bf_reg_size = pmlx_combines_writes(firmware_.function())
                           ? firmware_.limit(CAPABILITY(log_bf_reg_size))
                           : 0,
        .cache_line_size = facts.cache_line,
        .max_sq_desc_sz = firmware_.capability(CAPABILITY(max_wqe_sz_sq)),
        .max_rq_desc_sz = firmware_.capability(CAPABILITY(max_wqe_sz_rq)),
        .max_send_wqebb = firmware_.limit(CAPABILITY(log_max_qp_sz)),
        .max_recv_wr = firmware_.limit(CAPABILITY(log_max_qp_sz)),
        .max_srq_recv_wr = firmware_.limit(CAPABILITY(log_max_srq_sz)),
        .num_ports = firmware_.capability(CAPABILITY(num_ports)),
        .comp_mask = PMLX_IB_ALLOC_UCONTEXT_RESP_MASK_MKEY_UPDATE_TAG |
                     (has_clock ? u32{PMLX_IB_ALLOC_UCONTEXT_RESP_MASK_CORE_CLOCK_OFFSET} : 0),
        .response_length = static_cast<u32>(at_most(room, sizeof(pmlx_abi_context_reply))),
        .cqe_version = cqe_version_,
        .cmds_supp_uhw = PMLX_USER_CMDS_SUPP_UHW_QUERY_DEVICE | PMLX_USER_CMDS_SUPP_UHW_CREATE_AH,
        .eth_min_inline = static_cast<u8>(needs_no_headers ? PMLX_USER_INLINE_MODE_NONE : 0),
        .clock_info_versions = facts.has_clock_info,
        .log_uar_size = firmware_.capability(CAPABILITY(uar_4k)) ? uar_shift : facts.page_shift,
        .num_uars_per_page = uars_per_page(),
    };
}

Result<u32> Context::user_index(u32 wanted) const {
    if (cqe_version_ == 0)
        return no_user_index;
    if (wanted >= no_user_index)
        return Error::invalid;
    return wanted;
}

// Two offsets are fixed by the ABI. ib_core knows the others, for this context alone.
Result<pmlx_mapping> Context::mapping_for(const pmlx_mapping_wish& wish) const {
    if (wish.pages != 1 || !wish.is_shared)
        return Error::invalid;
    if (wish.page_offset >= PMLX_FIRST_PAGE_OFFSET)
        return pmlx_mapping{PMLX_MAP_DOORBELLS};
    const pmlx_function_facts& facts = firmware_.facts();
    const bool is_clock = wish.page_offset == PMLX_IB_MMAP_CORE_CLOCK << mapping_kind_shift;
    if (!is_clock && wish.page_offset != PMLX_IB_MMAP_CLOCK_INFO << mapping_kind_shift)
        return Error::invalid;
    if (!wish.only_reads)
        return Error::not_permitted;
    if (is_clock ? facts.page_shift != uar_shift : !facts.has_clock_info)
        return Error::unsupported;
    return pmlx_mapping{is_clock ? PMLX_MAP_CLOCK : PMLX_MAP_CLOCK_INFO, clock_offset >> uar_shift};
}

Result<pmlx_page_facts> Context::add_page(u32 type) {
    const bool combining = type == PMLX_IB_UAPI_UAR_ALLOC_TYPE_BF;
    if (combining ? !pmlx_combines_writes(firmware_.function())
                  : type != PMLX_IB_UAPI_UAR_ALLOC_TYPE_NC)
        return Error::unsupported;
    auto page = TRY(make_box<UserPage>());
    COMMAND(alloc_uar, ALLOC_UAR) command;
    TRY(page->uar_.create(firmware_, command, IFC(alloc_uar_out, uar)));
    page->holders_.store(1);
    const u32 index = page->index();
    auto pages = pages_.lock();
    page->next_ = std::exchange(pages->first, page.get());
    return pmlx_page_facts{page.release(), index, index / uars_per_page(), combining};
}

void Context::remove_page(UserPage& page) {
    const HeldPage held{&page};
    auto pages = pages_.lock();
    UserPage** link = &pages->first;
    while (*link != &page)
        link = &(*link)->next_;
    *link = page.next_;
}

Result<HeldPage> Context::hold_page(u32 index) {
    auto pages = pages_.lock();
    for (UserPage* page = pages->first; page; page = page->next_) {
        if (index - page->index() < uars_per_page()) {
            page->holders_.increment();
            return HeldPage{page};
        }
    }
    return Error::invalid;
}

Result<u32> Context::transport_domain() {
    auto domain = domain_.lock();
    if (!*domain)
        *domain = TRY(TransportDomain::create(firmware_));
    return (*domain)->number();
}

} // namespace planar::mlx5
