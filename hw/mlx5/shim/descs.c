// SPDX-License-Identifier: GPL-2.0
/* The list of pages of a fast registration. */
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

int pmlx_descs_alloc(struct mlx5_core_dev *mdev, size_t size, struct pmlx_descs **result)
{
	/* kmalloc aligns a power of two to its own size. */
	size_t allocated = roundup_pow_of_two(max_t(size_t, size, DESCS_ALIGN));
	struct descs *own __free(kfree) = kzalloc(sizeof(*own), GFP_KERNEL);
	void *buf __free(kfree) = kzalloc(allocated, GFP_KERNEL);

	if (!own || !buf)
		return -ENOMEM;
	own->device = &mdev->pdev->dev;
	own->size = size;
	own->visible.dma = dma_map_single(own->device, buf, size, DMA_TO_DEVICE);
	if (dma_mapping_error(own->device, own->visible.dma))
		return -ENOMEM;
	own->visible.buf = no_free_ptr(buf);
	own->visible.npages = DIV_ROUND_UP(size, PAGE_SIZE);
	*result = &no_free_ptr(own)->visible;
	return 0;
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
