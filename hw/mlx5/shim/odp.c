// SPDX-License-Identifier: GPL-2.0
/* Memory of a process that is not pinned. */
#include <linux/hmm.h>
#include <linux/mlx5/driver.h>
#include <linux/pci-p2pdma.h>
#include <linux/sched/mm.h>
#include <rdma/ib_umem_odp.h>

#include <planar/compat.h>
#include <planar/refusal.h>

#include "../api/odp.h"

#define MTT_READ BIT_ULL(0)
#define MTT_WRITE BIT_ULL(1)

#ifndef CONFIG_INFINIBAND_ON_DEMAND_PAGING
#define ib_umem_odp_alloc_implicit(...) ERR_PTR(-EOPNOTSUPP)
#define ib_umem_odp_alloc_child(...) ERR_PTR(-EOPNOTSUPP)
#define ib_umem_odp_map_dma_and_lock(...) (-EOPNOTSUPP)
#define ib_umem_odp_unmap_dma_pages(...)
#endif

struct odp_umem {
	struct pmlx_odp_umem visible;
	struct ib_umem_odp *ib;
	struct pmlx_odp_range *owner;
	u64 *mtts;
};

static struct odp_umem *to_own(struct pmlx_odp_umem *visible)
{
	return container_of(visible, struct odp_umem, visible);
}

#ifdef HAVE_ODP_HMM_DMA_MAP
#define ACCESS_READ 0
#define ACCESS_WRITE HMM_PFN_WRITE

/* A fault rewrites ib_core's list of pages without the lock, so we keep the MTTs ourselves. */
static u64 *alloc_mtts(struct ib_umem_odp *ib)
{
	return kvcalloc(ib_umem_odp_num_pages(ib), sizeof(u64), GFP_KERNEL | __GFP_NOWARN);
}

#define free_mtts kvfree

static int map_pages(struct odp_umem *own, u64 first, u64 count)
{
	struct ib_device *device = own->ib->umem.ibdev;
	struct pci_p2pdma_map_state p2pdma = {};

	for (u64 index = first; index < first + count; index++) {
		unsigned long pfn = own->ib->map.pfn_list[index];
		dma_addr_t dma = own->mtts[index] & PAGE_MASK;

		if (!(pfn & HMM_PFN_VALID))
			continue;
		if (!own->mtts[index]) {
			dma = hmm_dma_map_pfn(device->dma_device, &own->ib->map, index, &p2pdma);
			if (ib_dma_mapping_error(device, dma))
				return -EFAULT;
			own->ib->npages++;
		}
		own->mtts[index] = dma | MTT_READ | (pfn & HMM_PFN_WRITE ? MTT_WRITE : 0);
	}
	return 0;
}
#else
#define ACCESS_READ ODP_READ_ALLOWED_BIT
#define ACCESS_WRITE ODP_WRITE_ALLOWED_BIT

/* This ib_core maps the pages itself, and its list has the form of MTTs. */
static_assert(ACCESS_READ == MTT_READ && ACCESS_WRITE == MTT_WRITE);
#define alloc_mtts(ib) ((ib)->dma_list)
#define free_mtts(...)
#define map_pages(...) 0
#endif

static bool invalidate(struct mmu_interval_notifier *notifier,
		       const struct mmu_notifier_range *range, unsigned long sequence)
{
	struct ib_umem_odp *ib = container_of(notifier, struct ib_umem_odp, notifier);
	u64 start = max(ib_umem_start(ib), range->start & PAGE_MASK);
	u64 end = PAGE_ALIGN(min(ib_umem_end(ib), range->end));
	u64 first = PFN_DOWN(start - ib_umem_start(ib)), count = PFN_DOWN(end - start);
	struct odp_umem *own;

	if (!mmu_notifier_range_blockable(range))
		return false;
	guard(mutex)(&ib->umem_mutex);
	mmu_interval_set_seq(notifier, sequence);
	/* A umem has no pages before `private` is set, or after its release has begun. */
	if (!ib->npages)
		return true;
	own = ib->private;
	pmlx_odp_invalidate(own->owner, first, count);
	ib_umem_odp_unmap_dma_pages(ib, start, end);
	memset64(own->mtts + first, 0, count);
	return true;
}

