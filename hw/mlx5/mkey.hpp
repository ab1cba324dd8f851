// SPDX-License-Identifier: GPL-2.0
// Memory keys, of every kind.
#pragma once

#include "entries.hpp"
#include "pd.hpp"
#include "queue_memory.hpp"
#include "spare_keys.hpp"

#include <planar/lock.hpp>

struct pmlx_key {};

namespace planar::mlx5 {

inline constexpr u32 addresses_per_list = 4096 / sizeof(u64);
inline constexpr u32 writing_access = PMLX_ACCESS_LOCAL_WRITE | PMLX_ACCESS_REMOTE_WRITE |
                                      PMLX_ACCESS_REMOTE_ATOMIC | PMLX_ACCESS_MW_BIND;
inline constexpr u64 page_is_present = 3; // an address's low bits: for reading, and for writing

class Mkey : public pmlx_key, Pinned {
public:
    struct Owner {
        const Firmware& firmware;
        const Pd& pd;
        u8 variant; // tells the key from earlier ones of its index
    };

    // A key to all of memory, by DMA address.
    static Result<Box<Mkey>> create_physical(const Owner& owner, u32 access);
    // For the kernel, which fills it by `add_page` and a work request.
    static Result<Box<Mkey>> create_fast(const Owner& owner, u32 max_pages);
    static Result<Box<Mkey>> create_window(const Owner& owner, bool is_type_2,
                                           const pmlx_user& user);
    // Unless `complete`, it is free and without its pages, for KeyLoader to finish.
    static Result<Box<Mkey>> create_region(const Owner& owner, PinnedMemory memory, pmlx_span span,
                                           u32 access, bool complete);
    ~Mkey();
    // After a time-out it fails for ever, and the key takes no more updates.
    Result<> destroy() { return index_.destroy(); }
    bool exists() const { return index_.exists(); }

    u32 value() const { return index_.number() << 8 | variant_; }
    const pmlx_span& span() const { return span_; }
    u32 access() const { return access_; }
    pmlx_pinned& memory() const { return *memory_; }

    void clear_pages() { pages_used_ = 0; }
    Result<> add_page(u64 address);

    // Work requests that change a key. The last fails if hardware cannot make that change.
    static KeyUpdate invalidation();
    Result<KeyUpdate> registration(const Firmware& firmware, const pmlx_fast_region& region) const;
    Result<KeyUpdate> reassignment(const Firmware& firmware, const Pd& pd, u32 access) const;
    void note_access(u32 access) { access_ = access; }

    // A region's key is revoked, emptied, refilled and activated to serve another region.
    static KeyUpdate revocation(const Pd& keeper);
    void empty() { memory_ = {}; }
    bool has_memory() const { return static_cast<bool>(memory_); }
    bool fits(const pmlx_pinned& memory, u32 access) const;
    void refill(PinnedMemory memory, pmlx_span span, u32 access);
    Result<KeyUpdate> activation(const Firmware& firmware, const Pd& pd) const;

    // Where it goes when its region is freed, if anywhere. A context outlives its regions.
    SpareKeys* home = nullptr;

private:
    template <typename Describe>
    Result<> start(const Owner& owner, u32 access, size_t list_size, Describe describe);

    const Firmware* firmware_ = nullptr;
    PinnedMemory memory_;
    pmlx_span span_{};
    u32 access_ = 0;
    // What no work request can change about a region's key.
    struct {
        u64 pages;
        u32 page_shift;
        u32 access_mask;
    } fixed_{};
    Buffer page_list_;
    u32 pages_used_ = 0;
    u32 max_pages_ = 0;
    Owned<COMMAND(destroy_mkey, DESTROY_MKEY), IFC(destroy_mkey_in, mkey_index)> index_;
    u8 variant_ = 0;
};

} // namespace planar::mlx5
