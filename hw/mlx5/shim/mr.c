// SPDX-License-Identifier: GPL-2.0
/* Memory regions and windows. */
#include "objects.h"

/*
 * Takes `mr` and the result of making its mkey. After a success that may be NULL, and so is the
 * ib_mr. `mr` is allocated first, since the mkey that a new one has replaced cannot be put back.
 */
static struct ib_mr *to_ib_mr(struct shim_mr *mr, int err)
{
	if (err || !mr->object) {
		kfree(mr);
		return ERR_PTR(err);
	}
	mr->ib.lkey = pmlx_mkey_key(mr->object);
	mr->ib.rkey = mr->ib.lkey;
	mr->ib.iova = pmlx_mkey_range(mr->object).iova;
	mr->ib.length = pmlx_mkey_range(mr->object).length;
	return &mr->ib;
}

static struct ib_mr *shim_get_dma_mr(struct ib_pd *pd, int access)
{
	struct shim_mr *mr = kzalloc(sizeof(*mr), GFP_KERNEL);

	if (!mr)
		return ERR_PTR(-ENOMEM);
	return to_ib_mr(mr, pmlx_get_dma_mr(provider_of(pd), to_pmlx(pd, pd), access, &mr->object));
}

static struct ib_mr *shim_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_num_sg)
{
	struct shim_mr *mr = kzalloc(sizeof(*mr), GFP_KERNEL);

	if (!mr)
		return ERR_PTR(-ENOMEM);
	return to_ib_mr(mr, pmlx_alloc_mr(provider_of(pd), to_pmlx(pd, pd), type, max_num_sg,
					  &mr->object));
}

static struct ib_mr *shim_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
				      struct ib_udata *udata)
{
	const struct pmlx_udata none = { .device = pd->device };
	struct pmlx_range range = { start, length, iova };
	struct shim_mr *mr = kzalloc(sizeof(*mr), GFP_KERNEL);

	if (!mr)
		return ERR_PTR(-ENOMEM);
	return to_ib_mr(mr, pmlx_reg_user_mr(provider_of(pd), to_pmlx(pd, pd), range, access,
					     udata_of(pd->device, udata) ?: &none, &mr->object));
}

static struct ib_mr *refuse_dmah(void)
{
	return ERR_PTR(planar_refuse(-EOPNOTSUPP, "a region cannot have a DMA handle"));
}

static struct ib_mr *shim_reg_user_mr_dmah(struct ib_pd *pd, u64 start, u64 length, u64 iova,
					   int access, struct ib_dmah *dmah, struct ib_udata *udata)
{
	return dmah ? refuse_dmah() : shim_reg_user_mr(pd, start, length, iova, access, udata);
}

static struct ib_mr *shim_reg_dmabuf_mr(struct ib_pd *pd, u64 offset, u64 length, u64 iova, int fd,
					int access, struct uverbs_attr_bundle *attrs)
{
	const struct pmlx_udata none = { .device = pd->device };
	struct pmlx_range range = { offset, length, iova };
	struct shim_mr *mr = kzalloc(sizeof(*mr), GFP_KERNEL);

	if (!mr)
		return ERR_PTR(-ENOMEM);
	return to_ib_mr(mr, pmlx_reg_dmabuf_mr(provider_of(pd), to_pmlx(pd, pd), fd, range, access,
					       &none, &mr->object));
}

static struct ib_mr *shim_reg_dmabuf_mr_dmah(struct ib_pd *pd, u64 offset, u64 length, u64 iova,
					     int fd, int access, struct ib_dmah *dmah,
					     struct uverbs_attr_bundle *attrs)
{
	return dmah ? refuse_dmah() :
		      shim_reg_dmabuf_mr(pd, offset, length, iova, fd, access, attrs);
}

static struct ib_mr *shim_reg_dm_mr(struct ib_pd *pd, struct ib_dm *dm, struct ib_dm_mr_attr *attr,
				    struct uverbs_attr_bundle *attrs)
{
	struct pmlx_range range = { .start = attr->offset, .length = attr->length };
	struct shim_mr *mr = kzalloc(sizeof(*mr), GFP_KERNEL);

	if (!mr)
		return ERR_PTR(-ENOMEM);
	return to_ib_mr(mr, pmlx_reg_dm_mr(provider_of(pd), to_pmlx(pd, pd), to_bar_entry(dm)->dm,
					   range, attr->access_flags, &mr->object));
}

