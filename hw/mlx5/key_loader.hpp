// SPDX-License-Identifier: GPL-2.0
// Registers processes' memory. What a command would do slowly or not at all, the UMR QP does.
#pragma once

#include "mkey.hpp"

namespace planar::mlx5 {

class KeyLoader : Pinned {
public:
    Result<Box<Mkey>> register_region(const Mkey::Owner& owner, const pmlx_user& user,
                                      pmlx_span span, u32 access);
    // Changes `key` where it stands and returns null, or revokes it and returns a new one.
    Result<Box<Mkey>> reregister(const Mkey::Owner& owner, const pmlx_user& user, Mkey& key,
                                 const pmlx_region_change& change);
    // These two are for a key of any kind. Once the first succeeds, no peer can use it.
    Result<> disable(Mkey& key);
    void deregister(Box<Mkey> key);
    u64 registered_pages() { return count_.lock()->pages; }
    void stop();

private:
    struct Tools {
        // Holds a key while it has no pages, so that its process cannot make it valid.
        Box<Pd> workshop;
        Buffer page_lists;
        Unique<pmlx_driver_qp, pmlx_driver_qp_destroy> qp;
    };

    struct Count {
        u64 pages;
    };

    Result<Box<Mkey>> make_region(const Mkey::Owner& owner, const pmlx_user& user,
                                  PinnedMemory memory, pmlx_span span, u32 access);
    Result<Box<Mkey>> register_pinned(const Mkey::Owner& owner, const pmlx_user& user,
                                      PinnedMemory memory, pmlx_span span, u32 access);
    Result<Box<Mkey>> replace(Mkey& key, Box<Mkey> successor);
    Result<> revoke(Mkey& key);
    static Result<> prepare(Tools& tools, const Firmware& firmware, const pmlx_user& user);
    static Result<> load(Tools& tools, const Mkey::Owner& owner, const Mkey& key);
    static Result<> post(Tools& tools, const Mkey& key, const KeyUpdate& update, bool wait);

    SpinLocked<Count> count_{"planar_mlx5_registered_pages"};
    Locked<Tools> tools_{"planar_mlx5_key_loader"};
};

} // namespace planar::mlx5
