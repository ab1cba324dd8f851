/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Memory that is not pinned, and the adapter's page faults. shim/odp.c and shim/fault_eq.c supply
 * the functions, and KUnit links a fake in their place. Every function may sleep.
 */
#ifndef PLANAR_MLX5_API_ODP_H
#define PLANAR_MLX5_API_ODP_H

#include <planar/types.h>

PLANAR_C_BEGIN

struct ib_device;
struct mlx5_core_dev;
struct pmlx_fault_eq;
struct pmlx_odp_range;
struct pmlx_paging;
struct pmlx_prefetch;

/* It covers whole pages of the host's, from `start` in a process. Its functions count in pages. */
struct pmlx_odp_umem {
	u64 start, npages;
};

/* The first two are of the calling process. A root covers nothing, and only has children. */
int pmlx_odp_umem_get(struct ib_device *device, u64 start, u64 length, u32 access,
		      struct pmlx_odp_range *owner, struct pmlx_odp_umem **umem);
int pmlx_odp_umem_get_root(struct ib_device *device, u32 access, struct pmlx_odp_umem **umem);
int pmlx_odp_umem_get_child(struct pmlx_odp_umem *root, u64 start, u64 length,
			    struct pmlx_odp_range *owner, struct pmlx_odp_umem **umem);
/* Once it returns, the owner is never called again. */
void pmlx_odp_umem_release(struct pmlx_odp_umem *umem);

/* Reclaim takes this lock, so nothing may be allocated under it. */
void pmlx_odp_lock(struct pmlx_odp_umem *umem);
void pmlx_odp_unlock(struct pmlx_odp_umem *umem);

enum pmlx_odp_access { PMLX_ODP_AS_PRESENT, PMLX_ODP_READ, PMLX_ODP_WRITE };

/*
 * It maps the pages for DMA, and after a success holds the lock. One call at a time for a umem.
 * With PMLX_ODP_AS_PRESENT, none of them may be mapped already.
 */
int pmlx_odp_map_and_lock(struct pmlx_odp_umem *umem, u64 first, u64 count,
			  enum pmlx_odp_access access);
/* Under the lock. It returns the page's MTT with its rights, or 0 unless the page is mapped. */
u64 pmlx_odp_mtt(struct pmlx_odp_umem *umem, u64 index);
/* Under the lock. */
bool pmlx_odp_has_pages(struct pmlx_odp_umem *umem);

/* An event of the memory scheme. It counts in the adapter's pages. */
struct pmlx_page_fault {
	u64 token, va;
	u32 mkey, pages, pages_before, pages_after;
	bool is_last;	/* of its token */
};

/* Each fault has a worker to itself, since one process's page may take any time to come. */
int pmlx_fault_eq_create(struct mlx5_core_dev *mdev, struct pmlx_paging *paging,
			 struct pmlx_fault_eq **eq);
int pmlx_fault_eq_defer(struct pmlx_fault_eq *eq, struct pmlx_prefetch *prefetch);
/* It waits for every worker. */
void pmlx_fault_eq_destroy(struct pmlx_fault_eq *eq);

/* Defined in odp/. The first comes under the umem's lock, before those pages are unmapped. */
void pmlx_odp_invalidate(struct pmlx_odp_range *owner, u64 first, u64 count);
void pmlx_handle_page_fault(struct pmlx_paging *paging, const struct pmlx_page_fault *fault);
void pmlx_run_prefetch(struct pmlx_prefetch *prefetch);

PLANAR_C_END

#endif
