// SPDX-License-Identifier: GPL-2.0
/* Lists of pages, which a UMR WQE loads. */
#include <linux/mlx5/driver.h>

#include "../api/mdev.h"

/* The adapter reads such a list only from a multiple of this. */
#define DESCS_ALIGN 2048

struct descs {
	struct pmlx_descs visible;
	struct device *device;
	size_t size;
};

static struct descs *to_descs(struct pmlx_descs *visible)
{
	return container_of(visible, struct descs, visible);
}

static struct pmlx_descs *alloc_descs(struct mlx5_core_dev *mdev, size_t size, gfp_t gfp)
{
	/* kmalloc aligns a power of two to its own size. */
	size_t allocated = roundup_pow_of_two(max_t(size_t, size, DESCS_ALIGN));
	struct descs *own __free(kfree) = kzalloc(sizeof(*own), GFP_KERNEL);
	void *buf __free(kfree) = kmalloc(allocated, gfp);

	if (!own || !buf)
		return NULL;
	own->device = &mdev->pdev->dev;
	own->size = size;
	own->visible.dma = dma_map_single(own->device, buf, size, DMA_TO_DEVICE);
	if (dma_mapping_error(own->device, own->visible.dma))
		return NULL;
	own->visible.buf = no_free_ptr(buf);
	own->visible.npages = DIV_ROUND_UP(size, PAGE_SIZE);
	return &no_free_ptr(own)->visible;
}

int pmlx_descs_alloc(struct mlx5_core_dev *mdev, size_t size, struct pmlx_descs **result)
{
	*result = alloc_descs(mdev, size, GFP_KERNEL | __GFP_ZERO);
	return *result ? 0 : -ENOMEM;
}

struct pmlx_descs *pmlx_descs_try_alloc(struct mlx5_core_dev *mdev, size_t size)
{
	return alloc_descs(mdev, size, GFP_NOWAIT | __GFP_NOWARN);
}

void pmlx_descs_free(struct pmlx_descs *visible)
{
	struct descs *own = to_descs(visible);

	dma_unmap_single(own->device, visible->dma, own->size, DMA_TO_DEVICE);
	kfree(visible->buf);
	kfree(own);
}

void pmlx_descs_sync_for_cpu(struct pmlx_descs *visible)
{
	struct descs *own = to_descs(visible);

	dma_sync_single_for_cpu(own->device, visible->dma, own->size, DMA_TO_DEVICE);
}

void pmlx_descs_sync_for_device(struct pmlx_descs *visible)
{
	struct descs *own = to_descs(visible);

	dma_sync_single_for_device(own->device, visible->dma, own->size, DMA_TO_DEVICE);
}
