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

/* dealloc_mw gets no udata. A request shows as a reference beside the handle's and the file's. */
bool pmlx_is_user_request_for_mw(const struct ib_mw *mw)
{
	return kref_read(&mw->uobject->ref) > 2;
}
