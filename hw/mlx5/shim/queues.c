// SPDX-License-Identifier: GPL-2.0
/* The verbs that make and change CQs and shared receive queues. */
#include <rdma/mlx5_user_ioctl_cmds.h>

#include "objects.h"

static int shim_create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attr,
			  struct uverbs_attr_bundle *attrs)
{
	struct pmlx_cq_request request = {
		.entries = attr->cqe,
		.vector = attr->comp_vector,
		.flags = attr->flags,
		.consumer = cq,
		.user = user_of(cq->device, attrs ? &attrs->driver_udata : NULL),
	};
	int err = 0;

	request.has_uar = attrs && uverbs_attr_is_valid(attrs, MLX5_IB_ATTR_CREATE_CQ_UAR_INDEX);
	if (request.has_uar)
		err = uverbs_copy_from(&request.uar, attrs, MLX5_IB_ATTR_CREATE_CQ_UAR_INDEX);
	err = err ?: pmlx_cq_create(provider_of(cq), &request, &behind(cq, cq));
	if (!err)
		cq->cqe = pmlx_cq_capacity(behind(cq, cq));
	return err;
}

static int shim_resize_cq(struct ib_cq *cq, compat_cq_entries entries, struct ib_udata *udata)
{
	int err = pmlx_cq_resize(behind(cq, cq), entries, user_of(cq->device, udata));

	cq->cqe = pmlx_cq_capacity(behind(cq, cq));
	return err;
}

#ifdef HAVE_PRE_DESTROY_CQ
static int shim_silence_cq(struct ib_cq *cq)
{
	pmlx_cq_silence(behind(cq, cq));
	return 0;
}

static void shim_free_cq(struct ib_cq *cq)
{
	pmlx_cq_destroy(behind(cq, cq), false);
}
#else
/* Here ib_free_cq stops its worker first, so an interrupt may have queued it again. */
static void stop_polling(struct ib_cq *cq)
{
	if (cq->poll_ctx != IB_POLL_WORKQUEUE && cq->poll_ctx != IB_POLL_UNBOUND_WORKQUEUE)
		return;
	pmlx_cq_silence(behind(cq, cq));
	cancel_work_sync(&cq->work);
}
#endif

static int shim_destroy_cq(struct ib_cq *cq, struct ib_udata *udata)
{
#ifndef HAVE_PRE_DESTROY_CQ
	stop_polling(cq);
#endif
	return pmlx_cq_destroy(behind(cq, cq), pmlx_is_requested(udata));
}

static int shim_create_srq(struct ib_srq *srq, struct ib_srq_init_attr *init,
			   struct ib_udata *udata)
{
	bool is_xrc = init->srq_type == IB_SRQT_XRC;
	struct pmlx_srq_request request = {
		.kind = init->srq_type,
		.pd = behind(pd, srq->pd),
		.xrcd = is_xrc ? behind_any(xrcd, init->ext.xrc.xrcd) : NULL,
		.cq = is_xrc ? behind_any(cq, init->ext.cq) : NULL,
		.receives = init->attr.max_wr,
		.segments = init->attr.max_sge,
		.owner = srq,
		.user = user_of(srq->device, udata),
	};
	struct pmlx_srq_facts facts;
	int err;

	err = pmlx_srq_create(provider_of(srq), &request, &behind(srq, srq));
	if (err)
		return err;
	facts = pmlx_srq_describe(behind(srq, srq));
	srq->ext.xrc.srq_num = facts.number;
	init->attr.max_wr = facts.receives;
	return 0;
}

static int shim_modify_srq(struct ib_srq *srq, struct ib_srq_attr *attr,
			   enum ib_srq_attr_mask mask, struct ib_udata *udata)
{
	return pmlx_srq_modify(behind(srq, srq), mask, attr->srq_limit,
			       user_of(srq->device, udata));
}

static int shim_query_srq(struct ib_srq *srq, struct ib_srq_attr *attr)
{
	struct pmlx_srq_facts facts = pmlx_srq_describe(behind(srq, srq));

	attr->max_wr = facts.receives;
	attr->max_sge = facts.segments;
	return pmlx_srq_limit(behind(srq, srq), &attr->srq_limit);
}

static int shim_destroy_srq(struct ib_srq *srq, struct ib_udata *udata)
{
	return pmlx_srq_destroy(behind(srq, srq), pmlx_is_requested(udata));
}

void pmlx_report_srq_event(void *owner, enum pmlx_event type)
{
	struct ib_srq *srq = owner;
	struct ib_event event = { .device = srq->device, .element.srq = srq, .event = (int)type };

	if (srq->event_handler)
		srq->event_handler(&event, srq->srq_context);
}

const struct ib_device_ops pmlx_queue_verbs = {
	.create_cq = shim_create_cq,
	.resize_user_cq = shim_resize_cq,
	.destroy_cq = shim_destroy_cq,
#ifdef HAVE_PRE_DESTROY_CQ
	.pre_destroy_cq = shim_silence_cq,
	.post_destroy_cq = shim_free_cq,
#endif
	.create_srq = shim_create_srq,
	.modify_srq = shim_modify_srq,
	.query_srq = shim_query_srq,
	.destroy_srq = shim_destroy_srq,
	.size_ib_cq = sizeof(struct shim_cq),
	.size_ib_srq = sizeof(struct shim_srq),
};
