// SPDX-License-Identifier: GPL-2.0
/* A message sent from a page and received into it, although its DMA mapping does not allow that. */
#include "loop.h"

/* No queue has this size, so none is given the address once that is free. */
#define SIZE (16 * PAGE_SIZE)

static int misuse(struct ib_pd *pd, enum dma_data_direction direction, bool unmaps_early)
{
	u8 *bytes __free(kfree) = kzalloc(SIZE, GFP_KERNEL);
	struct buffer buffer = { pd, bytes };
	int err;

	if (!bytes)
		return -ENOMEM;
	buffer.dma = ib_dma_map_single(pd->device, bytes, SIZE, direction);
	if (ib_dma_mapping_error(pd->device, buffer.dma))
		return -ENOMEM;
	if (unmaps_early)
		ib_dma_unmap_single(pd->device, buffer.dma, SIZE, direction);
	err = loop_send(&buffer, 1);
	if (!unmaps_early)
		ib_dma_unmap_single(pd->device, buffer.dma, SIZE, direction);
	return err;
}

int loop_use_unmapped(const struct buffer *buffer)
{
	return misuse(buffer->pd, DMA_BIDIRECTIONAL, true);
}

int loop_write_read_only(const struct buffer *buffer)
{
	return misuse(buffer->pd, DMA_TO_DEVICE, false);
}
