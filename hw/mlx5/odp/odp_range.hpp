// SPDX-License-Identifier: GPL-2.0
// A range of a process's addresses, with the mkey whose MTTs follow its pages.
//
// Every call may sleep. The owner lets one of `enable`, `fault` and `revoke` run at a time, while
// `invalidate` comes at any moment, from munmap, fork or reclaim.
//
// Why the adapter never reaches a page that the process has lost:
//
// - MTTs are written only under the umem's lock, from the pages that are mapped then.
// - `invalidate` clears them under that lock, and waits for the WQE, before the pages are unmapped.
// - If that WQE fails, the mkey is destroyed by a command instead, and the region is lost.
// - The umem is released only after the mkey is revoked or destroyed.
#pragma once

#include "../api/odp.h"
#include "../umr/umr.hpp"

struct pmlx_odp_range {};

namespace planar::mlx5 {

using OdpUmem = Unique<pmlx_odp_umem, pmlx_odp_umem_release>;

// Frees `mkey` by a WQE, or else destroys it. It may be called under a lock that reclaim takes.
Result<> revoke_or_destroy(Umr& umr, Mkey& mkey);

class OdpRange final : public pmlx_odp_range, XltSource, Pinned {
public:
    OdpRange(const Firmware& fw, Umr& umr) : fw_{fw}, umr_{umr} {}
    ~OdpRange();

    // `get` is one of the functions that make a umem. The owner and the result follow `args`.
    template <typename Get, typename... Args> Result<> get_umem(Get get, Args... args) {
        return adopt(umem_, get, args..., static_cast<pmlx_odp_range*>(this));
    }
    // Returns a free mkey that fits.
    Result<Box<Mkey>> create_mkey(const Mkey::Params& in_umr_pd, u32 access) const;
    // `mkey` must outlive us. With `takes_present`, it starts with the pages that the process has.
    Result<> enable(Mkey& mkey, const Pd& pd, pmlx_range range, u32 access, bool takes_present);

    // `start` is the process's address. What lies outside the range is left out.
    Result<> fault(u64 start, u64 length, pmlx_odp_access access);
    void invalidate(u64 first, u64 count);
    bool has_pages();
    Result<> revoke();

private:
    using Guard = Unique<pmlx_odp_umem, pmlx_odp_unlock>;

    Guard lock() const;
    Result<Guard> map_and_lock(u64 first, u64 count, pmlx_odp_access access) const;
    Result<Guard> map_present_and_lock(u64 first, u64 count) const;
    void fill(void* list, u64 offset, u32 size) override;
    Result<> update(u64 first, u64 count);
    Result<> stop();

    const Firmware& fw_;
    Umr& umr_;
    OdpUmem umem_;
    // The umem's lock guards the rest.
    Mkey* mkey_ = nullptr;                      // It is null unless the adapter may be using it.
    u64 leaving_first_ = 0, leaving_count_ = 0; // These pages are still mapped, but get no MTT.
};

} // namespace planar::mlx5
