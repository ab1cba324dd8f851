/* SPDX-License-Identifier: GPL-2.0 */
// Memory keys: regions, windows, and the physical key of the kernel.
#pragma once

#include "adapter/simple_objects.h"

#include <functional>

namespace sim {

struct Hca;
class Command;

enum class Right : u8 { local_read, local_write, remote_read, remote_write, atomic };

// Who uses a key.
struct KeyUser {
    Hca& hca;
    const Pd& pd;
    u32 qpn;
};

struct Region {
    u32 key;
    u64 address;
    u64 size;
};

class MemoryKey {
public:
    // How much a QP's UMR requests may change.
    enum class Authority : u8 { windows, own_pd, everything };
    using Visit = std::function<void(Span)>;

    MemoryKey(u32 index, Hca& hca, const Command& create);

    // All of these break the rule key-access if the key does not allow it.
    static void check(const KeyUser& user, Right right, Region region);
    // Calls `visit` with each piece of the region's memory, in order.
    static void access(const KeyUser& user, Right right, Region region, const Visit& visit);
    static void invalidate(const KeyUser& user, u32 key);
    // `request` is what follows a UMR's control segment.
    static void update(const KeyUser& user, Authority authority, u32 key, View request);

private:
    static MemoryKey& valid(const KeyUser& user, u32 key);
    static const MemoryKey& allowing(const KeyUser& user, Right right, Region region);

    u64 operator[](Field field) const { return get(context_, field); }
    u64 mode() const;
    void walk(const KeyUser& user, Right right, Region region, const Visit& visit,
              unsigned depth) const;
    View entry(u64 index, std::size_t size) const;
    void store(u64 offset, View entries);

    Bytes context_;
    std::shared_ptr<Pd> pd_;
    Bytes translations_; // only as far as they were written
};

} // namespace sim
