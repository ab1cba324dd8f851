// SPDX-License-Identifier: GPL-2.0
#include "key_loader.hpp"

#include "qp.hpp"

namespace planar::mlx5 {
namespace {

constexpr u32 lists_at_once = 16;
constexpr u32 list_size = addresses_per_list * sizeof(u64);

bool umr_reaches(const Firmware& firmware, u64 pages) {
    constexpr u64 max_with_short_offsets = 1U << 16;
    return pages < max_with_short_offsets ||
           firmware.capability(CAPABILITY(umr_extended_translation_offset));
}

SpareKeys* spares_of(const pmlx_user& user) {
    auto* context = static_cast<Context*>(pmlx_user_context(&user));
    return context ? &context->spare_keys() : nullptr;
}

// An update takes microseconds, less than an interrupt would. The last wait ends after 30 s.
Result<> wait_for_completion(Cq& cq) {
    constexpr u32 busy_tries = 200, short_naps = 200, long_naps = 30'000;
    for (u32 tries = 0; tries < busy_tries + short_naps + long_naps; ++tries) {
        if (const auto completion = cq.poll_one())
            return completion->status == PMLX_WC_SUCCESS ? Result<>{} : Error::io;
        if (tries >= busy_tries)
            planar_sleep_us(tries < busy_tries + short_naps ? 20 : 1000);
    }
    return Error::timed_out;
}

} // namespace

Result<> KeyLoader::prepare(Tools& tools, const Firmware& firmware, const pmlx_user& user) {
    if (tools.qp)
        return {};
    if (!tools.workshop)
        tools.workshop = TRY(Pd::create(firmware));
    decltype(tools.qp) made;
    TRY(adopt(made, pmlx_driver_qp_create, user.device, umr_qp_type, lists_at_once));
    Qp& qp = *static_cast<Qp*>(made->qp);
    TRY(qp.modify({.mask = PMLX_QP_STATE | PMLX_QP_PORT, .state = PLANAR_QPS_INIT, .port = 1}));
    TRY(qp.modify({.mask = PMLX_QP_STATE, .state = PLANAR_QPS_RTR}));
    TRY(qp.modify({.mask = PMLX_QP_STATE, .state = PLANAR_QPS_RTS}));
    tools.qp = std::move(made);
    return {};
}

void KeyLoader::stop() { tools_.lock()->qp = {}; }

// A failure leaves the QP in error, so the next user makes a new one.
Result<> KeyLoader::post(Tools& tools, const Mkey& key, const KeyUpdate& update, bool wait) {
    if (!key.exists()) // its index may be another's by now
        return Error::invalid;
    Result<> outcome = static_cast<Qp*>(tools.qp->qp)->post_update(key.value(), update, wait);
    if (outcome && wait)
        outcome = wait_for_completion(*static_cast<Cq*>(tools.qp->cq));
    if (!outcome)
        tools.qp = {};
    return outcome;
}

// The last list of pages also makes the key valid.
Result<> KeyLoader::load(Tools& tools, const Mkey::Owner& owner, const Mkey& key) {
    const KeyUpdate activation = TRY(key.activation(owner.firmware, owner.pd));
    if (!tools.page_lists)
        TRY(adopt(tools.page_lists, pmlx_buffer_allocate, owner.firmware.function(),
                  size_t{lists_at_once} * list_size));
    const u32 shift = tools.page_lists->page_shift;
    const u64 pages = key.memory().page_count;
    for (u64 done = 0; done < pages; done += addresses_per_list) {
        const u32 slot = done / addresses_per_list % lists_at_once;
        const pmlx_page& page = tools.page_lists->pages[slot * list_size >> shift];
        const u32 within = slot * list_size & ((1U << shift) - 1);
        const u32 count = at_most<u64>(pages - done, addresses_per_list);
        const u32 size = blocks_for(segments_for(count * sizeof(u64))) * send_block_size;
        Be64* list = static_cast<Be64*>(page.memory) + within / sizeof(u64);
        pmlx_pinned_list(&key.memory(), list, count, page_is_present);
        for (u32 padding = count; padding < size / sizeof(u64); ++padding)
            list[padding] = 0;
        const u64 offset = done / 2;
        const bool is_last = done + count == pages;
        TRY(post(tools, key,
                 {.control = {.flags = KeyUpdate::must_be_free | KeyUpdate::has_offset,
                              .octwords = static_cast<u16>(size / segment_size),
                              .offset_low = static_cast<u16>(offset),
                              .mask = is_last ? activation.control.mask : Be64{},
                              .offset_high = static_cast<u32>(offset >> 16)},
                  .context = activation.context,
                  .pages = {size, tools.qp->local_key, page.address + within}},
                 is_last || slot == lists_at_once - 1));
    }
    return {};
}

Result<Box<Mkey>> KeyLoader::make_region(const Mkey::Owner& owner, const pmlx_user& user,
                                         PinnedMemory memory, pmlx_span span, u32 access) {
    const u64 pages = memory->page_count;
    SpareKeys* spares = spares_of(user);
    Box<Mkey> key{spares ? spares->take(*memory, access) : nullptr};
    if (!key && (pages <= addresses_per_list || !umr_reaches(owner.firmware, pages))) {
        TRY(prepare(*tools_.lock(), owner.firmware, user));
        return Mkey::create_region(owner, std::move(memory), span, access, true);
    }
    auto tools = tools_.lock();
    TRY(prepare(*tools, owner.firmware, user));
    if (key)
        key->refill(std::move(memory), span, access);
    else
        key = TRY(Mkey::create_region({owner.firmware, *tools->workshop, owner.variant},
                                      std::move(memory), span, access, false));
    TRY(load(*tools, owner, *key));
    return key;
}

Result<Box<Mkey>> KeyLoader::register_region(const Mkey::Owner& owner, const pmlx_user& user,
                                             pmlx_span span, u32 access) {
    TRY(require_nothing_after(user, 0));
    if (access & PMLX_ACCESS_ON_DEMAND)
        return Error::unsupported;
    PinnedMemory memory;
    TRY(adopt(memory, pmlx_pin, user.device, span, access, page_sizes));
    return register_pinned(owner, user, std::move(memory), span, access);
}

Result<Box<Mkey>> KeyLoader::register_pinned(const Mkey::Owner& owner, const pmlx_user& user,
                                             PinnedMemory memory, pmlx_span span, u32 access) {
    const u64 pages = memory->page_count;
    auto key = TRY(make_region(owner, user, std::move(memory), span, access));
    if (pages <= SpareKeys::max_pages && umr_reaches(owner.firmware, pages))
        key->home = spares_of(user);
    count_.lock()->pages += key->memory().host_pages;
    return key;
}

// A region's key that has no memory is revoked.
Result<> KeyLoader::revoke(Mkey& key) {
    auto tools = tools_.lock();
    if (!tools->qp)
        return Error::io;
    TRY(post(*tools, key, Mkey::revocation(*tools->workshop), true));
    count_.lock()->pages -= key.memory().host_pages;
    key.empty();
    return {};
}

Result<> KeyLoader::disable(Mkey& key) {
    const bool is_revoked = key.span().size != 0 && !key.has_memory();
    return is_revoked || (key.home && revoke(key)) ? Result<>{} : key.destroy();
}

// A key that cannot be revoked is destroyed, which frees its memory only if firmware agrees.
void KeyLoader::deregister(Box<Mkey> key) {
    SpareKeys* home = key->home;
    if (home && (!key->has_memory() || revoke(*key)))
        home->keep(key.release());
    else if (key->has_memory())
        count_.lock()->pages -= key->memory().host_pages;
}

// ib_core frees the old key next, and would tell nobody if firmware refused.
Result<Box<Mkey>> KeyLoader::replace(Mkey& key, Box<Mkey> successor) {
    const Result<> revoked = revoke(key);
    if (revoked)
        return successor;
    deregister(std::move(successor));
    return revoked.error();
}

Result<Box<Mkey>> KeyLoader::reregister(const Mkey::Owner& owner, const pmlx_user& user, Mkey& key,
                                        const pmlx_region_change& change) {
    if (change.flags & ~(PMLX_MR_REREG_TRANS | PMLX_MR_REREG_PD | PMLX_MR_REREG_ACCESS))
        return Error::unsupported;
    const u32 access = change.flags & PMLX_MR_REREG_ACCESS ? change.access : key.access();
    if (change.flags & PMLX_MR_REREG_TRANS)
        return replace(key, TRY(register_region(owner, user, change.span, access)));
    // The region keeps the pages that were pinned, whatever is mapped at their address now.
    if (access & PMLX_ACCESS_ON_DEMAND)
        return Error::unsupported;
    if (access & writing_access && !key.memory().is_writable)
        return Error::no_access;
    const auto update = key.reassignment(owner.firmware, owner.pd, access);
    if (!update) {
        PinnedMemory same{pmlx_pinned_share(&key.memory())};
        return replace(key, TRY(register_pinned(owner, user, std::move(same), key.span(), access)));
    }
    auto tools = tools_.lock();
    TRY(prepare(*tools, owner.firmware, user));
    TRY(post(*tools, key, *update, true));
    key.note_access(access);
    return Box<Mkey>{};
}

} // namespace planar::mlx5
