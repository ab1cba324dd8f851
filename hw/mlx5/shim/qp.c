// SPDX-License-Identifier: GPL-2.0
/* The verbs that make and change QPs and address handles. */
#include "objects.h"

static struct pmlx_destination destination_of(const struct rdma_ah_attr *attr)
{
	struct pmlx_destination to = {
		.lid = rdma_ah_get_dlid(attr),
		.sl = rdma_ah_get_sl(attr),
		.path_bits = rdma_ah_get_path_bits(attr),
		.rate = rdma_ah_get_static_rate(attr),
		.rate_mbps = max(ib_rate_to_mbps(rdma_ah_get_static_rate(attr)), 0),
		.has_grh = rdma_ah_get_ah_flags(attr) & IB_AH_GRH,
		.gid_index = attr->grh.sgid_index,
		.hop_limit = attr->grh.hop_limit,
		.traffic_class = attr->grh.traffic_class,
		.flow_label = attr->grh.flow_label,
	};

	memcpy(&to.gid, &attr->grh.dgid, sizeof(to.gid));
	if (attr->type == RDMA_AH_ATTR_TYPE_ROCE) {
		to.is_roce = true;
		to.is_roce_v2 = attr->grh.sgid_attr->gid_type == IB_GID_TYPE_ROCE_UDP_ENCAP;
		memcpy(to.mac, attr->roce.dmac, sizeof(to.mac));
	}
	return to;
}

static struct rdma_ah_attr attributes_of(const struct pmlx_destination *to, u32 port)
{
	struct rdma_ah_attr attr = {
		.type = to->is_roce ? RDMA_AH_ATTR_TYPE_ROCE : RDMA_AH_ATTR_TYPE_IB,
		.port_num = port,
		.ib = { to->lid, to->path_bits },
		.sl = to->sl,
		.static_rate = to->rate,
		.ah_flags = to->has_grh ? IB_AH_GRH : 0,
		.grh.sgid_index = to->gid_index,
		.grh.hop_limit = to->hop_limit,
		.grh.traffic_class = to->traffic_class,
		.grh.flow_label = to->flow_label,
	};

	memcpy(&attr.grh.dgid, &to->gid, sizeof(to->gid));
	if (to->is_roce)
		memcpy(attr.roce.dmac, to->mac, sizeof(to->mac));
	return attr;
}

static int shim_create_ah(struct ib_ah *ib, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
	struct shim_ah *ah = container_of(ib, struct shim_ah, ib);

	ah->to = destination_of(init->ah_attr);
	ah->port = init->ah_attr->port_num;
	return pmlx_address_encode(provider_of(ib), &ah->to, user_of(ib->device, udata),
				   &ah->address);
}

/* ib_mad matches a reply to its request through this. */
static int shim_query_ah(struct ib_ah *ib, struct rdma_ah_attr *attr)
{
	struct shim_ah *ah = container_of(ib, struct shim_ah, ib);

	*attr = attributes_of(&ah->to, ah->port);
	return 0;
}

static int shim_destroy_ah(struct ib_ah *ah, u32 flags)
{
	return 0;
}

static struct ib_qp_cap capacities_of(struct pmlx_queue_sizes sizes)
{
	return (struct ib_qp_cap){
		.max_send_wr = sizes.sends,
		.max_send_sge = sizes.send_segments,
		.max_recv_wr = sizes.receives,
		.max_recv_sge = sizes.receive_segments,
		.max_inline_data = sizes.inline_size,
	};
}

static int shim_create_qp(struct ib_qp *qp, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	struct ib_qp_cap *cap = &attr->cap;
	struct pmlx_qp_request request = {
		.type = attr->qp_type,
		.flags = attr->create_flags,
		.path = planar_path_of(qp->device, attr->port_num),
		.pd = behind_any(pd, qp->pd),
		.send_cq = behind_any(cq, attr->send_cq),
		.receive_cq = behind_any(cq, attr->recv_cq),
		.srq = behind_any(srq, attr->srq),
		.xrcd = behind_any(xrcd, attr->xrcd),
		.sizes = { cap->max_send_wr, cap->max_send_sge, cap->max_recv_wr,
			   cap->max_recv_sge, cap->max_inline_data },
		.signal_all = attr->sq_sig_type == IB_SIGNAL_ALL_WR,
		.owner = qp,
		.user = user_of(qp->device, udata),
	};
	u32 contexts = cap->max_rdma_ctxs;
	struct pmlx_qp_facts facts;
	int err;

	err = pmlx_qp_create(provider_of(qp), &request, &behind(qp, qp));
	if (err)
		return err;
	facts = pmlx_qp_describe(behind(qp, qp));
	qp->qp_num = facts.number;
	*cap = capacities_of(facts.sizes);
	cap->max_rdma_ctxs = contexts; /* ib_core's own */
	return 0;
}

