// SPDX-License-Identifier: GPL-2.0
/* Work requests of the kernel's users. */
#include "objects.h"

struct pmlx_ah pmlx_unpack_ah(const struct ib_ah *ib)
{
	const struct shim_ah *ah = container_of(ib, struct shim_ah, ib);

	return (struct pmlx_ah){ &ah->av, ah->xmit_port };
}

struct pmlx_mapped_mr pmlx_unpack_mr(const struct ib_mr *mr)
{
	return (struct pmlx_mapped_mr){
		.mkey = to_pmlx(mr, mr),
		.page_size = mr->page_size,
		.local_dma_lkey = mr->pd->local_dma_lkey,
		.iova = mr->iova,
		.length = mr->length,
	};
}

static int shim_post_send(struct ib_qp *qp, const struct ib_send_wr *wr,
			  const struct ib_send_wr **bad_wr)
{
	return pmlx_post_send(to_pmlx(qp, qp), wr, bad_wr);
}

static int shim_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr,
			  const struct ib_recv_wr **bad_wr)
{
	return pmlx_post_recv(to_pmlx(qp, qp), wr, bad_wr);
}

static int shim_post_srq_recv(struct ib_srq *srq, const struct ib_recv_wr *wr,
			      const struct ib_recv_wr **bad_wr)
{
	return pmlx_post_srq_recv(to_pmlx(srq, srq), wr, bad_wr);
}

const struct ib_device_ops pmlx_wr_ops = {
	.post_send = shim_post_send,
	.post_recv = shim_post_recv,
	.post_srq_recv = shim_post_srq_recv,
};
