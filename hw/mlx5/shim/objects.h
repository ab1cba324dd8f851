/* SPDX-License-Identifier: GPL-2.0 */
/* ib_core's objects, each with the C++ object behind it. */
#ifndef PLANAR_MLX5_SHIM_OBJECTS_H
#define PLANAR_MLX5_SHIM_OBJECTS_H

#include <planar/compat.h>
#include <rdma/uverbs_ioctl.h>

#include "../verbs.h"

#define WRAPPER(kind, inner)			\
	struct shim_##kind {			\
		struct ib_##kind ib;		\
		struct pmlx_##inner *object;	\
	}

WRAPPER(ucontext, context);
WRAPPER(pd, pd);
WRAPPER(xrcd, xrcd);
WRAPPER(mr, key);
WRAPPER(mw, key);
WRAPPER(cq, cq);
WRAPPER(srq, srq);
WRAPPER(qp, qp);

struct shim_ah {
	struct ib_ah ib;
	struct pmlx_address address;
	struct pmlx_destination to;
	u32 port;
};

#define behind(kind, pointer) (container_of(pointer, struct shim_##kind, ib)->object)
#define behind_any(kind, pointer) ({				\
	struct ib_##kind *_given = (pointer);			\
	_given ? behind(kind, _given) : NULL;			\
})
#define provider_of(object) planar_provider_of((object)->device)

/* A struct pmlx_user that lives until the caller returns, or NULL without `udata`. */
#define user_of(device, udata) pmlx_describe_user(&(struct pmlx_user){}, device, udata)
const struct pmlx_user *pmlx_describe_user(struct pmlx_user *user, struct ib_device *device,
					   struct ib_udata *udata);

/* Whether a process asks for this destroy, and so can be told that it failed. */
bool pmlx_is_requested(struct ib_udata *udata);

/* For the function that mlx5_core has `left`, or with NULL for all. */
void pmlx_quarantine_end(const struct device *left);

extern const struct ib_device_ops pmlx_identity_verbs;
extern const struct ib_device_ops pmlx_context_verbs;
extern const struct ib_device_ops pmlx_page_verbs;
extern const struct ib_device_ops pmlx_memory_verbs;
extern const struct ib_device_ops pmlx_queue_verbs;
extern const struct ib_device_ops pmlx_qp_verbs;
extern const struct ib_device_ops pmlx_work_verbs;
extern const struct ib_device_ops pmlx_ethernet_verbs;

extern const struct uapi_definition pmlx_user_methods[];
extern const struct uapi_definition pmlx_page_methods[];

#endif
