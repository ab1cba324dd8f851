/* SPDX-License-Identifier: GPL-2.0 */
// Two RC QPs of one adapter that are connected to each other, and what their WQEs are made of.
#pragma once

#include "rig.h"

#define QPC(member) IFC(create_qp_in, qpc.member)
#define CQC(member) IFC(create_cq_in, cq_context.member)
#define MKC(member) IFC(create_mkey_in, memory_key_mkey_entry.member)
#define CAP(member) IFC(cmd_hca_cap, member)

namespace sim::test {

// Bits of a UMR's mkey_mask. A registration sets the length, page size, address, rights and `free`.
inline constexpr u64 mask_free = 1 << 29, mask_registration = 0x1e0043 | mask_free;
// The low bits of an MTT, which allow reading and writing.
inline constexpr u64 readable = 1, present = 3;

struct Loopback : Rig {
    explicit Loopback(bool is_ethernet = false) : Rig{0, is_ethernet} {}

    // `created` goes to CREATE_QP, and `modified` to each transition.
    void connect(const Values& created = {}, const Values& modified = {}) {
        from.emplace(*this, rc, Values{{QPC(fre), 1}} + created);
        to.emplace(*this, rc, created);
        from->connect(*to, modified);
        to->connect(*from, modified);
    }
    // A read or a write between `local` and `remote`.
    Words rdma(u32 size, std::optional<u32> lkey = {}) const {
        return {remote, u64{rkey} << 32, u64{size} << 32 | lkey.value_or(mkey), local};
    }
    u32 free_mkey(u64 mtts, const Values& more = {}) {
        return create_mkey(Values{{MKC(access_mode_1_0), MLX5_MKC_ACCESS_MODE_MTT},
                                  {MKC(free), 1},
                                  {MKC(umr_en), 1},
                                  {MKC(log_page_size), 12},
                                  {MKC(translations_octword_size), mtts / 2}} +
                           more);
    }
    // A UMR that maps `length` bytes at `local`, through 8 MTTs inline or `mtts` at `list`.
    Words registration(u64 length, u64 mask = mask_registration, u64 list = 0, u64 mtts = 8) const {
        Words words{u64{list ? 0x20U : 0xa0U} << 56 | mtts / 2 << 16,
                    mask,
                    0,
                    0,
                    0,
                    0,
                    0x0c00ffffff00,
                    0,
                    local,
                    length,
                    0,
                    0,
                    0,
                    u64{12} << 32};
        const Words rest =
            list ? Words{8 * mtts << 32 | mkey, list} : Words{local | present, 0, 0, 0, 0, 0, 0, 0};
        words.insert(words.end(), rest.begin(), rest.end());
        return words;
    }
    static Words invalidation() {
        return {u64{0x80} << 56, mask_free, 0, 0, 0, 0, u64{0x40} << 56, 0, 0, 0, 0, 0, 0, 0};
    }
    std::string text_at(u64 address, std::size_t size) {
        const Span bytes = dma(address, size);
        return {bytes.begin(), bytes.end()};
    }
    void write_at(u64 address, std::string_view text) {
        copy(dma(address, text.size()), bytes_of(text));
    }

    std::optional<TestQp> from, to;
    u64 local = new_page(), remote = new_page();
    u32 rkey = create_mkey({{MKC(length64), 1}, {MKC(rr), 1}, {MKC(rw), 1}, {MKC(a), 1}});
};

} // namespace sim::test
