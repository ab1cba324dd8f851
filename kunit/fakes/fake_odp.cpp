// SPDX-License-Identifier: GPL-2.0
// The pages of the fake process that are not pinned. It supplies what api/odp.h declares.
#include "fake_process.hpp"

using namespace planar;

namespace {

constexpr u32 max_mapped = 64;

// Only its first pages can be mapped, so that a range of a GiB costs nothing.
struct FakeUmem : pmlx_odp_umem {
    ib_device* process;
    pmlx_odp_range* owner;
    bool is_locked;
    u64 mtts[max_mapped];
};

FakeUmem& own(pmlx_odp_umem* umem) { return *static_cast<FakeUmem*>(umem); }

Result<Box<FakeUmem>> make_umem(ib_device* process, u64 start, u64 length, pmlx_odp_range* owner) {
    TRY(from_errno(process->mdev.step()));
    auto umem = TRY(make_box<FakeUmem>());
    const u32 page_shift = process->mdev.page_shift;
    umem->start = start >> page_shift << page_shift;
    umem->npages = (start + length - umem->start + (1U << page_shift) - 1) >> page_shift;
    umem->process = process;
    umem->owner = owner;
    ++process->mdev.live_memory;
    ++process->odp_umems;
    process->last_odp_umem = umem.get();
    return umem;
}

} // namespace

int pmlx_odp_umem_get(ib_device* process, u64 start, u64 length, u32, pmlx_odp_range* owner,
                      pmlx_odp_umem** umem) {
    return hand_over(make_umem(process, start, length, owner), umem);
}

int pmlx_odp_umem_get_root(ib_device* process, u32, pmlx_odp_umem** umem) {
    return hand_over(make_umem(process, 0, 0, nullptr), umem);
}

int pmlx_odp_umem_get_child(pmlx_odp_umem* root, u64 start, u64 length, pmlx_odp_range* owner,
                            pmlx_odp_umem** umem) {
    return hand_over(make_umem(own(root).process, start, length, owner), umem);
}

void pmlx_odp_umem_release(pmlx_odp_umem* umem) {
    EXPECT(!own(umem).is_locked);
    --own(umem).process->mdev.live_memory;
    --own(umem).process->odp_umems;
    destroy(&own(umem));
}

void pmlx_odp_lock(pmlx_odp_umem* umem) { EXPECT(!std::exchange(own(umem).is_locked, true)); }
void pmlx_odp_unlock(pmlx_odp_umem* umem) { EXPECT(std::exchange(own(umem).is_locked, false)); }

int pmlx_odp_map_and_lock(pmlx_odp_umem* umem, u64 first, u64 count, pmlx_odp_access access) {
    if (const int status = own(umem).process->mdev.step())
        return status;
    const u32 page_shift = own(umem).process->mdev.page_shift;
    if (access == PMLX_ODP_AS_PRESENT) {
        for (u64 index = first; index < at_most<u64>(first + count, max_mapped); ++index) {
            EXPECT_EQ(own(umem).mtts[index], 0);
            if (own(umem).process->present_pages >> index & 1)
                own(umem).mtts[index] = (umem->start + (index << page_shift)) | 1;
        }
    } else {
        if (first + count > at_most<u64>(umem->npages, max_mapped) ||
            umem->start + ((first + count) << page_shift) > own(umem).process->brk)
            return -PLANAR_EFAULT;
        for (u64 index = first; index < first + count; ++index)
            own(umem).mtts[index] =
                (umem->start + (index << page_shift)) | (access == PMLX_ODP_WRITE ? 3 : 1);
    }
    pmlx_odp_lock(umem);
    return 0;
}

u64 pmlx_odp_mtt(pmlx_odp_umem* umem, u64 index) {
    if (!own(umem).is_locked || index >= umem->npages)
        EXPECT(!"an MTT is read under the lock, and within its range");
    return index < max_mapped ? own(umem).mtts[index] : 0;
}

bool pmlx_odp_has_pages(pmlx_odp_umem* umem) {
    EXPECT(own(umem).is_locked);
    return !planar_is_zeroed(own(umem).mtts, sizeof(own(umem).mtts));
}

void ib_device::invalidate(u64 first, u64 count) const {
    FakeUmem& umem = own(last_odp_umem);
    pmlx_odp_lock(&umem);
    pmlx_odp_invalidate(umem.owner, first, count);
    for (u64& mtt : std::span{umem.mtts}.subspan(first, count))
        mtt = 0;
    pmlx_odp_unlock(&umem);
}

int pmlx_fault_eq_create(mlx5_core_dev* mdev, pmlx_paging*, pmlx_fault_eq** eq) {
    const int status = mdev->step();
    mdev->live_objects += status == 0;
    *eq = reinterpret_cast<pmlx_fault_eq*>(mdev);
    return status;
}

int pmlx_fault_eq_defer(pmlx_fault_eq* eq, pmlx_prefetch* prefetch) {
    const int status = reinterpret_cast<mlx5_core_dev*>(eq)->step();
    if (status == 0)
        pmlx_run_prefetch(prefetch);
    return status;
}

void pmlx_fault_eq_destroy(pmlx_fault_eq* eq) {
    --reinterpret_cast<mlx5_core_dev*>(eq)->live_objects;
}
