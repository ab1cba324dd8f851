// SPDX-License-Identifier: GPL-2.0
/* A process's request: its udata, and whether there is a request at all. */
#include "objects.h"

const struct pmlx_udata *pmlx_init_udata(struct pmlx_udata *udata, struct ib_device *device,
					 struct ib_udata *ib)
{
	if (!ib)
		return NULL;
	*udata = (struct pmlx_udata){ device, ib, ib->inlen, ib->outlen };
	return udata;
}

struct pmlx_ucontext *pmlx_udata_to_ucontext(const struct pmlx_udata *udata)
{
	if (!udata->ib)
		return NULL;
	return rdma_udata_to_drv_context(udata->ib, struct shim_ucontext, ib)->object;
}

int pmlx_copy_from_udata(const struct pmlx_udata *udata, void *to, size_t size)
{
	int err = ib_copy_from_udata(to, udata->ib, size);

	return err ? planar_refuse(err, "cannot read %zu bytes of udata", size) : 0;
}

int pmlx_copy_to_udata(const struct pmlx_udata *udata, const void *from, size_t size)
{
	int err = ib_copy_to_udata(udata->ib, (void *)from, size);

	return err ? planar_refuse(err, "cannot write %zu bytes of udata", size) : 0;
}

int pmlx_copy_from_user(void *to, u64 from, size_t size)
{
	if (copy_from_user(to, u64_to_user_ptr(from), size))
		return planar_refuse(-EFAULT, "cannot read %zu bytes at %#llx", size, from);
	return 0;
}

/* ib_is_udata_cleared allocates, and says no if it lacks the memory. */
bool pmlx_is_udata_cleared(const struct pmlx_udata *udata, size_t offset)
{
	return check_zeroed_user(udata->ib->inbuf + offset, udata->inlen - offset) > 0;
}

/* ib_uverbs also destroys what a process leaves, with an empty request, and warns if that fails. */
bool pmlx_is_user_request(struct ib_udata *udata)
{
	const struct uverbs_attr_bundle *attrs;

	if (!udata)
		return false;
	attrs = rdma_udata_to_uverbs_attr_bundle(udata);
	return attrs->ucore.inlen || !bitmap_empty(attrs->attr_present, UVERBS_API_ATTR_BKEY_LEN);
}

/* Some verbs get no udata. A request shows as a reference beside the handle's and the file's. */
bool pmlx_is_user_request_for(const struct ib_uobject *handle)
{
	return kref_read(&handle->ref) > 2;
}
