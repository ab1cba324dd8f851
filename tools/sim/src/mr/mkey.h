/* SPDX-License-Identifier: GPL-2.0 */
// Memory keys. Each is a memory region, a memory window, or the kernel's key for DMA addresses.
#pragma once

#include "mr/memic.h"

#include <functional>
#include <memory>

namespace sim {

struct MrObjects;

struct Pd {
    u32 number;
};

enum class MkeyAccess : u8 { local_read, local_write, remote_read, remote_write, remote_atomic };

// The queue on whose behalf an mkey is used.
struct MkeyUser {
    MrObjects& objects;
    const Pd& pd;
    u32 qpn;
};

// Memory as an lkey or an rkey names it.
struct MkeyRange {
    u32 mkey;
    u64 iova;
    u64 length;
};

// An MTT does not allow the access. A queue that cannot wait for the page takes it for the
// violation that it is.
struct PageFault : Violation {
    explicit PageFault(MkeyRange absent);

    MkeyRange range; // in the mkey that has the MTT, from that page to the end of the access
};

// Which mkeys a QP's UMR WQEs may change.
enum class UmrScope : u8 { windows, own_pd, any };

// The unit in which the size of an mkey's MTTs or KLMs is given.
inline constexpr std::size_t octword_size = 16;

// An mkey's low byte is its variant, which the driver chooses.
inline u32 mkey_index(u32 mkey) { return mkey >> 8; }

// Whether a UMR WQE carries MTTs or KLMs, as a registration does and an invalidation does not.
// `segments` is what follows its control segment.
bool umr_has_translations(View segments);

class Mkey {
public:
    using Visit = std::function<void(Span)>;

    Mkey(u32 index, MrObjects& objects, const Command& create);

    // All of these break the rule key-access if the mkey does not allow the use.
    static void check(const MkeyUser& user, MkeyAccess access, MkeyRange range);
    // Calls `visit` with each contiguous piece of the range's memory, in order.
    static void translate(const MkeyUser& user, MkeyAccess access, MkeyRange range,
                          const Visit& visit);
    static void invalidate(const MkeyUser& user, u32 mkey);
    static void umr(const MkeyUser& user, UmrScope scope, u32 mkey, View segments);

private:
    static Mkey& find_valid(const MkeyUser& user, u32 mkey);
    static const Mkey& find_allowing(const MkeyUser& user, MkeyAccess access, MkeyRange range);

    static void follow(const MkeyUser& user, MkeyAccess access, MkeyRange range, const Visit& visit,
                       unsigned depth);

    u64 operator[](Field field) const { return get(mkc_, field); }
    u64 access_mode() const;
    bool is_indirect() const { return access_mode() >= MLX5_MKC_ACCESS_MODE_KLMS && !memic_; }
    u64 page_size() const;
    void load_translations(const Command& create);
    void walk_mtts(const Vhca& vhca, Dma direction, MkeyRange range, const Visit& visit) const;
    void walk_klms(const MkeyUser& user, Dma direction, MkeyRange range, const Visit& visit,
                   unsigned depth) const;
    View translation(u64 index, std::size_t size) const;
    void store_translations(u64 offset, View entries);

    Bytes mkc_;
    std::shared_ptr<Pd> pd_;
    std::shared_ptr<Memic::Block> memic_;
    Bytes translations_; // MTTs or KLMs, up to the last one that was written
};

} // namespace sim
