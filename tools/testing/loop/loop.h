/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PLANAR_LOOP_H
#define PLANAR_LOOP_H

#include <rdma/ib_verbs.h>

#define MESSAGE_SIZE 64

DEFINE_FREE(pd, struct ib_pd *, IS_ERR(_T) ? (void)0 : (void)ib_dealloc_pd(_T));
DEFINE_FREE(cq, struct ib_cq *, IS_ERR(_T) ? (void)0 : (void)ib_destroy_cq(_T));
DEFINE_FREE(qp, struct ib_qp *, IS_ERR(_T) ? (void)0 : (void)ib_destroy_qp(_T));

/* A page that the adapter can reach. */
struct buffer {
	struct ib_pd *pd;
	u8 *bytes;
	u64 dma;
};

/* It has 16 entries. */
struct ib_cq *loop_create_cq(struct ib_pd *pd);
/* `cq` may be an error, which is passed on. */
struct ib_qp *loop_create_qp(struct ib_pd *pd, struct ib_cq *cq, enum ib_qp_type type);
/* The peer is a QP of the same port. */
int loop_connect(struct ib_qp *qp, u32 peer, u8 timeout);
/* It fails unless the next completion has that status. */
int loop_poll(struct ib_cq *cq, enum ib_wc_status status, struct ib_wc *done);
int loop_send(const struct buffer *buffer, unsigned int sends);

int loop_resize_cq(const struct buffer *buffer);
int loop_gather_gaps(const struct buffer *buffer);
int loop_xrc_ini(const struct buffer *buffer);

/* These are mistakes, which only an IOMMU shows. */
int loop_use_unmapped(const struct buffer *buffer);
int loop_write_read_only(const struct buffer *buffer);

#endif
