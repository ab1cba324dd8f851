// SPDX-License-Identifier: GPL-2.0
/* A PD and a QP of the driver's own, made through ib_core. */
#include "../api/driver_qp.h"
#include "objects.h"

struct driver_pd {
	struct pmlx_driver_pd visible;
	struct ib_pd *pd;
};

struct driver_qp {
	struct pmlx_driver_qp visible;
	struct ib_cq *cq;
	struct ib_qp *qp;
};

int pmlx_driver_pd_alloc(struct ib_device *device, struct pmlx_driver_pd **result)
{
	struct driver_pd *own __free(kfree) = kzalloc(sizeof(*own), GFP_KERNEL);

	if (!own)
		return -ENOMEM;
	own->pd = ib_alloc_pd(device, 0);
	if (IS_ERR(own->pd))
		return PTR_ERR(own->pd);
	own->visible.pd = to_pmlx(pd, own->pd);
	own->visible.local_dma_lkey = own->pd->local_dma_lkey;
	*result = &no_free_ptr(own)->visible;
	return 0;
}

void pmlx_driver_pd_dealloc(struct pmlx_driver_pd *visible)
{
	struct driver_pd *own = container_of(visible, struct driver_pd, visible);

	ib_dealloc_pd(own->pd);
	kfree(own);
}

static void cq_event(struct ib_cq *cq, void *owner)
{
	pmlx_umr_cq_event(owner, to_pmlx(cq, cq));
}

int pmlx_driver_qp_create(struct pmlx_driver_pd *visible_pd, u32 type, u32 max_wr,
			  struct pmlx_umr_queue *owner, struct pmlx_driver_qp **result)
{
	struct ib_pd *pd = container_of(visible_pd, struct driver_pd, visible)->pd;
	struct driver_qp *own __free(kfree) = kzalloc(sizeof(*own), GFP_KERNEL);

	if (!own)
		return -ENOMEM;
	own->cq = ib_create_cq(pd->device, cq_event, NULL, owner,
			       &(struct ib_cq_init_attr){ .cqe = max_wr });
	if (IS_ERR(own->cq))
		return PTR_ERR(own->cq);
	own->qp = ib_create_qp(pd, &(struct ib_qp_init_attr){
		.qp_type = type,
		.port_num = 1,
		.send_cq = own->cq,
		.recv_cq = own->cq,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.cap.max_send_wr = max_wr,
	});
	if (IS_ERR(own->qp)) {
		ib_destroy_cq(own->cq);
		return PTR_ERR(own->qp);
	}
	own->visible.qp = to_pmlx(qp, own->qp);
	own->visible.cq = to_pmlx(cq, own->cq);
	*result = &no_free_ptr(own)->visible;
	return 0;
}

void pmlx_driver_qp_destroy(struct pmlx_driver_qp *visible)
{
	struct driver_qp *own = container_of(visible, struct driver_qp, visible);

	ib_destroy_qp(own->qp);
	ib_destroy_cq(own->cq);
	kfree(own);
}
