// SPDX-License-Identifier: GPL-2.0
#include "adapter/hca.h"

namespace sim {
namespace {

#define MKC(member) IFC(mkc, member)

constexpr u32 any_qp = 0xffffff;
constexpr unsigned max_depth = 4; // of keys that name other keys
constexpr u64 max_octwords = 1 << 24;
constexpr Field right_bits[] = {MKC(lr), MKC(lw), MKC(rr), MKC(rw), MKC(a)};
constexpr const char* right_names[] = {"reading", "writing", "remote reading", "remote writing",
                                       "atomics"};
constexpr Dma right_uses[] = {Dma::read, Dma::write, Dma::read, Dma::write, Dma::both};

} // namespace

MemoryKey::MemoryKey(u32, Hca& hca, const Command& create)
    : context_{owned(create.input(IFC(create_mkey_in, memory_key_mkey_entry)))},
      pd_{hca.objects->pds.at((*this)[MKC(pd)])} {
    require(mode() <= MLX5_MKC_ACCESS_MODE_KLMS && !(*this)[MKC(bsf_en)], rule::unmodelled_feature,
            "keys of access mode {}, or with signatures", mode());
    require((*this)[MKC(lw)] || !((*this)[MKC(rw)] || (*this)[MKC(a)]), rule::bad_field,
            "remote write and atomics need local write");
    if ((*this)[MKC(translations_octword_size)] > max_octwords)
        throw Refusal{Status::limit_exceeded};
    const u64 given = create.get(IFC(create_mkey_in, translations_octword_actual_size));
    require(given <= (*this)[MKC(translations_octword_size)], rule::bad_field,
            "{} octwords of translations are more than the key holds", given);
    if (given > 0)
        store(0, create.input({IFC(create_mkey_in, klm_pas_mtt).offset, 8 * wqe::segment * given}));
}

u64 MemoryKey::mode() const {
    return (*this)[MKC(access_mode_4_2)] << 2 | (*this)[MKC(access_mode_1_0)];
}

void MemoryKey::store(u64 offset, View entries) {
    require(offset + entries.size() <= wqe::segment * (*this)[MKC(translations_octword_size)],
            rule::key_access, "{} bytes of translations at {} do not fit their key", entries.size(),
            offset);
    translations_.resize(std::max<u64>(translations_.size(), offset + entries.size()));
    copy(Span{translations_}.subspan(offset), entries);
}

View MemoryKey::entry(u64 index, std::size_t size) const {
    require(index < translations_.size() / size, rule::key_access, "the key has no translation {}",
            index);
    return View{translations_}.subspan(index * size, size);
}

MemoryKey& MemoryKey::valid(const KeyUser& user, u32 key) {
    MemoryKey* found = user.hca.objects->keys.find(key >> 8);
    require(found && (*found)[MKC(mkey_7_0)] == (key & 0xff) && !(*found)[MKC(free)],
            rule::key_access, "{:#x} is no valid key", key);
    require(found->pd_.get() == &user.pd, rule::key_access, "key {:#x} belongs to another PD", key);
    const u64 qpn = (*found)[MKC(qpn)];
    require(qpn == any_qp || qpn == user.qpn, rule::key_access, "key {:#x} is bound to QP {:#x}",
            key, qpn);
    return *found;
}

const MemoryKey& MemoryKey::allowing(const KeyUser& user, Right right, Region region) {
    const MemoryKey& key = valid(user, region.key);
    require(key[right_bits[static_cast<u8>(right)]], rule::key_access,
            "key {:#x} does not allow {}", region.key, right_names[static_cast<u8>(right)]);
    const u64 start = key[MKC(start_addr)], length = key[MKC(len)];
    const bool inside = region.address >= start && region.size <= length &&
                        region.address - start <= length - region.size;
    require(key[MKC(length64)] || inside, rule::key_access,
            "{} bytes at {:#x} lie outside key {:#x}", region.size, region.address, region.key);
    return key;
}

void MemoryKey::check(const KeyUser& user, Right right, Region region) {
    if (region.size > 0)
        allowing(user, right, region);
}

void MemoryKey::access(const KeyUser& user, Right right, Region region, const Visit& visit) {
    if (region.size > 0)
        allowing(user, right, region).walk(user, right, region, visit, 0);
}

void MemoryKey::walk(const KeyUser& user, Right right, Region region, const Visit& visit,
                     unsigned depth) const {
    const u64 start = (*this)[MKC(start_addr)];
    const Dma use = right_uses[static_cast<u8>(right)];
    u64 offset = region.address - start;
    if (mode() == MLX5_MKC_ACCESS_MODE_PA) {
        visit(user.hca.bus.dma(region.address, region.size, use));
    } else if (mode() == MLX5_MKC_ACCESS_MODE_MTT) {
        const u64 page_size = u64{1} << (*this)[MKC(log_page_size)];
        require(page_size >= 4096, rule::key_access, "key {:#x} has pages of {} bytes", region.key,
                page_size);
        offset += start % page_size;
        for (u64 left = region.size, part = 0; left > 0; left -= part, offset += part) {
            constexpr u64 flags = 7;
            const u64 page = get(entry(offset / page_size, sizeof(u64)), {0, 64}) & ~flags;
            part = std::min(left, page_size - offset % page_size);
            visit(user.hca.bus.dma(page + offset % page_size, part, use));
        }
    } else {
        require(depth < max_depth, rule::key_access, "keys are nested too deeply");
        // The window's rights were checked; its region need only allow the same locally.
        const Right local = right == Right::local_read || right == Right::remote_read
                                ? Right::local_read
                                : Right::local_write;
        for (u64 index = 0, left = region.size; left > 0; ++index) {
            const View piece = entry(index, wqe::segment);
            const u64 size = get(piece, {0, 32}), skipped = std::min(offset, size);
            const Region inner{static_cast<u32>(get(piece, wqe::lkey)),
                               get(piece, wqe::address) + skipped, std::min(left, size - skipped)};
            if (inner.size > 0)
                allowing(user, local, inner).walk(user, local, inner, visit, depth + 1);
            offset -= skipped;
            left -= inner.size;
        }
    }
}

void MemoryKey::invalidate(const KeyUser& user, u32 key) {
    MemoryKey& found = valid(user, key);
    require(found[MKC(en_rinval)], rule::key_access, "key {:#x} cannot be invalidated", key);
    set(found.context_, MKC(free), 1);
}

} // namespace sim
