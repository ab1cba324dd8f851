/* SPDX-License-Identifier: GPL-2.0 */
/* What C++ needs to serve a process. The shim supplies it; KUnit links a fake in its place. */
#ifndef PLANAR_MLX5_USER_H
#define PLANAR_MLX5_USER_H

#include <planar/types.h>

PLANAR_C_BEGIN

struct ib_device;
struct pmlx_context;

/* One request of a process. */
struct pmlx_user {
	struct ib_device *device;
	void *data;		/* the driver's part of it, and room for the reply */
	size_t in_size, out_size;
};

/* NULL for a registration that came without `data`. */
struct pmlx_context *pmlx_user_context(const struct pmlx_user *user);
int pmlx_user_read(const struct pmlx_user *user, void *to, size_t size);
bool pmlx_user_rest_is_zero(const struct pmlx_user *user, size_t from);
int pmlx_user_write(const struct pmlx_user *user, const void *from, size_t size);

/* The calling process's memory, in the largest pages that fit it when it is seen at `seen_at`. */
struct pmlx_span {
	u64 address, size, seen_at;
};

struct pmlx_pinned {
	u64 page_count, host_pages;
	u32 page_shift;
	bool is_writable;
};

int pmlx_pin(struct ib_device *device, struct pmlx_span span, u32 access, u64 page_sizes,
	     struct pmlx_pinned **pinned);
/* Each page's DMA address, once. */
u64 pmlx_pinned_next(struct pmlx_pinned *pinned);
/* The next `count` of them in one call: big-endian, each with `low_bits` set. */
void pmlx_pinned_list(struct pmlx_pinned *pinned, void *list, u32 count, u64 low_bits);
/* One more `pmlx_unpin` is now needed, and the addresses start again. */
struct pmlx_pinned *pmlx_pinned_share(struct pmlx_pinned *pinned);
bool pmlx_pinned_is_callers(const struct pmlx_pinned *pinned);
void pmlx_unpin(struct pmlx_pinned *pinned);

/* A QP in RESET with its PD and CQ, made through ib_core so that `rdma res` lists it. */
struct pmlx_driver_qp {
	struct pmlx_qp *qp;
	struct pmlx_cq *cq;
	u32 local_key;
};

int pmlx_driver_qp_create(struct ib_device *device, u32 type, u32 depth,
			  struct pmlx_driver_qp **qp);
void pmlx_driver_qp_destroy(struct pmlx_driver_qp *qp);

PLANAR_C_END

#endif
