// SPDX-License-Identifier: GPL-2.0
/* Work queues, and the tables that spread frames over them. */
#include "objects.h"

static struct ib_wq *shim_create_wq(struct ib_pd *pd, struct ib_wq_init_attr *attr,
				    struct ib_udata *udata)
{
	struct shim_wq *wq __free(kfree) = kzalloc(sizeof(*wq), GFP_KERNEL);
	struct pmlx_wq_init_attr init = {
		.wq_type = attr->wq_type,
		.create_flags = attr->create_flags,
		.pd = to_pmlx(pd, pd),
		.cq = to_pmlx(cq, attr->cq),
		.udata = udata_of(pd->device, udata),
	};
	int err;

	if (!wq)
		return ERR_PTR(-ENOMEM);
	wq->ib.device = pd->device;
	wq->ib.state = IB_WQS_RESET;
	wq->ib.event_handler = attr->event_handler;
	init.ibwq = &wq->ib;
	err = pmlx_create_wq(provider_of(pd), &init, &wq->object);
	if (err)
		return ERR_PTR(err);
	wq->ib.wq_num = pmlx_wq_num(wq->object);
	return &no_free_ptr(wq)->ib;
}

/* ib_uverbs takes both states from `wq->state`, unless the process gave them. */
static int shim_modify_wq(struct ib_wq *wq, struct ib_wq_attr *attr, u32 mask,
			  struct ib_udata *udata)
{
	const struct pmlx_wq_attr own = {
		.mask = mask,
		.wq_state = attr->wq_state,
		.curr_wq_state = attr->curr_wq_state,
		.flags = attr->flags,
		.flags_mask = attr->flags_mask,
		.udata = udata_of(wq->device, udata),
	};
	int err = pmlx_modify_wq(to_pmlx(wq, wq), &own);

	if (!err)
		wq->state = attr->wq_state;
	return err;
}

static int shim_destroy_wq(struct ib_wq *wq, struct ib_udata *udata)
{
	int err = pmlx_destroy_wq(to_pmlx(wq, wq), pmlx_is_user_request(udata));

	if (!err)
		kfree(container_of(wq, struct shim_wq, ib));
	return err;
}

void pmlx_dispatch_wq_event(struct ib_wq *wq, u32 type)
{
	struct ib_event event = { .device = wq->device, .element.wq = wq, .event = type };

	if (wq->event_handler)
		wq->event_handler(&event, wq->wq_context);
}

struct pmlx_wq *pmlx_unpack_wq(const void *wqs, u32 index)
{
	return to_pmlx(wq, ((struct ib_wq *const *)wqs)[index]);
}

static int shim_create_rwq_ind_table(struct ib_rwq_ind_table *table,
				     struct ib_rwq_ind_table_init_attr *attr,
				     struct ib_udata *udata)
{
	int err = pmlx_create_rqt(provider_of(table), attr->log_ind_tbl_size, attr->ind_tbl,
				  udata_of(table->device, udata), &to_pmlx(rwq_ind_table, table));

	if (!err)
		table->ind_tbl_num = pmlx_rqtn(to_pmlx(rwq_ind_table, table));
	return err;
}

static int shim_destroy_rwq_ind_table(struct ib_rwq_ind_table *table)
{
	return pmlx_destroy_rqt(to_pmlx(rwq_ind_table, table),
				pmlx_is_user_request_for(table->uobject));
}

const struct ib_device_ops pmlx_wq_ops = {
	.create_wq = shim_create_wq,
	.modify_wq = shim_modify_wq,
	.destroy_wq = shim_destroy_wq,
	.create_rwq_ind_table = shim_create_rwq_ind_table,
	.destroy_rwq_ind_table = shim_destroy_rwq_ind_table,
	.size_ib_rwq_ind_table = sizeof(struct shim_rwq_ind_table),
};
