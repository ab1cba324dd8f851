// SPDX-License-Identifier: GPL-2.0
/* Completion queues. */
#include <rdma/ib_cache.h>
#include <rdma/mlx5_user_ioctl_cmds.h>

#include "objects.h"

static int shim_create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attr,
			  struct uverbs_attr_bundle *attrs)
{
	struct pmlx_cq_init_attr init = {
		.cqe = attr->cqe,
		.comp_vector = attr->comp_vector,
		.flags = attr->flags,
		.ibcq = cq,
		.udata = udata_of(cq->device, attrs ? &attrs->driver_udata : NULL),
	};
	int err = 0;

	init.has_uar_index = attrs && uverbs_attr_is_valid(attrs, MLX5_IB_ATTR_CREATE_CQ_UAR_INDEX);
	if (init.has_uar_index)
		err = uverbs_copy_from(&init.uar_index, attrs, MLX5_IB_ATTR_CREATE_CQ_UAR_INDEX);
	err = err ?: pmlx_create_cq(provider_of(cq), &init, &to_pmlx(cq, cq));
	if (!err)
		cq->cqe = pmlx_cq_cqe(to_pmlx(cq, cq));
	return err;
}

static int shim_resize_cq(struct ib_cq *cq, compat_cq_entries cqe, struct ib_udata *udata)
{
	int err = pmlx_resize_cq(to_pmlx(cq, cq), cqe, udata_of(cq->device, udata));

	cq->cqe = pmlx_cq_cqe(to_pmlx(cq, cq));
	return err;
}

static int shim_modify_cq(struct ib_cq *cq, u16 cq_count, u16 cq_period)
{
	return pmlx_modify_cq(to_pmlx(cq, cq), cq_count, cq_period);
}

u16 pmlx_find_pkey_index(struct ib_qp *qp, u16 pkey)
{
	u16 index;

	return ib_find_cached_pkey(qp->device, qp->port, pkey, &index) ? 0 : index;
}

static int shim_poll_cq(struct ib_cq *cq, int num_entries, struct ib_wc *wc)
{
	return pmlx_poll_cq(to_pmlx(cq, cq), max(num_entries, 0), wc);
}

/* CQEs that are already waiting raise an event too, so none is ever missed. */
static int shim_req_notify_cq(struct ib_cq *cq, enum ib_cq_notify_flags flags)
{
	pmlx_req_notify_cq(to_pmlx(cq, cq), flags);
	return 0;
}

#ifdef HAVE_PRE_DESTROY_CQ
static int shim_pre_destroy_cq(struct ib_cq *cq)
{
	pmlx_pre_destroy_cq(to_pmlx(cq, cq));
	return 0;
}
#else
/* This kernel's ib_free_cq stops its worker first, so an interrupt may have queued it again. */
static void stop_polling(struct ib_cq *cq)
{
	if (cq->poll_ctx != IB_POLL_WORKQUEUE && cq->poll_ctx != IB_POLL_UNBOUND_WORKQUEUE)
		return;
	pmlx_pre_destroy_cq(to_pmlx(cq, cq));
	cancel_work_sync(&cq->work);
}
#endif

static int shim_destroy_cq(struct ib_cq *cq, struct ib_udata *udata)
{
#ifndef HAVE_PRE_DESTROY_CQ
	stop_polling(cq);
#endif
	return pmlx_destroy_cq(to_pmlx(cq, cq), pmlx_is_user_request(udata));
}

const struct ib_device_ops pmlx_cq_ops = {
	.create_cq = shim_create_cq,
	.resize_user_cq = shim_resize_cq,
	.modify_cq = shim_modify_cq,
	.poll_cq = shim_poll_cq,
	.req_notify_cq = shim_req_notify_cq,
	.destroy_cq = shim_destroy_cq,
#ifdef HAVE_PRE_DESTROY_CQ
	.pre_destroy_cq = shim_pre_destroy_cq,
#endif
	.size_ib_cq = sizeof(struct shim_cq),
};
