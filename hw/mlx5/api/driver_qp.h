/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A PD of the driver's own, and a QP in it with its CQ. They are made through ib_core, so that
 * `rdma res` lists them. shim/driver_qp.c supplies the functions, and KUnit links a fake in its
 * place. They may sleep.
 */
#ifndef PLANAR_MLX5_API_DRIVER_QP_H
#define PLANAR_MLX5_API_DRIVER_QP_H

#include <planar/types.h>

PLANAR_C_BEGIN

struct ib_device;
struct pmlx_umr_queue;

struct pmlx_driver_pd {
	struct pmlx_pd *pd;
	u32 local_dma_lkey;
};

struct pmlx_driver_qp {
	struct pmlx_qp *qp;
	struct pmlx_cq *cq;
};

int pmlx_driver_pd_alloc(struct ib_device *device, struct pmlx_driver_pd **pd);
void pmlx_driver_pd_dealloc(struct pmlx_driver_pd *pd);

/* The new QP is in RESET. No call for `owner` is under way once the destroy has returned. */
int pmlx_driver_qp_create(struct pmlx_driver_pd *pd, u32 qp_type, u32 max_send_wr,
			  struct pmlx_umr_queue *owner, struct pmlx_driver_qp **qp);
void pmlx_driver_qp_destroy(struct pmlx_driver_qp *qp);

/* Defined in umr/umr_queue.cpp. It is the CQ's completion handler. */
void pmlx_umr_cq_event(struct pmlx_umr_queue *owner, struct pmlx_cq *cq);

PLANAR_C_END

#endif
