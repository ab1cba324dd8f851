/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Pinned memory of the calling process, or of a dma-buf. shim/umem.c supplies the functions, and KUnit links a fake
 * in its place. They may sleep.
 */
#ifndef PLANAR_MLX5_API_UMEM_H
#define PLANAR_MLX5_API_UMEM_H

#include <planar/types.h>

PLANAR_C_BEGIN

struct ib_device;
struct scatterlist;

/* The process has the memory at `start`, and work requests address it from `iova`. */
struct pmlx_range {
	u64 start, length, iova;
};

/* The adapter sees it in DMA blocks of 1 << page_shift bytes. `num_pages` counts the host's. */
struct pmlx_umem {
	u64 num_dma_blocks, num_pages;
	u64 first_block;
	const struct scatterlist *sg;
	u32 page_shift;
	bool writable;
};

/* One entry of a umem's scatter list. `next` is NULL after the last. */
struct pmlx_dma_range {
	u64 dma, length;
	const struct scatterlist *next;
};

/* It chooses the largest block size in `pgsz_bitmap` that fits. */
int pmlx_umem_get(struct ib_device *device, struct pmlx_range range, u32 access, u64 pgsz_bitmap,
		  struct pmlx_umem **umem);
/* Likewise for a dma-buf, in which `range.start` is an offset. */
int pmlx_umem_get_dmabuf(struct ib_device *device, int fd, struct pmlx_range range, u32 access,
			 u64 pgsz_bitmap, struct pmlx_umem **umem);
/* It takes a further reference. */
struct pmlx_umem *pmlx_umem_share(struct pmlx_umem *umem);
void pmlx_umem_release(struct pmlx_umem *umem);

struct pmlx_dma_range pmlx_unpack_sg(const struct scatterlist *sg);
bool pmlx_umem_is_of_current_mm(const struct pmlx_umem *umem);

PLANAR_C_END

#endif
