/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A QP of the driver's own, with its PD and CQ. It is made through ib_core, so that `rdma res`
 * lists it. shim/driver_qp.c supplies the functions, and KUnit links a fake in its place.
 */
#ifndef PLANAR_MLX5_API_DRIVER_QP_H
#define PLANAR_MLX5_API_DRIVER_QP_H

#include <planar/types.h>

PLANAR_C_BEGIN

struct ib_device;

struct pmlx_driver_qp {
	struct pmlx_qp *qp;
	struct pmlx_cq *cq;
	u32 local_dma_lkey;
};

/* The new QP is in RESET. Both may sleep. */
int pmlx_driver_qp_create(struct ib_device *device, u32 qp_type, u32 max_send_wr,
			  struct pmlx_driver_qp **qp);
void pmlx_driver_qp_destroy(struct pmlx_driver_qp *qp);

PLANAR_C_END

#endif
