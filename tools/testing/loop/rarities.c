// SPDX-License-Identifier: GPL-2.0
/* Verbs that few of the kernel's own consumers use, or none. EBADMSG means a wrong result. */
#include <linux/delay.h>

#include "loop.h"

DEFINE_FREE(mr, struct ib_mr *, IS_ERR(_T) ? (void)0 : (void)ib_dereg_mr(_T));

static int post_empty_writes(struct ib_qp *qp, u64 first_id, int count)
{
	struct ib_rdma_wr write = { .wr = { .wr_id = first_id, .opcode = IB_WR_RDMA_WRITE } };
	int err = 0;

	for (; !err && count--; write.wr.wr_id++)
		err = ib_post_send(qp, &write.wr, NULL);
	return err;
}

static int poll_in_order(struct ib_cq *cq, u64 first_id, int count)
{
	struct ib_wc done;
	int err = 0;

	while (!err && count--)
		err = loop_poll(cq, IB_WC_SUCCESS, &done) ?: done.wr_id == first_id++ ? 0 : -EBADMSG;
	return err;
}

/* Completions wait in the CQ at each resize, and at other places of its ring each time. */
int loop_resize_cq(const struct buffer *buffer)
{
	static const int sizes[] = { 200, 7, 31, 1000, 7, 7, 15, 7 };
	struct ib_cq *cq __free(cq) = loop_create_cq(buffer->pd);
	struct ib_qp *qp __free(qp) = loop_create_qp(buffer->pd, cq, IB_QPT_RC);
	int err = PTR_ERR_OR_ZERO(qp) ?: loop_connect(qp, qp->qp_num, 14);

	for (int round = 0; !err && round < ARRAY_SIZE(sizes); round++) {
		err = post_empty_writes(qp, 5 * round, 3);
		msleep(50);
		err = err ?: ib_resize_cq(cq, sizes[round]) ?:
		      post_empty_writes(qp, 5 * round + 3, 2) ?: poll_in_order(cq, 5 * round, 5);
		if (!err && cq->cqe < sizes[round])
			err = -EBADMSG;
	}
	return err;
}

/* The pieces are out of order, and none starts or ends at a page's edge. */
int loop_gather_gaps(const struct buffer *buffer)
{
	static const struct { u32 offset, length; } pieces[] = { { 901, 7 }, { 13, 100 }, { 500, 1 } };
	struct ib_mr *mr __free(mr) = ib_alloc_mr(buffer->pd, IB_MR_TYPE_SG_GAPS, 4);
	struct ib_cq *cq __free(cq) = loop_create_cq(buffer->pd);
	struct ib_qp *qp __free(qp) = loop_create_qp(buffer->pd, cq, IB_QPT_RC);
	struct ib_sge into = { buffer->dma + 2048, 1024, buffer->pd->local_dma_lkey }, from;
	struct ib_recv_wr receive = { .sg_list = &into, .num_sge = 1 };
	struct ib_send_wr send = { .sg_list = &from, .num_sge = 1, .opcode = IB_WR_SEND };
	struct ib_reg_wr reg = { .wr = { .next = &send, .opcode = IB_WR_REG_MR }, .mr = mr };
	int err = PTR_ERR_OR_ZERO(mr) ?: PTR_ERR_OR_ZERO(qp) ?: loop_connect(qp, qp->qp_num, 14);
	struct scatterlist list[ARRAY_SIZE(pieces)];
	const u8 *got = buffer->bytes + 2048;
	struct ib_wc done;

	if (err)
		return err;
	sg_init_table(list, ARRAY_SIZE(list));
	for (int i = 0; i < ARRAY_SIZE(pieces); i++) {
		sg_dma_address(&list[i]) = buffer->dma + pieces[i].offset;
		sg_dma_len(&list[i]) = pieces[i].length;
	}
	get_random_bytes(buffer->bytes, 2048);
	if (ib_map_mr_sg(mr, list, ARRAY_SIZE(list), NULL, PAGE_SIZE) != ARRAY_SIZE(list))
		return -EBADMSG;

	reg.key = mr->lkey;
	from = (struct ib_sge){ mr->iova, mr->length, mr->lkey };
	err = ib_post_recv(qp, &receive, NULL) ?: ib_post_send(qp, &reg.wr, NULL);
	for (int i = 0; !err && i < 3; i++)
		err = loop_poll(cq, IB_WC_SUCCESS, &done);
	for (int i = 0; !err && i < ARRAY_SIZE(pieces); got += pieces[i++].length)
		err = memcmp(got, buffer->bytes + pieces[i].offset, pieces[i].length) ? -EBADMSG : 0;
	return err;
}

/*
 * A kernel request cannot name an XRC SRQ, so this sends to nobody. The adapter gets as far as its
 * retries only if it found the data segment behind the XRC segment.
 */
int loop_xrc_ini(const struct buffer *buffer)
{
	struct ib_cq *cq __free(cq) = loop_create_cq(buffer->pd);
	struct ib_qp *qp __free(qp) = loop_create_qp(buffer->pd, cq, IB_QPT_XRC_INI);
	struct ib_sge sge = { buffer->dma, MESSAGE_SIZE, buffer->pd->local_dma_lkey };
	struct ib_send_wr send = { .sg_list = &sge, .num_sge = 1, .opcode = IB_WR_SEND };
	struct ib_wc done;

	return PTR_ERR_OR_ZERO(qp) ?: loop_connect(qp, 0xfffff0, 1) ?:
	       ib_post_send(qp, &send, NULL) ?: loop_poll(cq, IB_WC_RETRY_EXC_ERR, &done);
}
