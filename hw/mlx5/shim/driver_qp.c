// SPDX-License-Identifier: GPL-2.0
/* A QP of the driver's own, made through ib_core. */
#include "../api/driver_qp.h"
#include "objects.h"

struct driver_qp {
	struct pmlx_driver_qp visible;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;
};

static int create_objects(struct driver_qp *own, struct ib_device *device, u32 type, u32 max_wr)
{
	own->pd = ib_alloc_pd(device, 0);
	if (IS_ERR(own->pd))
		return PTR_ERR(own->pd);
	own->cq = ib_alloc_cq(device, NULL, max_wr, 0, IB_POLL_DIRECT);
	if (IS_ERR(own->cq))
		return PTR_ERR(own->cq);
	own->qp = ib_create_qp(own->pd, &(struct ib_qp_init_attr){
		.qp_type = type,
		.port_num = 1,
		.send_cq = own->cq,
		.recv_cq = own->cq,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.cap.max_send_wr = max_wr,
	});
	return PTR_ERR_OR_ZERO(own->qp);
}

int pmlx_driver_qp_create(struct ib_device *device, u32 type, u32 max_wr,
			  struct pmlx_driver_qp **result)
{
	struct driver_qp *own = kzalloc(sizeof(*own), GFP_KERNEL);
	int err;

	if (!own)
		return -ENOMEM;
	err = create_objects(own, device, type, max_wr);
	if (err) {
		pmlx_driver_qp_destroy(&own->visible);
		return err;
	}
	own->visible.qp = to_pmlx(qp, own->qp);
	own->visible.cq = to_pmlx(cq, own->cq);
	own->visible.local_dma_lkey = own->pd->local_dma_lkey;
	*result = &own->visible;
	return 0;
}

void pmlx_driver_qp_destroy(struct pmlx_driver_qp *visible)
{
	struct driver_qp *own = container_of(visible, struct driver_qp, visible);

	if (!IS_ERR_OR_NULL(own->qp))
		ib_destroy_qp(own->qp);
	if (!IS_ERR_OR_NULL(own->cq))
		ib_free_cq(own->cq);
	if (!IS_ERR_OR_NULL(own->pd))
		ib_dealloc_pd(own->pd);
	kfree(own);
}
