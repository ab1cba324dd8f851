// SPDX-License-Identifier: GPL-2.0
/* Work requests of the kernel's users. */
#include "objects.h"

static struct pmlx_reg_wr unpack_reg_wr(const struct ib_reg_wr *wr)
{
	return (struct pmlx_reg_wr){
		.mkey = to_pmlx(mr, wr->mr),
		.key = wr->key,
		.access = wr->access,
		.page_size = wr->mr->page_size,
		.local_dma_lkey = wr->mr->pd->local_dma_lkey,
		.iova = wr->mr->iova,
		.length = wr->mr->length,
	};
}

/* The opcode says which structure the ib_send_wr is embedded in. */
struct pmlx_wr pmlx_unpack_send_wr(const void *send_wr, bool is_datagram)
{
	const struct ib_send_wr *from = send_wr;
	struct pmlx_wr wr = {
		.wr_id = from->wr_id,
		.sg_list = from->sg_list,
		.num_sge = from->num_sge,
		.next = from->next,
		.opcode = from->opcode,
		.send_flags = from->send_flags,
	};

	switch (from->opcode) {
	case IB_WR_SEND_WITH_IMM:
		wr.ex = be32_to_cpu(from->ex.imm_data);
		fallthrough;
	case IB_WR_SEND:
		if (!is_datagram || !ud_wr(from)->ah)
			break;
		wr.av = &container_of(ud_wr(from)->ah, struct shim_ah, ib)->av;
		wr.xmit_port = container_of(ud_wr(from)->ah, struct shim_ah, ib)->xmit_port;
		wr.pkey_index = ud_wr(from)->pkey_index;
		wr.remote_qpn = ud_wr(from)->remote_qpn;
		wr.remote_qkey = ud_wr(from)->remote_qkey;
		break;
	case IB_WR_RDMA_WRITE_WITH_IMM:
		wr.ex = be32_to_cpu(from->ex.imm_data);
		fallthrough;
	case IB_WR_RDMA_WRITE:
	case IB_WR_RDMA_READ:
		wr.remote_addr = rdma_wr(from)->remote_addr;
		wr.rkey = rdma_wr(from)->rkey;
		break;
	case IB_WR_ATOMIC_CMP_AND_SWP:
	case IB_WR_ATOMIC_FETCH_AND_ADD:
		wr.remote_addr = atomic_wr(from)->remote_addr;
		wr.rkey = atomic_wr(from)->rkey;
		wr.compare_add = atomic_wr(from)->compare_add;
		wr.swap = atomic_wr(from)->swap;
		break;
	case IB_WR_SEND_WITH_INV:
	case IB_WR_LOCAL_INV:
		wr.ex = from->ex.invalidate_rkey;
		break;
	case IB_WR_REG_MR:
		wr.reg = unpack_reg_wr(reg_wr(from));
		break;
	default:
		break;
	}
	return wr;
}

struct pmlx_wr pmlx_unpack_recv_wr(const void *recv_wr)
{
	const struct ib_recv_wr *from = recv_wr;

	return (struct pmlx_wr){
		.wr_id = from->wr_id,
		.sg_list = from->sg_list,
		.num_sge = from->num_sge,
		.next = from->next,
	};
}

/* Callers read `*bad_wr` after a success too, so only a failure may write it. */
static int shim_post_send(struct ib_qp *qp, const struct ib_send_wr *wr,
			  const struct ib_send_wr **bad_wr)
{
	const void *next = wr;
	int err = pmlx_post_send(to_pmlx(qp, qp), &next);

	if (err)
		*bad_wr = next;
	return err;
}

static int shim_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr,
			  const struct ib_recv_wr **bad_wr)
{
	const void *next = wr;
	int err = pmlx_post_recv(to_pmlx(qp, qp), &next);

	if (err)
		*bad_wr = next;
	return err;
}

static int shim_post_srq_recv(struct ib_srq *srq, const struct ib_recv_wr *wr,
			      const struct ib_recv_wr **bad_wr)
{
	const void *next = wr;
	int err = pmlx_post_srq_recv(to_pmlx(srq, srq), &next);

	if (err)
		*bad_wr = next;
	return err;
}

const struct ib_device_ops pmlx_wr_ops = {
	.post_send = shim_post_send,
	.post_recv = shim_post_recv,
	.post_srq_recv = shim_post_srq_recv,
};
