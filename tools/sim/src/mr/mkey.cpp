// SPDX-License-Identifier: GPL-2.0
#include "fw/wqe.h"
#include "mr/objects.h"

namespace sim {
namespace {

#define MKC(member) IFC(mkc, member)

constexpr u32 unbound_qpn = 0xffffff;
constexpr u64 max_octwords = 1 << 24;
constexpr u64 mtt_flags = 7; // the low bits of an MTT are no part of its address
// Two of them allow reading and writing, and have the values of those directions.
constexpr u8 mtt_present = std::to_underlying(Dma::both);

// A KSM is laid out alike, but has no length, because each covers one page.
namespace klm {
constexpr std::size_t size = 16;
constexpr Field byte_count{0, 32}, mkey{32, 32}, address{64, 64};
} // namespace klm

// These three are indexed by MkeyAccess.
constexpr Field access_bits[] = {MKC(lr), MKC(lw), MKC(rr), MKC(rw), MKC(a)};
constexpr const char* access_names[] = {"reading", "writing", "remote reading", "remote writing",
                                        "atomics"};
constexpr Dma access_directions[] = {Dma::read, Dma::write, Dma::read, Dma::write, Dma::both};

// This key needs no PD and no range. It reads as zeros, and discards what is written to it.
bool is_dump_fill(const MkeyUser& user, MkeyAccess access, u32 mkey) {
    return mkey == wqe::dump_fill_mkey && access <= MkeyAccess::local_write &&
           user.objects.vhca.capability(IFC(cmd_hca_cap, dump_fill_mkey));
}

void dump_or_fill(Dma direction, u64 length, const Mkey::Visit& visit) {
    static std::array<u8, adapter_page_size> zeros{}, discarded{};
    const Span page = direction == Dma::read ? zeros : discarded;
    for (; length > 0; length -= std::min<u64>(length, page.size()))
        visit(page.first(std::min<u64>(length, page.size())));
}

} // namespace

PageFault::PageFault(MkeyRange absent)
    : Violation{rule::key_access,
                std::format("key {:#x} has no page at {:#x}", absent.mkey, absent.iova)},
      range{absent} {}

Mkey::Mkey(u32, MrObjects& objects, const Command& create)
    : mkc_{owned(create.input(IFC(create_mkey_in, memory_key_mkey_entry)))},
      pd_{objects.pds.at((*this)[MKC(pd)])} {
    const bool is_memic = access_mode() == MLX5_MKC_ACCESS_MODE_MEMIC;
    require((access_mode() <= MLX5_MKC_ACCESS_MODE_KSM || is_memic) && !(*this)[MKC(bsf_en)],
            rule::unmodelled_feature, "keys of access mode {}, or with signatures", access_mode());
    require((*this)[MKC(lw)] || !((*this)[MKC(rw)] || (*this)[MKC(a)]), rule::bad_field,
            "remote write and atomics need local write");
    const Vhca& vhca = objects.vhca;
    REQUIRE_CAPABILITY(vhca, access_mode() == MLX5_MKC_ACCESS_MODE_KSM, fixed_buffer_size);
    REQUIRE_CAPABILITY(vhca, (*this)[MKC(relaxed_ordering_write)], relaxed_ordering_write);
    if (!vhca.capability(IFC(cmd_hca_cap, relaxed_ordering_read_pci_enabled)))
        REQUIRE_CAPABILITY(vhca, (*this)[MKC(relaxed_ordering_read)], relaxed_ordering_read);
    const u64 max_klms = u64{1} << vhca.capability(IFC(cmd_hca_cap, log_max_klm_list_size));
    if ((*this)[MKC(translations_octword_size)] >
        (access_mode() == MLX5_MKC_ACCESS_MODE_KLMS ? max_klms : max_octwords))
        throw Refusal{Status::limit_exceeded};
    if (is_memic) {
        memic_ = objects.memic.holding((*this)[MKC(start_addr)], (*this)[MKC(len)]);
        require(memic_ && !(*this)[MKC(length64)] && !(*this)[MKC(umr_en)], rule::bad_field,
                "the key must stay within one block of device memory");
    }
    REQUIRE_CAPABILITY(vhca, create.get(IFC(create_mkey_in, pg_access)), pg);
    load_translations(create);
}

// Without pg_access, every page that the command lists is present.
void Mkey::load_translations(const Command& create) {
    const u64 octwords = create.get(IFC(create_mkey_in, translations_octword_actual_size));
    require(octwords <= (*this)[MKC(translations_octword_size)], rule::bad_field,
            "{} octwords of translations are more than the key holds", octwords);
    if (octwords > 0)
        store_translations(0, create.input({IFC(create_mkey_in, klm_pas_mtt).offset,
                                            8 * octword_size * octwords}));
    if (access_mode() == MLX5_MKC_ACCESS_MODE_MTT && !create.get(IFC(create_mkey_in, pg_access)))
        for (std::size_t last = sizeof(u64) - 1; last < translations_.size(); last += sizeof(u64))
            translations_[last] |= mtt_present;
}

u64 Mkey::access_mode() const {
    return (*this)[MKC(access_mode_4_2)] << 2 | (*this)[MKC(access_mode_1_0)];
}

void Mkey::store_translations(u64 offset, View entries) {
    require(offset + entries.size() <= octword_size * (*this)[MKC(translations_octword_size)],
            rule::key_access, "{} bytes of translations at {} do not fit their key", entries.size(),
            offset);
    translations_.resize(std::max<u64>(translations_.size(), offset + entries.size()));
    copy(Span{translations_}.subspan(offset), entries);
}

View Mkey::translation(u64 index, std::size_t size) const {
    require(index < translations_.size() / size, rule::key_access, "the key has no translation {}",
            index);
    return View{translations_}.subspan(index * size, size);
}

Mkey& Mkey::find_valid(const MkeyUser& user, u32 mkey) {
    Mkey* found = user.objects.mkeys.find(mkey_index(mkey));
    require(found && (*found)[MKC(mkey_7_0)] == (mkey & 0xff) && !(*found)[MKC(free)],
            rule::key_access, "{:#x} is no valid key", mkey);
    require(found->pd_.get() == &user.pd, rule::key_access, "key {:#x} belongs to another PD",
            mkey);
    const u64 qpn = (*found)[MKC(qpn)];
    require(qpn == unbound_qpn || qpn == user.qpn, rule::key_access,
            "key {:#x} is bound to QP {:#x}", mkey, qpn);
    return *found;
}

const Mkey& Mkey::find_allowing(const MkeyUser& user, MkeyAccess access, MkeyRange range) {
    const Mkey& found = find_valid(user, range.mkey);
    require(found[access_bits[static_cast<u8>(access)]], rule::key_access,
            "key {:#x} does not allow {}", range.mkey, access_names[static_cast<u8>(access)]);
    // Device memory is addressed from 0, and start_addr is its place in the BAR.
    const u64 start = found.memic_ ? 0 : found[MKC(start_addr)], length = found[MKC(len)];
    const bool inside = range.iova >= start && range.length <= length &&
                        range.iova - start <= length - range.length;
    require(found[MKC(length64)] || inside, rule::key_access,
            "{} bytes at {:#x} lie outside key {:#x}", range.length, range.iova, range.mkey);
    return found;
}

void Mkey::check(const MkeyUser& user, MkeyAccess access, MkeyRange range) {
    if (range.length > 0 && !is_dump_fill(user, access, range.mkey))
        find_allowing(user, access, range);
}

void Mkey::translate(const MkeyUser& user, MkeyAccess access, MkeyRange range, const Visit& visit) {
    follow(user, access, range, visit, 0);
}

// `depth` counts the indirect keys that led here.
void Mkey::follow(const MkeyUser& user, MkeyAccess access, MkeyRange range, const Visit& visit,
                  unsigned depth) {
    const Dma direction = access_directions[static_cast<u8>(access)];
    if (range.length == 0 || is_dump_fill(user, access, range.mkey)) {
        dump_or_fill(direction, range.length, visit);
        return;
    }
    const Mkey& found = find_allowing(user, access, range);
    const Vhca& vhca = user.objects.vhca;
    if (found.memic_)
        visit(user.objects.memic.window(found[MKC(start_addr)] + range.iova, range.length));
    else if (found.is_indirect())
        found.walk_klms(user, direction, range, visit, depth);
    else if (found.access_mode() == MLX5_MKC_ACCESS_MODE_MTT)
        found.walk_mtts(vhca, direction, range, visit);
    else
        vhca.bus.dma_pieces(range.iova, range.length, direction, visit);
}

u64 Mkey::page_size() const {
    const u64 size = u64{1} << (*this)[MKC(log_page_size)];
    require(size >= adapter_page_size, rule::key_access, "the key has pages of {} bytes", size);
    return size;
}

void Mkey::walk_mtts(const Vhca& vhca, Dma direction, MkeyRange range, const Visit& visit) const {
    const u64 start = (*this)[MKC(start_addr)], page = page_size();
    u64 offset = range.iova - start + start % page;
    const bool can_fault = vhca.capability(IFC(cmd_hca_cap, pg));
    // Pages that follow each other are visited as one.
    u64 run_start = 0, run_size = 0;
    const auto end_run = [&] {
        vhca.bus.dma_pieces(run_start, std::exchange(run_size, 0), direction, visit);
    };
    for (u64 left = range.length, part = 0; left > 0; left -= part, offset += part) {
        const u64 mtt = get(translation(offset >> std::countr_zero(page), sizeof(u64)), {0, 64});
        const u64 in_page = offset & (page - 1), address = (mtt & ~mtt_flags) + in_page;
        const bool is_absent = ~mtt & std::to_underlying(direction) && can_fault;
        part = std::min(left, page - in_page);
        if (is_absent || address != run_start + run_size) {
            end_run();
            run_start = address;
        }
        if (is_absent)
            throw PageFault{{range.mkey, range.iova + range.length - left, left}};
        run_size += part;
    }
    end_run();
}

void Mkey::walk_klms(const MkeyUser& user, Dma direction, MkeyRange range, const Visit& visit,
                     unsigned depth) const {
    require(depth < user.objects.vhca.capability(IFC(cmd_hca_cap, max_indirection)),
            rule::key_access, "keys are nested too deeply");
    // The window's own rights are checked already, so its MR need only allow local access.
    const MkeyAccess local =
        direction == Dma::read ? MkeyAccess::local_read : MkeyAccess::local_write;
    const bool is_ksm = access_mode() == MLX5_MKC_ACCESS_MODE_KSM;
    const u64 start = (*this)[MKC(start_addr)];
    u64 offset = range.iova - start + (is_ksm ? start % page_size() : 0);
    const u64 first = is_ksm ? offset / page_size() : 0;
    offset -= first ? first * page_size() : 0;
    for (u64 index = first, left = range.length; left > 0; ++index) {
        const View entry = translation(index, klm::size);
        const u64 length = is_ksm ? page_size() : get(entry, klm::byte_count);
        const u64 skipped = std::min(offset, length);
        const MkeyRange inner{static_cast<u32>(get(entry, klm::mkey)),
                              get(entry, klm::address) + skipped, std::min(left, length - skipped)};
        follow(user, local, inner, visit, depth + 1);
        offset -= skipped;
        left -= inner.length;
    }
}

void Mkey::invalidate(const MkeyUser& user, u32 mkey) {
    Mkey& found = find_valid(user, mkey);
    require(found[MKC(en_rinval)], rule::key_access, "key {:#x} cannot be invalidated", mkey);
    set(found.mkc_, MKC(free), 1);
}

} // namespace sim
