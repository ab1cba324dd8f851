// SPDX-License-Identifier: GPL-2.0
// A region with on-demand paging, and the table in which a page fault finds it by an mkey.
//
// Every call may sleep. Lock order: a region's faults_, then its process's mmap_lock, then a umem's
// lock, then a lane of the UMR QP. No lock is taken under the table's.
//
// A region may go while a fault or a prefetch is at work on it. Each of those has a Hold, which it
// got under the table's lock. `retire` takes that lock after the region has left the table, so no
// Hold is made afterwards, and then it waits for the last one.
#pragma once

#include "odp_range.hpp"

#include <planar/xarray.hpp>

namespace planar::mlx5 {

class PagedMr;

class PagedMrTable : Pinned {
public:
    // One of a region's mkeys. It is in the table from `insert` until it is destroyed.
    class Entry : Pinned {
    public:
        ~Entry() { erase(); }
        Result<> insert(PagedMrTable& table, u32 key, PagedMr& region);
        void erase();

    private:
        friend class PagedMrTable;

        PagedMrTable* table_ = nullptr;
        u32 key_ = 0;
        PagedMr* region_ = nullptr;
    };

    static void release(PagedMr* region);
    using Hold = Unique<PagedMr, release>;
    // Returns null if no region has that key.
    Hold find(u32 key);

private:
    struct Finding {};

    Xarray<Entry> entries_; // by the mkey's index
    SpinLocked<Finding> finding_{"planar_mlx5_paged_mrs"};
};

// What the adapter lends to each such region.
struct PagingResources {
    const Firmware& fw;
    Umr& umr;
    const Pd& umr_pd;
    PagedMrTable& table;
    ib_device* device;
};

class PagedMr : public Pager {
public:
    u32 key() const { return key_; }
    const Pd& pd() const { return pd_; }
    bool is_writable() const { return access_ & writable_access; }
    bool contains(u64 iova, u64 length) const;

    // It gives the adapter the pages of this range, as far as that lies in the region.
    Result<> fault(u64 iova, u64 length, pmlx_odp_access access);
    Result<> revoke() final;

protected:
    PagedMr(const PagingResources& resources, const Pd& pd, pmlx_range range, u32 access)
        : resources_{resources}, pd_{pd}, range_{range}, access_{access} {}

    // Faults can find it from the first of these until the second, which each kind's destructor
    // must call once its own Entries are erased.
    Result<> publish(const Mkey& mkey);
    void retire();

    // These two are called under faults_. The range is within the region.
    virtual Result<> map(u64 iova, u64 length, pmlx_odp_access access) = 0;
    virtual Result<> revoke_mkeys() = 0;

    PagingResources resources_;
    const Pd& pd_;
    pmlx_range range_;
    u32 access_;

private:
    friend class PagedMrTable;

    struct Faults {
        bool is_revoked;
    };

    u32 key_ = 0;
    Locked<Faults> faults_{"planar_mlx5_paged_mr"};
    Refcount holds_;
    Completion unheld_;
    PagedMrTable::Entry entry_;
};

// It follows one range of its process.
class ExplicitMr final : public PagedMr {
public:
    static Result<Box<Mkey>> create(const PagingResources& resources, const Mkey::Params& params,
                                    pmlx_range range, u32 access);
    ExplicitMr(const PagingResources& resources, const Pd& pd, pmlx_range range, u32 access)
        : PagedMr{resources, pd, range, access}, pages_{resources.fw, resources.umr} {}
    ~ExplicitMr() override { retire(); }

    pmlx_range asked_range() const override { return range_; }

private:
    Result<> map(u64 iova, u64 length, pmlx_odp_access access) override {
        return pages_.fault(iova - range_.iova + range_.start, length, access);
    }
    Result<> revoke_mkeys() override { return pages_.revoke(); }

    OdpRange pages_;
};

} // namespace planar::mlx5