static const struct mmu_interval_notifier_ops notifier_ops = { .invalidate = invalidate };

/* It takes `ib`, which may be an error. A root has no owner. */
static int wrap(struct ib_umem_odp *ib, struct pmlx_odp_range *owner, struct pmlx_odp_umem **result)
{
	struct odp_umem *own __free(kfree) = kzalloc(sizeof(*own), GFP_KERNEL);

	if (IS_ERR(ib))
		return planar_refuse(PTR_ERR(ib), "ib_core cannot follow the pages of that range");
	if (own && owner)
		own->mtts = alloc_mtts(ib);
	if (!own || (owner && !own->mtts)) {
		ib_umem_odp_release(ib);
		return -ENOMEM;
	}
	if (owner)
		own->visible = (struct pmlx_odp_umem){ ib_umem_start(ib), ib_umem_odp_num_pages(ib) };
	own->ib = ib;
	own->owner = owner;
	ib->private = own;
	/* ib_core does not hold the mm of a root, whose file may outlive its process. */
	mmgrab(ib->umem.owning_mm);
	*result = &no_free_ptr(own)->visible;
	return 0;
}

int pmlx_odp_umem_get(struct ib_device *device, u64 start, u64 length, u32 access,
		      struct pmlx_odp_range *owner, struct pmlx_odp_umem **umem)
{
	return wrap(ib_umem_odp_get(device, start, length, access, &notifier_ops), owner, umem);
}

int pmlx_odp_umem_get_root(struct ib_device *device, u32 access, struct pmlx_odp_umem **umem)
{
	return wrap(ib_umem_odp_alloc_implicit(device, access), NULL, umem);
}

int pmlx_odp_umem_get_child(struct pmlx_odp_umem *root, u64 start, u64 length,
			    struct pmlx_odp_range *owner, struct pmlx_odp_umem **umem)
{
	return wrap(ib_umem_odp_alloc_child(to_own(root)->ib, start, length, &notifier_ops), owner,
		    umem);
}

void pmlx_odp_umem_release(struct pmlx_odp_umem *umem)
{
	struct odp_umem *own = to_own(umem);
	struct mm_struct *mm = own->ib->umem.owning_mm;

	ib_umem_odp_release(own->ib);
	mmdrop(mm);
	free_mtts(own->mtts);
	kfree(own);
}

void pmlx_odp_lock(struct pmlx_odp_umem *umem)
{
	mutex_lock(&to_own(umem)->ib->umem_mutex);
}

void pmlx_odp_unlock(struct pmlx_odp_umem *umem)
{
	mutex_unlock(&to_own(umem)->ib->umem_mutex);
}

int pmlx_odp_map_and_lock(struct pmlx_odp_umem *umem, u64 first, u64 count,
			  enum pmlx_odp_access access)
{
	u64 start = umem->start + (first << PAGE_SHIFT);
	int err;

	err = ib_umem_odp_map_dma_and_lock(to_own(umem)->ib, start, count << PAGE_SHIFT,
					   access == PMLX_ODP_WRITE ? ACCESS_READ | ACCESS_WRITE :
								      ACCESS_READ,
					   access != PMLX_ODP_AS_PRESENT);
	if (err < 0)
		return planar_refuse(err, "the process lacks some of %llu pages at %#llx", count,
				     start);
	err = map_pages(to_own(umem), first, count);
	if (err)
		pmlx_odp_unlock(umem);
	return err;
}

u64 pmlx_odp_mtt(struct pmlx_odp_umem *umem, u64 index)
{
	return to_own(umem)->mtts[index];
}

bool pmlx_odp_has_pages(struct pmlx_odp_umem *umem)
{
	return to_own(umem)->ib->npages;
}