static int shim_modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask,
			  struct ib_udata *udata)
{
	struct pmlx_qp_change change = {
		.mask = mask,
		.state = attr->qp_state,
		.assumed_state = attr->cur_qp_state,
		.migration = attr->path_mig_state,
		.port = attr->port_num,
		.pkey_index = attr->pkey_index,
		.qkey = attr->qkey,
		.send_psn = attr->sq_psn,
		.receive_psn = attr->rq_psn,
		.remote_qp = attr->dest_qp_num,
		.access = attr->qp_access_flags,
		.mtu = attr->path_mtu,
		.reads_out = attr->max_rd_atomic,
		.reads_in = attr->max_dest_rd_atomic,
		.timeout = attr->timeout,
		.retries = attr->retry_cnt,
		.rnr_retries = attr->rnr_retry,
		.rnr_timer = attr->min_rnr_timer,
	};

	if (mask & IB_QP_AV)
		change.path = destination_of(&attr->ah_attr);
	return pmlx_qp_modify(behind(qp, qp), &change, user_of(qp->device, udata));
}

static int shim_query_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask,
			 struct ib_qp_init_attr *init)
{
	struct pmlx_qp_facts facts = pmlx_qp_describe(behind(qp, qp));
	struct pmlx_qp_change now;
	int err;

	err = pmlx_qp_query(behind(qp, qp), &now);
	if (err)
		return err;
	*attr = (struct ib_qp_attr){
		.qp_state = now.state,
		.cur_qp_state = now.state,
		.path_mig_state = IB_MIG_MIGRATED,
		.port_num = qp->port,
		.pkey_index = now.pkey_index,
		.qkey = now.qkey,
		.sq_psn = now.send_psn,
		.rq_psn = now.receive_psn,
		.dest_qp_num = now.remote_qp,
		.qp_access_flags = now.access,
		.path_mtu = now.mtu,
		.max_rd_atomic = now.reads_out,
		.max_dest_rd_atomic = now.reads_in,
		.timeout = now.timeout,
		.retry_cnt = now.retries,
		.rnr_retry = now.rnr_retries,
		.min_rnr_timer = now.rnr_timer,
		.ah_attr = attributes_of(&now.path, now.port),
		.cap = capacities_of(facts.sizes),
	};
	*init = (struct ib_qp_init_attr){
		.qp_type = qp->qp_type,
		.send_cq = qp->send_cq,
		.recv_cq = qp->recv_cq,
		.srq = qp->srq,
		.cap = attr->cap,
		.create_flags = facts.flags,
		.sq_sig_type = facts.signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
	};
	return 0;
}

static int shim_attach_mcast(struct ib_qp *qp, union ib_gid *gid, u16 lid)
{
	return pmlx_qp_set_membership(behind(qp, qp), (struct planar_gid *)gid, true);
}

static int shim_detach_mcast(struct ib_qp *qp, union ib_gid *gid, u16 lid)
{
	return pmlx_qp_set_membership(behind(qp, qp), (struct planar_gid *)gid, false);
}

static int shim_destroy_qp(struct ib_qp *qp, struct ib_udata *udata)
{
	return pmlx_qp_destroy(behind(qp, qp), pmlx_is_requested(udata));
}

void pmlx_report_qp_event(void *owner, enum pmlx_event type)
{
	struct ib_qp *qp = owner;
	struct ib_event event = { .device = qp->device, .element.qp = qp, .event = (int)type };

	qp->event_handler(&event, qp->qp_context);
}

const struct ib_device_ops pmlx_qp_verbs = {
	.create_ah = shim_create_ah,
	.create_user_ah = shim_create_ah,
	.query_ah = shim_query_ah,
	.destroy_ah = shim_destroy_ah,
	.create_qp = shim_create_qp,
	.modify_qp = shim_modify_qp,
	.query_qp = shim_query_qp,
	.attach_mcast = shim_attach_mcast,
	.detach_mcast = shim_detach_mcast,
	.destroy_qp = shim_destroy_qp,
	.size_ib_ah = sizeof(struct shim_ah),
	.size_ib_qp = sizeof(struct shim_qp),
};
