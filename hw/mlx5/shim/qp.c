// SPDX-License-Identifier: GPL-2.0
/* Queue pairs. */
#include <net/netlink.h>
#include <rdma/rdma_netlink.h>

#include "objects.h"

/* These members have one name and one meaning in ib_core's structure and in ours. */
#define QP_CAP(from)						\
	.max_send_wr = (from).max_send_wr,			\
	.max_send_sge = (from).max_send_sge,			\
	.max_recv_wr = (from).max_recv_wr,			\
	.max_recv_sge = (from).max_recv_sge,			\
	.max_inline_data = (from).max_inline_data
#define QP_ATTR(from)						\
	.qp_state = (from).qp_state,				\
	.pkey_index = (from).pkey_index,			\
	.qkey = (from).qkey,					\
	.sq_psn = (from).sq_psn,				\
	.rq_psn = (from).rq_psn,				\
	.dest_qp_num = (from).dest_qp_num,			\
	.qp_access_flags = (from).qp_access_flags,		\
	.path_mtu = (from).path_mtu,				\
	.max_rd_atomic = (from).max_rd_atomic,			\
	.max_dest_rd_atomic = (from).max_dest_rd_atomic,	\
	.timeout = (from).timeout,				\
	.alt_timeout = (from).alt_timeout,			\
	.alt_port_num = (from).alt_port_num,			\
	.alt_pkey_index = (from).alt_pkey_index,		\
	.sq_draining = (from).sq_draining,			\
	.rate_limit = (from).rate_limit,			\
	.retry_cnt = (from).retry_cnt,				\
	.rnr_retry = (from).rnr_retry,				\
	.min_rnr_timer = (from).min_rnr_timer

static int shim_create_qp(struct ib_qp *qp, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	struct pmlx_qp_init_attr init = {
		.qp_type = attr->qp_type,
		.create_flags = attr->create_flags,
		.path = planar_path_of(qp->device, attr->port_num),
		.pd = to_pmlx_or_null(pd, qp->pd),
		.send_cq = to_pmlx_or_null(cq, attr->send_cq),
		.recv_cq = to_pmlx_or_null(cq, attr->recv_cq),
		.srq = to_pmlx_or_null(srq, attr->srq),
		.xrcd = to_pmlx_or_null(xrcd, attr->xrcd),
		.rwq_ind_tbl = to_pmlx_or_null(rwq_ind_table, attr->rwq_ind_tbl),
		.cap = { QP_CAP(attr->cap) },
		.sq_sig_all = attr->sq_sig_type == IB_SIGNAL_ALL_WR,
		.ibqp = qp,
		.udata = udata_of(qp->device, udata),
	};
	u32 max_rdma_ctxs = attr->cap.max_rdma_ctxs;
	struct pmlx_qp_info info;
	int err;

	err = pmlx_create_qp(provider_of(qp), &init, &to_pmlx(qp, qp));
	if (err)
		return err;
	info = pmlx_get_qp_info(to_pmlx(qp, qp));
	qp->qp_num = info.qp_num;
	attr->cap = (struct ib_qp_cap){ QP_CAP(info.cap), .max_rdma_ctxs = max_rdma_ctxs };
	return 0;
}

static int shim_modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask,
			  struct ib_udata *udata)
{
	struct pmlx_qp_attr own = {
		.mask = mask,
		.cur_qp_state = attr->cur_qp_state,
		.path_mig_state = attr->path_mig_state,
		.port_num = attr->port_num,
		.udata = udata_of(qp->device, udata),
		QP_ATTR(*attr),
	};
	int err;

	/* Without the bit, its pointers are garbage. */
	if (mask & IB_QP_AV) {
		own.ah_attr = pmlx_unpack_ah_attr(&attr->ah_attr);
		own.xmit_port = pmlx_xmit_port(qp->device, attr->xmit_slave);
	}
	if (mask & IB_QP_ALT_PATH)
		own.alt_ah_attr = pmlx_unpack_ah_attr(&attr->alt_ah_attr);
	err = pmlx_modify_qp(to_pmlx(qp, qp), &own);
	/* A DCT gets its number only on its way to RTR. */
	qp->qp_num = pmlx_get_qp_info(to_pmlx(qp, qp)).qp_num;
	return err;
}

static int shim_query_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask,
			 struct ib_qp_init_attr *init)
{
	struct pmlx_qp_info info = pmlx_get_qp_info(to_pmlx(qp, qp));
	struct pmlx_qp_attr own;
	int err;

	err = pmlx_query_qp(to_pmlx(qp, qp), &own);
	if (err)
		return err;
	*attr = (struct ib_qp_attr){
		.cur_qp_state = own.qp_state,
		.path_mig_state = own.path_mig_state,
		.port_num = qp->port,
		.ah_attr = pmlx_pack_ah_attr(&own.ah_attr, own.port_num),
		.alt_ah_attr = pmlx_pack_ah_attr(&own.alt_ah_attr, own.alt_port_num),
		.cap = { QP_CAP(info.cap) },
		QP_ATTR(own),
	};
	*init = (struct ib_qp_init_attr){
		.qp_type = qp->qp_type,
		.send_cq = qp->send_cq,
		.recv_cq = qp->recv_cq,
		.srq = qp->srq,
		.cap = attr->cap,
		.create_flags = info.create_flags,
		.sq_sig_type = info.sq_sig_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
	};
	return 0;
}

static int shim_attach_mcast(struct ib_qp *qp, union ib_gid *gid, u16 lid)
{
	return pmlx_attach_mcast(to_pmlx(qp, qp), (struct planar_gid *)gid);
}

static int shim_detach_mcast(struct ib_qp *qp, union ib_gid *gid, u16 lid)
{
	return pmlx_detach_mcast(to_pmlx(qp, qp), (struct planar_gid *)gid);
}

static int shim_destroy_qp(struct ib_qp *qp, struct ib_udata *udata)
{
	return pmlx_destroy_qp(to_pmlx(qp, qp), pmlx_is_user_request(udata));
}

static int shim_fill_res_qp_entry(struct sk_buff *message, struct ib_qp *qp)
{
	const char *subtype = pmlx_qp_subtype(to_pmlx(qp, qp));

	return subtype ? nla_put_string(message, RDMA_NLDEV_ATTR_RES_SUBTYPE, subtype) : 0;
}

void pmlx_dispatch_qp_event(struct ib_qp *qp, u32 type)
{
	struct ib_event event = { .device = qp->device, .element.qp = qp, .event = type };

	qp->event_handler(&event, qp->qp_context);
}

int pmlx_query_pkey(struct ib_qp *qp, u16 index, u16 *pkey)
{
	return ib_query_pkey(qp->device, qp->port, index, pkey);
}

const struct ib_device_ops pmlx_qp_ops = {
	.create_qp = shim_create_qp,
	.modify_qp = shim_modify_qp,
	.query_qp = shim_query_qp,
	.attach_mcast = shim_attach_mcast,
	.detach_mcast = shim_detach_mcast,
	.destroy_qp = shim_destroy_qp,
	.fill_res_qp_entry = shim_fill_res_qp_entry,
	.size_ib_qp = sizeof(struct shim_qp),
};
