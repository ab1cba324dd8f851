// SPDX-License-Identifier: GPL-2.0
/* Shared receive queues. */
#include "objects.h"

static int shim_create_srq(struct ib_srq *srq, struct ib_srq_init_attr *attr,
			   struct ib_udata *udata)
{
	/* Only an XRC SRQ's caller has filled in `ext`. */
	bool is_xrc = attr->srq_type == IB_SRQT_XRC;
	struct pmlx_srq_init_attr init = {
		.srq_type = attr->srq_type,
		.pd = to_pmlx(pd, srq->pd),
		.xrcd = is_xrc ? to_pmlx_or_null(xrcd, attr->ext.xrc.xrcd) : NULL,
		.cq = is_xrc ? to_pmlx_or_null(cq, attr->ext.cq) : NULL,
		.max_wr = attr->attr.max_wr,
		.max_sge = attr->attr.max_sge,
		.ibsrq = srq,
		.udata = udata_of(srq->device, udata),
	};
	struct pmlx_srq_info info;
	int err;

	err = pmlx_create_srq(provider_of(srq), &init, &to_pmlx(srq, srq));
	if (err)
		return err;
	info = pmlx_get_srq_info(to_pmlx(srq, srq));
	srq->ext.xrc.srq_num = info.srqn;
	attr->attr.max_wr = info.max_wr;
	return 0;
}

static int shim_modify_srq(struct ib_srq *srq, struct ib_srq_attr *attr,
			   enum ib_srq_attr_mask mask, struct ib_udata *udata)
{
	return pmlx_modify_srq(to_pmlx(srq, srq), mask, attr->srq_limit,
			       udata_of(srq->device, udata));
}

static int shim_query_srq(struct ib_srq *srq, struct ib_srq_attr *attr)
{
	struct pmlx_srq_info info = pmlx_get_srq_info(to_pmlx(srq, srq));

	attr->max_wr = info.max_wr;
	attr->max_sge = info.max_sge;
	return pmlx_query_srq_limit(to_pmlx(srq, srq), &attr->srq_limit);
}

static int shim_destroy_srq(struct ib_srq *srq, struct ib_udata *udata)
{
	return pmlx_destroy_srq(to_pmlx(srq, srq), pmlx_is_user_request(udata));
}

void pmlx_dispatch_srq_event(struct ib_srq *srq, u32 type)
{
	struct ib_event event = { .device = srq->device, .element.srq = srq, .event = type };

	if (srq->event_handler)
		srq->event_handler(&event, srq->srq_context);
}

const struct ib_device_ops pmlx_srq_ops = {
	.create_srq = shim_create_srq,
	.modify_srq = shim_modify_srq,
	.query_srq = shim_query_srq,
	.destroy_srq = shim_destroy_srq,
	.size_ib_srq = sizeof(struct shim_srq),
};
