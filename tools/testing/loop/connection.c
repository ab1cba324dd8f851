// SPDX-License-Identifier: GPL-2.0
/* A kernel QP that talks to itself. */
#include "loop.h"
#include "marks.h"

struct ib_cq *loop_create_cq(struct ib_pd *pd)
{
	struct ib_cq_init_attr depth = { .cqe = 15 };

	return ib_create_cq(pd->device, NULL, NULL, NULL, &depth);
}

struct ib_qp *loop_create_qp(struct ib_pd *pd, struct ib_cq *cq, enum ib_qp_type type)
{
	struct ib_qp_init_attr wanted = {
		.send_cq = cq, .recv_cq = cq, .qp_type = type, .sq_sig_type = IB_SIGNAL_ALL_WR,
		.cap = { .max_send_wr = 8, .max_send_sge = 1 },
	};

	if (type == IB_QPT_RC) {
		wanted.cap.max_recv_wr = 8;
		wanted.cap.max_recv_sge = 1;
	}
	return IS_ERR(cq) ? ERR_CAST(cq) : ib_create_qp(pd, &wanted);
}

int loop_connect(struct ib_qp *qp, u32 peer, u8 timeout)
{
	static const int masks[] = {
		[IB_QPS_INIT] = IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS,
		[IB_QPS_RTR] = IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN |
			       IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER,
		[IB_QPS_RTS] = IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY | IB_QP_SQ_PSN |
			       IB_QP_MAX_QP_RD_ATOMIC,
	};
	struct ib_qp_attr attr = {
		.port_num = 1, .path_mtu = IB_MTU_1024, .dest_qp_num = peer, .timeout = timeout,
		.qp_access_flags = IB_ACCESS_REMOTE_WRITE,
		.ah_attr = { .type = RDMA_AH_ATTR_TYPE_IB, .port_num = 1 },
	};
	int unused = qp->qp_type == IB_QPT_RC ? 0 : IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER;
	struct ib_port_attr port;
	int err = ib_query_port(qp->device, 1, &port);

	rdma_ah_set_dlid(&attr.ah_attr, port.lid);
	for (attr.qp_state = IB_QPS_INIT; !err && attr.qp_state <= IB_QPS_RTS; attr.qp_state++)
		err = ib_modify_qp(qp, &attr, IB_QP_STATE | (masks[attr.qp_state] & ~unused));
	return err;
}

/* Interrupts stay off while instructions are counted, and a poll that finds nothing is left out. */
static int counted_poll(struct ib_cq *cq, struct ib_wc *done)
{
	int polled;

	guard(irqsave)();
	mark(MARK_START);
	polled = ib_poll_cq(cq, 1, done);
	if (polled)
		mark(MARK_STOP);
	return polled;
}

static int counted_post(struct ib_qp *qp, struct ib_recv_wr *receive, struct ib_send_wr *send)
{
	int err;

	guard(irqsave)();
	mark(MARK_START);
	err = ib_post_recv(qp, receive, NULL) ?: ib_post_send(qp, send, NULL);
	mark(MARK_STOP);
	return err;
}

int loop_poll(struct ib_cq *cq, enum ib_wc_status status, struct ib_wc *done)
{
	unsigned long deadline = jiffies + 10 * HZ;
	int polled;

	while (!(polled = counted_poll(cq, done))) {
		if (time_after(jiffies, deadline))
			return -ETIMEDOUT;
		cond_resched();
	}
	return polled < 0 || done->status != status ? -EIO : 0;
}

int loop_send(const struct buffer *buffer, unsigned int sends)
{
	struct ib_cq *cq __free(cq) = loop_create_cq(buffer->pd);
	struct ib_qp *qp __free(qp) = loop_create_qp(buffer->pd, cq, IB_QPT_RC);
	struct ib_sge sge = { buffer->dma, MESSAGE_SIZE, buffer->pd->local_dma_lkey };
	struct ib_recv_wr receive = { .sg_list = &sge, .num_sge = 1 };
	struct ib_send_wr send = { .sg_list = &sge, .num_sge = 1, .opcode = IB_WR_SEND };
	int err = PTR_ERR_OR_ZERO(qp) ?: loop_connect(qp, qp->qp_num, 14);
	struct ib_wc done;

	while (!err && sends--)
		err = counted_post(qp, &receive, &send) ?:
		      loop_poll(cq, IB_WC_SUCCESS, &done) ?: loop_poll(cq, IB_WC_SUCCESS, &done);
	return err;
}
