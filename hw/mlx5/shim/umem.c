// SPDX-License-Identifier: GPL-2.0
/* Pinned memory of a process, or of a dma-buf. */
#include <planar/compat.h>
#include <planar/refusal.h>

#include "../api/umem.h"

struct umem {
	struct pmlx_umem visible;
	refcount_t refcount;
	struct ib_umem *ib;
};

/* It takes `ib`, which may be an error. */
static int wrap(struct ib_umem *ib, struct pmlx_range range, u32 access, u64 pgsz_bitmap,
		struct pmlx_umem **result)
{
	unsigned long page_size;
	struct umem *own;

	if (IS_ERR(ib))
		return planar_refuse(PTR_ERR(ib), "cannot pin %llu bytes at %#llx, access %#x",
				     range.length, range.start, access);
	page_size = ib_umem_find_best_pgsz(ib, pgsz_bitmap, range.iova);
	if (!page_size) {
		ib_umem_release(ib);
		return planar_refuse(-EINVAL, "no page size in %#llx maps %#llx to iova %#llx",
				     pgsz_bitmap, range.start, range.iova);
	}
	own = kzalloc(sizeof(*own), GFP_KERNEL);
	if (!own) {
		ib_umem_release(ib);
		return -ENOMEM;
	}
	own->ib = ib;
	own->visible.num_dma_blocks = ib_umem_num_dma_blocks(ib, page_size);
	own->visible.num_pages = ib_umem_num_pages(ib);
	own->visible.page_shift = ilog2(page_size);
	own->visible.writable = ib->writable;
	own->visible.sg = ib->sgt_append.sgt.sgl;
	own->visible.first_block = ALIGN_DOWN(sg_dma_address(own->visible.sg) + ib_umem_offset(ib),
					      page_size);
	refcount_set(&own->refcount, 1);
	/* Unpinning needs the ib_device, and a umem in quarantine outlives its registration. */
	get_device(&ib->ibdev->dev);
	*result = &own->visible;
	return 0;
}

int pmlx_umem_get(struct ib_device *device, struct pmlx_range range, u32 access, u64 pgsz_bitmap,
		  struct pmlx_umem **result)
{
	return wrap(ib_umem_get_va(device, range.start, range.length, access), range, access,
		    pgsz_bitmap, result);
}

int pmlx_umem_get_dmabuf(struct ib_device *device, int fd, struct pmlx_range range, u32 access,
			 u64 pgsz_bitmap, struct pmlx_umem **result)
{
	struct ib_umem_dmabuf *dmabuf =
		ib_umem_dmabuf_get_pinned(device, range.start, range.length, fd, access);

	return wrap(IS_ERR(dmabuf) ? ERR_CAST(dmabuf) : &dmabuf->umem, range, access, pgsz_bitmap,
		    result);
}

struct pmlx_umem *pmlx_umem_share(struct pmlx_umem *visible)
{
	struct umem *own = container_of(visible, struct umem, visible);

	refcount_inc(&own->refcount);
	return visible;
}

void pmlx_umem_release(struct pmlx_umem *visible)
{
	struct umem *own = container_of(visible, struct umem, visible);
	struct ib_device *device = own->ib->ibdev;

	if (!refcount_dec_and_test(&own->refcount))
		return;
	ib_umem_release(own->ib);
	put_device(&device->dev);
	kfree(own);
}

struct pmlx_dma_range pmlx_unpack_sg(const struct scatterlist *sg)
{
	return (struct pmlx_dma_range){
		sg_dma_address(sg), sg_dma_len(sg), sg_next((struct scatterlist *)sg),
	};
}

bool pmlx_umem_is_of_current_mm(const struct pmlx_umem *visible)
{
	return container_of(visible, struct umem, visible)->ib->owning_mm == current->mm;
}