static int shim_advise_mr(struct ib_pd *pd, enum ib_uverbs_advise_mr_advice kind, u32 flags,
			  struct ib_sge *sg_list, u32 num_sge, struct uverbs_attr_bundle *attrs)
{
	const struct pmlx_advice advice = { kind, flags, sg_list, num_sge };

	return pmlx_advise_mr(provider_of(pd), to_pmlx(pd, pd), &advice);
}

static struct ib_mr *shim_rereg_user_mr(struct ib_mr *old, int flags, u64 start, u64 length,
					u64 iova, int access, struct ib_pd *pd,
					struct ib_udata *udata)
{
	struct pmlx_rereg_attr attr = { flags, { start, length, iova }, access };
	struct shim_mr *mr = kzalloc(sizeof(*mr), GFP_KERNEL);

	if (!mr)
		return ERR_PTR(-ENOMEM);
	return to_ib_mr(mr, pmlx_rereg_user_mr(provider_of(old), to_pmlx(pd, pd), to_pmlx(mr, old),
					       &attr, udata_of(old->device, udata), &mr->object));
}

static int set_page(struct ib_mr *mr, u64 dma)
{
	return pmlx_mkey_set_page(to_pmlx(mr, mr), dma);
}

/* As ib_sg_to_pages does, for a region that may have gaps. */
static int sg_to_klms(struct ib_mr *mr, struct scatterlist *list, int nents,
		      unsigned int *sg_offset)
{
	unsigned int offset = sg_offset ? *sg_offset : 0;
	struct scatterlist *sg;
	int mapped;

	if (nents <= 0 || offset > sg_dma_len(list))
		return -EINVAL;
	mr->iova = sg_dma_address(list) + offset;
	mr->length = 0;
	for_each_sg(list, sg, nents, mapped) {
		if (pmlx_mkey_set_klm(to_pmlx(mr, mr), sg_dma_address(sg) + offset,
				      sg_dma_len(sg) - offset, mr->pd->local_dma_lkey))
			break;
		mr->length += sg_dma_len(sg) - offset;
		offset = 0;
	}
	if (sg_offset)
		*sg_offset = offset;
	return mapped;
}

static int shim_map_mr_sg(struct ib_mr *mr, struct scatterlist *sg, int sg_nents,
			  unsigned int *sg_offset)
{
	int mapped;

	pmlx_mkey_begin_pages(to_pmlx(mr, mr));
	mapped = mr->type == IB_MR_TYPE_SG_GAPS ?
			 sg_to_klms(mr, sg, sg_nents, sg_offset) :
			 ib_sg_to_pages(mr, sg, sg_nents, sg_offset, set_page);
	pmlx_mkey_end_pages(to_pmlx(mr, mr));
	return mapped;
}

static int shim_dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	int err = pmlx_dereg_mr(provider_of(mr), to_pmlx(mr, mr), pmlx_is_user_request(udata));

	if (!err)
		kfree(container_of(mr, struct shim_mr, ib));
	return err;
}

static int shim_alloc_mw(struct ib_mw *mw, struct ib_udata *udata)
{
	int err = pmlx_alloc_mw(provider_of(mw), to_pmlx(pd, mw->pd), mw->type,
				udata_of(mw->device, udata), &to_pmlx(mw, mw));

	if (!err)
		mw->rkey = pmlx_mkey_key(to_pmlx(mw, mw));
	return err;
}

static int shim_dealloc_mw(struct ib_mw *mw)
{
	return pmlx_dereg_mr(provider_of(mw), to_pmlx(mw, mw),
			     pmlx_is_user_request_for(mw->uobject));
}

const struct ib_device_ops pmlx_mr_ops = {
	.get_dma_mr = shim_get_dma_mr,
	.alloc_mr = shim_alloc_mr,
	.reg_user_mr = COMPAT_REG_USER_MR(shim_reg_user_mr, shim_reg_user_mr_dmah),
	.reg_user_mr_dmabuf = COMPAT_REG_DMABUF_MR(shim_reg_dmabuf_mr, shim_reg_dmabuf_mr_dmah),
	.reg_dm_mr = shim_reg_dm_mr,
	.advise_mr = shim_advise_mr,
	.rereg_user_mr = shim_rereg_user_mr,
	.map_mr_sg = shim_map_mr_sg,
	.dereg_mr = shim_dereg_mr,
	.alloc_mw = shim_alloc_mw,
	.dealloc_mw = shim_dealloc_mw,
	.size_ib_mw = sizeof(struct shim_mw),
};
