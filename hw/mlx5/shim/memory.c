// SPDX-License-Identifier: GPL-2.0
/* The verbs of domains, regions and windows. */
#include "objects.h"

static int shim_alloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return pmlx_pd_create(provider_of(pd), user_of(pd->device, udata), &behind(pd, pd));
}

static int shim_dealloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return pmlx_pd_destroy(behind(pd, pd), pmlx_is_requested(udata));
}

static int shim_alloc_xrcd(struct ib_xrcd *xrcd, struct ib_udata *udata)
{
	return pmlx_xrcd_create(provider_of(xrcd), &behind(xrcd, xrcd));
}

static int shim_dealloc_xrcd(struct ib_xrcd *xrcd, struct ib_udata *udata)
{
	return pmlx_xrcd_destroy(behind(xrcd, xrcd), pmlx_is_requested(udata));
}

/* Takes the outcome of making `*key`, which may be NULL. */
static struct ib_mr *wrap(int err, struct pmlx_key **key)
{
	struct shim_mr *mr;

	if (err || !*key)
		return ERR_PTR(err);
	mr = kzalloc(sizeof(*mr), GFP_KERNEL);
	if (!mr) {
		pmlx_key_destroy(*key);
		return ERR_PTR(-ENOMEM);
	}
	mr->object = *key;
	mr->ib.lkey = pmlx_key_value(*key);
	mr->ib.rkey = mr->ib.lkey;
	mr->ib.iova = pmlx_key_span(*key).seen_at;
	mr->ib.length = pmlx_key_span(*key).size;
	return &mr->ib;
}

static struct ib_mr *shim_get_dma_mr(struct ib_pd *pd, int access)
{
	struct pmlx_key *key;

	return wrap(pmlx_key_create_physical(provider_of(pd), behind(pd, pd), access, &key), &key);
}

static struct ib_mr *shim_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_pages)
{
	struct pmlx_key *key;

	return wrap(pmlx_key_create_fast(provider_of(pd), behind(pd, pd), type, max_pages, &key),
		    &key);
}

static struct ib_mr *shim_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 address,
				      int access, struct ib_udata *udata)
{
	const struct pmlx_user without_data = { .device = pd->device };
	struct pmlx_span span = { start, length, address };
	struct pmlx_key *key;

	return wrap(pmlx_key_register(provider_of(pd), behind(pd, pd), span, access,
				      user_of(pd->device, udata) ?: &without_data, &key), &key);
}

static struct ib_mr *shim_reg_user_mr_dmah(struct ib_pd *pd, u64 start, u64 length, u64 address,
					   int access, struct ib_dmah *dmah, struct ib_udata *udata)
{
	return dmah ? ERR_PTR(-EOPNOTSUPP) :
		      shim_reg_user_mr(pd, start, length, address, access, udata);
}

static struct ib_mr *shim_rereg_user_mr(struct ib_mr *mr, int flags, u64 start, u64 length,
					u64 address, int access, struct ib_pd *pd,
					struct ib_udata *udata)
{
	struct pmlx_region_change change = { flags, { start, length, address }, access };
	struct pmlx_key *key;

	return wrap(pmlx_key_reregister(provider_of(mr), behind(pd, pd), behind(mr, mr), &change,
					user_of(mr->device, udata), &key), &key);
}

static int add_page(struct ib_mr *mr, u64 address)
{
	return pmlx_key_add_page(behind(mr, mr), address);
}

static int shim_map_mr_sg(struct ib_mr *mr, struct scatterlist *list, int count,
			  unsigned int *offset)
{
	pmlx_key_clear_pages(behind(mr, mr));
	return ib_sg_to_pages(mr, list, count, offset, add_page);
}

static int shim_dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	int err = pmlx_key_deregister(provider_of(mr), behind(mr, mr), pmlx_is_requested(udata));

	if (!err)
		kfree(container_of(mr, struct shim_mr, ib));
	return err;
}

static int shim_alloc_mw(struct ib_mw *mw, struct ib_udata *udata)
{
	int err = pmlx_key_create_window(provider_of(mw), behind(pd, mw->pd),
					 mw->type == IB_MW_TYPE_2, user_of(mw->device, udata),
					 &behind(mw, mw));

	if (!err)
		mw->rkey = pmlx_key_value(behind(mw, mw));
	return err;
}

/* No request comes with this verb. One shows as a reference beside the handle's and the file's. */
static int shim_dealloc_mw(struct ib_mw *mw)
{
	return pmlx_key_deregister(provider_of(mw), behind(mw, mw),
				   kref_read(&mw->uobject->ref) > 2);
}

const struct ib_device_ops pmlx_memory_verbs = {
	.alloc_pd = shim_alloc_pd,
	.dealloc_pd = shim_dealloc_pd,
	.alloc_xrcd = shim_alloc_xrcd,
	.dealloc_xrcd = shim_dealloc_xrcd,
	.get_dma_mr = shim_get_dma_mr,
	.alloc_mr = shim_alloc_mr,
	.reg_user_mr = COMPAT_REG_USER_MR(shim_reg_user_mr, shim_reg_user_mr_dmah),
	.rereg_user_mr = shim_rereg_user_mr,
	.map_mr_sg = shim_map_mr_sg,
	.dereg_mr = shim_dereg_mr,
	.alloc_mw = shim_alloc_mw,
	.dealloc_mw = shim_dealloc_mw,
	.size_ib_pd = sizeof(struct shim_pd),
	.size_ib_xrcd = sizeof(struct shim_xrcd),
	.size_ib_mw = sizeof(struct shim_mw),
};
