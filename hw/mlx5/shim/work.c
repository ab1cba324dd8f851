// SPDX-License-Identifier: GPL-2.0
/* Posting and polling, for the kernel's users. */
#include <rdma/ib_cache.h>

#include "objects.h"

static struct pmlx_fast_region region_of(const struct ib_reg_wr *wr)
{
	return (struct pmlx_fast_region){
		.key = behind(mr, wr->mr),
		.value = wr->key,
		.access = wr->access,
		.page_size = wr->mr->page_size,
		.local_key = wr->mr->pd->local_dma_lkey,
		.address = wr->mr->iova,
		.size = wr->mr->length,
	};
}

/* The opcode says which structure the request lies in. */
struct pmlx_work pmlx_unpack_send(const void *request, bool is_datagram)
{
	const struct ib_send_wr *wr = request;
	struct pmlx_work work = {
		.id = wr->wr_id,
		.segments = (const struct pmlx_segment *)wr->sg_list,
		.segment_count = wr->num_sge,
		.next = wr->next,
		.operation = wr->opcode,
		.flags = wr->send_flags,
	};

	switch (wr->opcode) {
	case IB_WR_SEND_WITH_IMM:
		work.immediate = be32_to_cpu(wr->ex.imm_data);
		fallthrough;
	case IB_WR_SEND:
		if (!is_datagram || !ud_wr(wr)->ah)
			break;
		work.address = &container_of(ud_wr(wr)->ah, struct shim_ah, ib)->address;
		work.remote_qp = ud_wr(wr)->remote_qpn;
		work.remote_key = ud_wr(wr)->remote_qkey;
		break;
	case IB_WR_RDMA_WRITE_WITH_IMM:
		work.immediate = be32_to_cpu(wr->ex.imm_data);
		fallthrough;
	case IB_WR_RDMA_WRITE:
	case IB_WR_RDMA_READ:
		work.remote_address = rdma_wr(wr)->remote_addr;
		work.remote_key = rdma_wr(wr)->rkey;
		break;
	case IB_WR_ATOMIC_CMP_AND_SWP:
	case IB_WR_ATOMIC_FETCH_AND_ADD:
		work.remote_address = atomic_wr(wr)->remote_addr;
		work.remote_key = atomic_wr(wr)->rkey;
		work.compare_or_add = atomic_wr(wr)->compare_add;
		work.swap = atomic_wr(wr)->swap;
		break;
	case IB_WR_SEND_WITH_INV:
	case IB_WR_LOCAL_INV:
		work.immediate = wr->ex.invalidate_rkey;
		break;
	case IB_WR_REG_MR:
		work.region = region_of(reg_wr(wr));
		break;
	default:
		break;
	}
	return work;
}

struct pmlx_work pmlx_unpack_receive(const void *request)
{
	const struct ib_recv_wr *wr = request;

	return (struct pmlx_work){
		.id = wr->wr_id,
		.segments = (const struct pmlx_segment *)wr->sg_list,
		.segment_count = wr->num_sge,
		.next = wr->next,
	};
}

void pmlx_pack_completion(void *array, u32 index, const struct pmlx_completion *completion)
{
	struct ib_wc *wc = (struct ib_wc *)array + index;
	struct ib_qp *qp = completion->owner;

	*wc = (struct ib_wc){
		.wr_id = completion->id,
		.qp = qp,
		.status = (int)completion->status,
		.vendor_err = completion->vendor_error,
		.opcode = (int)completion->result,
		.byte_len = completion->length,
		.src_qp = completion->source_qp,
		.slid = completion->source_lid,
		.sl = completion->sl,
		.dlid_path_bits = completion->path_bits,
		.wc_flags = (completion->has_grh ? IB_WC_GRH : 0) |
			    (completion->has_immediate ? IB_WC_WITH_IMM : 0) |
			    (completion->has_invalidated ? IB_WC_WITH_INVALIDATE : 0) |
			    (completion->has_vlan ? IB_WC_WITH_VLAN : 0) |
			    (completion->network ? IB_WC_WITH_NETWORK_HDR_TYPE : 0),
		.vlan_id = completion->vlan,
		.network_hdr_type = completion->network,
		.port_num = qp->port,
	};
	if (completion->has_immediate)
		wc->ex.imm_data = cpu_to_be32(completion->extra);
	if (completion->has_invalidated)
		wc->ex.invalidate_rkey = completion->extra;
	if (completion->has_pkey)
		ib_find_cached_pkey(qp->device, qp->port, completion->extra, &wc->pkey_index);
}

static int shim_poll_cq(struct ib_cq *cq, int most, struct ib_wc *array)
{
	return pmlx_cq_poll(behind(cq, cq), max(most, 0), array);
}

/* Entries that are already waiting raise an event too, so none is ever missed. */
static int shim_arm_cq(struct ib_cq *cq, enum ib_cq_notify_flags flags)
{
	pmlx_cq_arm(behind(cq, cq), (flags & IB_CQ_SOLICITED_MASK) == IB_CQ_SOLICITED);
	return 0;
}

/* Callers read `*bad_wr` after a success too, so only a failure may write it. */
static int shim_post_send(struct ib_qp *qp, const struct ib_send_wr *wr,
			  const struct ib_send_wr **bad_wr)
{
	const void *chain = wr;
	int err = pmlx_qp_post_send(behind(qp, qp), &chain);

	if (err)
		*bad_wr = chain;
	return err;
}

static int shim_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr,
			  const struct ib_recv_wr **bad_wr)
{
	const void *chain = wr;
	int err = pmlx_qp_post_receive(behind(qp, qp), &chain);

	if (err)
		*bad_wr = chain;
	return err;
}

static int shim_post_srq_recv(struct ib_srq *srq, const struct ib_recv_wr *wr,
			      const struct ib_recv_wr **bad_wr)
{
	const void *chain = wr;
	int err = pmlx_srq_post(behind(srq, srq), &chain);

	if (err)
		*bad_wr = chain;
	return err;
}

const struct ib_device_ops pmlx_work_verbs = {
	.poll_cq = shim_poll_cq,
	.req_notify_cq = shim_arm_cq,
	.post_send = shim_post_send,
	.post_recv = shim_post_recv,
	.post_srq_recv = shim_post_srq_recv,
};
