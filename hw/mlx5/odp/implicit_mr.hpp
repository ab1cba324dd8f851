// SPDX-License-Identifier: GPL-2.0
// A region that is the whole address space of its process.
//
// Its mkey is indirect, with a KSM for each GiB. A KSM names the null mkey, in which every access
// faults, until the first fault there makes a child that follows that GiB's pages. All of this
// happens under the region's faults_.
#pragma once

#include "paged_mr.hpp"

namespace planar::mlx5 {

class ImplicitMr final : public PagedMr, XltSource {
public:
    static bool is_supported(const Firmware& fw);
    // This is how a process asks for one.
    static bool is_asked_for(pmlx_range range) {
        return range.start == 0 && range.length == ~u64{0};
    }

    static Result<Box<Mkey>> create(const PagingResources& resources, const Mkey::Params& params,
                                    pmlx_range range, u32 access);
    ImplicitMr(const PagingResources& resources, const Mkey::Params& params, u32 access);
    ~ImplicitMr() override;

    pmlx_range asked_range() const override { return {.length = ~u64{0}}; }

private:
    // Its members go from the last to the first: out of the table, then revoked, then destroyed.
    struct Child {
        Child(const PagingResources& resources, u64 at)
            : index{at}, pages{resources.fw, resources.umr} {}

        u64 index;
        Box<Mkey> mkey;
        OdpRange pages;
        PagedMrTable::Entry entry;
        ListLink<Child> link;
    };

    Result<> map(u64 iova, u64 length, pmlx_odp_access access) override;
    Result<> revoke_mkeys() override;
    void fill(void* list, u64 offset, u32 size) override;

    Child* find_child(u64 index) const;
    Result<Child*> add_child(u64 index);
    void remove_empty_children();
    Result<> update_ksm(u64 index);

    u8 variant_;
    OdpUmem root_;
    Box<Mkey> null_mkey_;
    PagedMrTable::Entry null_entry_;
    OwningList<Child> children_;
    Mkey* mkey_ = nullptr; // It is null unless the adapter may be using it.
};

} // namespace planar::mlx5
