// SPDX-License-Identifier: GPL-2.0
#include "mkey.hpp"

namespace planar::mlx5 {
namespace {

constexpr u32 any_qp = 0xffffff;
constexpr u32 addresses_per_block = send_block_size / sizeof(u64);

using KeyContext = Writer<LAYOUT(mkc)>;
using CreateKey = Writer<LAYOUT(create_mkey_in)>;

constexpr u64 round_up(u64 count, u64 step) { return (count + step - 1) / step * step; }

void describe_rights(KeyContext context, u32 access) {
    context.set(IFC(mkc, lr), true);
    context.set(IFC(mkc, lw), (access & PMLX_ACCESS_LOCAL_WRITE) != 0);
    context.set(IFC(mkc, rr), (access & PMLX_ACCESS_REMOTE_READ) != 0);
    context.set(IFC(mkc, rw), (access & PMLX_ACCESS_REMOTE_WRITE) != 0);
    context.set(IFC(mkc, a), (access & PMLX_ACCESS_REMOTE_ATOMIC) != 0);
    context.set(IFC(mkc, qpn), any_qp);
}

bool can_update_atomics(const Firmware& firmware) {
    return firmware.capability(CAPABILITY(atomic)) &&
           !firmware.capability(CAPABILITY(umr_modify_atomic_disabled));
}

u64 rights_mask(const Firmware& firmware) {
    return KeyUpdate::read_and_write_rights |
           (can_update_atomics(firmware) ? KeyUpdate::atomic_right : 0);
}

} // namespace

template <typename Describe>
Result<> Mkey::start(const Owner& owner, u32 access, size_t list_size, Describe describe) {
    const Firmware& firmware = owner.firmware;
    firmware_ = &firmware;
    COMMAND(create_mkey, CREATE_MKEY) command{list_size};
    const auto context = command.in().at(IFC(create_mkey_in, memory_key_mkey_entry));
    describe_rights(context, access);
    if (access & PMLX_ACCESS_RELAXED_ORDERING) {
        context.set(IFC(mkc, relaxed_ordering_write),
                    firmware.capability(CAPABILITY(relaxed_ordering_write)));
        context.set(IFC(mkc, relaxed_ordering_read),
                    firmware.capability(CAPABILITY(relaxed_ordering_read)));
    }
    context.set(IFC(mkc, pd), owner.pd.number());
    context.set(IFC(mkc, mkey_7_0), owner.variant);
    describe(command.in(), context);
    TRY(index_.create(firmware, command, IFC(create_mkey_out, mkey_index)));
    variant_ = owner.variant;
    access_ = access;
    return {};
}

Result<Box<Mkey>> Mkey::create_physical(const Owner& owner, u32 access) {
    auto key = TRY(make_box<Mkey>());
    TRY(key->start(
        owner, access | PMLX_ACCESS_RELAXED_ORDERING, 0, [&](CreateKey, KeyContext context) {
            context.set(IFC(mkc, access_mode_1_0), MLX5_MKC_ACCESS_MODE_PA);
            context.set(IFC(mkc, length64), true);
            context.set(IFC(mkc, ma_translation_mode), owner.firmware.capability(CAPABILITY(ats)));
        }));
    return key;
}

Result<Box<Mkey>> Mkey::create_fast(const Owner& owner, u32 max_pages) {
    if (max_pages == 0 || max_pages > addresses_per_list)
        return Error::invalid;
    auto key = TRY(make_box<Mkey>());
    key->max_pages_ = round_up(max_pages, addresses_per_block);
    TRY(adopt(key->page_list_, pmlx_buffer_allocate, owner.firmware.function(),
              key->max_pages_ * sizeof(u64)));
    TRY(key->start(owner, PMLX_ACCESS_RELAXED_ORDERING, 0, [&](CreateKey, KeyContext context) {
        context.set(IFC(mkc, access_mode_1_0), MLX5_MKC_ACCESS_MODE_MTT);
        context.set(IFC(mkc, free), true);
        context.set(IFC(mkc, umr_en), true);
        context.set(IFC(mkc, translations_octword_size), key->max_pages_ / 2);
        context.set(IFC(mkc, log_page_size), owner.firmware.facts().page_shift);
        context.set(IFC(mkc, ma_translation_mode), owner.firmware.capability(CAPABILITY(ats)));
    }));
    return key;
}

// Its process binds it, with work requests of its own.
Result<Box<Mkey>> Mkey::create_window(const Owner& owner, bool is_type_2, const pmlx_user& user) {
    const auto given = TRY(read_request<pmlx_abi_window>(user, 0));
    if (given.comp_mask || given.reserved1 || given.reserved2 ||
        !owner.firmware.capability(CAPABILITY(imaicl)))
        return Error::unsupported;
    auto key = TRY(make_box<Mkey>());
    TRY(key->start(owner, 0, 0, [&](CreateKey, KeyContext context) {
        context.set(IFC(mkc, access_mode_1_0), MLX5_MKC_ACCESS_MODE_KLMS);
        context.set(IFC(mkc, free), true);
        context.set(IFC(mkc, umr_en), true);
        context.set(IFC(mkc, en_rinval), is_type_2);
        context.set(IFC(mkc, translations_octword_size),
                    round_up(at_least<u32>(given.num_klms, 1), segments_per_block));
    }));
    TRY(write_empty_reply(user));
    return key;
}

Result<Box<Mkey>> Mkey::create_region(const Owner& owner, PinnedMemory memory, pmlx_span span,
                                      u32 access, bool complete) {
    auto key = TRY(make_box<Mkey>());
    key->memory_ = std::move(memory);
    key->span_ = span;
    const u64 pages = key->memory_->page_count, octwords = round_up(pages, 2) / 2;
    key->fixed_ = {round_up(pages, addresses_per_block), key->memory_->page_shift,
                   PMLX_ACCESS_RELAXED_ORDERING |
                       (can_update_atomics(owner.firmware) ? 0 : u32{PMLX_ACCESS_REMOTE_ATOMIC})};
    TRY(key->start(owner, access, complete ? octwords * segment_size : 0,
                   [&](CreateKey command, KeyContext context) {
                       context.set(IFC(mkc, access_mode_1_0), MLX5_MKC_ACCESS_MODE_MTT);
                       context.set(IFC(mkc, free), !complete);
                       context.set(IFC(mkc, umr_en), true);
                       context.set(IFC(mkc, start_addr), span.seen_at);
                       context.set(IFC(mkc, len), span.size);
                       context.set(IFC(mkc, log_page_size), key->memory_->page_shift);
                       context.set(IFC(mkc, translations_octword_size), key->fixed_.pages / 2);
                       if (!complete)
                           return;
                       const bool marks_pages = owner.firmware.capability(CAPABILITY(pg));
                       command.set(IFC(create_mkey_in, pg_access), marks_pages);
                       command.set(IFC(create_mkey_in, translations_octword_actual_size), octwords);
                       write_addresses(command, IFC(create_mkey_in, klm_pas_mtt), pages, [&](u64) {
                           return pmlx_pinned_next(key->memory_.get()) |
                                  (marks_pages ? page_is_present : 0);
                       });
                   }));
    return key;
}

// While firmware keeps the key, a peer can still reach its pages.
Mkey::~Mkey() {
    if (!index_.give_up())
        firmware_->quarantine().add({.pinned = {std::move(memory_)}});
}

Result<> Mkey::add_page(u64 address) {
    if (pages_used_ == max_pages_)
        return Error::no_memory;
    static_cast<Be64*>(page_list_->pages[0].memory)[pages_used_++] = address | page_is_present;
    return {};
}

KeyUpdate Mkey::invalidation() {
    KeyUpdate update{.control = {.flags = KeyUpdate::is_inline, .mask = KeyUpdate::free}};
    Result<> outcome;
    KeyContext{&update.context, outcome}.set(IFC(mkc, free), true);
    return update;
}

Result<KeyUpdate> Mkey::registration(const Firmware& firmware,
                                     const pmlx_fast_region& region) const {
    if (pages_used_ == 0 ||
        (region.access & PMLX_ACCESS_REMOTE_ATOMIC && !can_update_atomics(firmware)))
        return Error::invalid;
    const u32 size = round_up(pages_used_, addresses_per_block) * sizeof(u64);
    KeyUpdate update{.control = {.flags = KeyUpdate::must_be_free,
                                 .octwords = static_cast<u16>(size / segment_size),
                                 .mask = KeyUpdate::free | KeyUpdate::variant | KeyUpdate::range |
                                         KeyUpdate::page_size | KeyUpdate::invalidation |
                                         rights_mask(firmware)},
                     .pages = {size, region.local_key, page_list_->pages[0].address}};
    Result<> outcome;
    const KeyContext context{&update.context, outcome};
    describe_rights(context, region.access);
    context.set(IFC(mkc, access_mode_1_0), MLX5_MKC_ACCESS_MODE_MTT);
    context.set(IFC(mkc, mkey_7_0), region.value & 0xff);
    context.set(IFC(mkc, en_rinval), true);
    context.set(IFC(mkc, start_addr), region.address);
    context.set(IFC(mkc, len), region.size);
    context.set(IFC(mkc, log_page_size), std::countr_zero(region.page_size));
    TRY(outcome);
    return update;
}

Result<KeyUpdate> Mkey::reassignment(const Firmware& firmware, const Pd& pd, u32 access) const {
    if ((access ^ access_) & fixed_.access_mask ||
        (access & writing_access && !memory_->is_writable))
        return Error::unsupported;
    KeyUpdate update{
        .control = {.flags = KeyUpdate::is_inline,
                    .mask = KeyUpdate::free | KeyUpdate::domain | rights_mask(firmware)}};
    Result<> outcome;
    const KeyContext context{&update.context, outcome};
    describe_rights(context, access);
    context.set(IFC(mkc, pd), pd.number());
    context.set(IFC(mkc, mkey_7_0), variant_);
    TRY(outcome);
    return update;
}

// In its own PD, a process could make the key valid again, with pages that it no longer has.
KeyUpdate Mkey::revocation(const Pd& keeper) {
    KeyUpdate update = invalidation();
    update.control.mask = KeyUpdate::free | KeyUpdate::domain;
    Result<> outcome;
    KeyContext{&update.context, outcome}.set(IFC(mkc, pd), keeper.number());
    return update;
}

bool Mkey::fits(const pmlx_pinned& memory, u32 access) const {
    const u64 needed = round_up(memory.page_count, addresses_per_block);
    return needed <= fixed_.pages && fixed_.pages <= 2 * needed &&
           memory.page_shift == fixed_.page_shift && !((access ^ access_) & fixed_.access_mask);
}

void Mkey::refill(PinnedMemory memory, pmlx_span span, u32 access) {
    memory_ = std::move(memory);
    span_ = span;
    access_ = access;
    ++variant_; // so that a peer's old key opens nothing
}

Result<KeyUpdate> Mkey::activation(const Firmware& firmware, const Pd& pd) const {
    KeyUpdate update = TRY(reassignment(firmware, pd, access_));
    update.control.mask = update.control.mask | KeyUpdate::variant | KeyUpdate::range;
    Result<> outcome;
    const KeyContext context{&update.context, outcome};
    context.set(IFC(mkc, start_addr), span_.seen_at);
    context.set(IFC(mkc, len), span_.size);
    TRY(outcome);
    return update;
}

} // namespace planar::mlx5
