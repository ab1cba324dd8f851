// SPDX-License-Identifier: GPL-2.0
/* The verbs that ib_mad needs, and those with which a process opens the device. No cable leaves it. */
#include <linux/module.h>

#include <planar/compat.h>

#include "example.h"

struct example_context {
	struct ib_ucontext ib;
};

struct example_pd {
	struct ib_pd ib;
};

struct example_ah {
	struct ib_ah ib;
};

struct example_cq {
	struct ib_cq ib;
};

struct example_qp {
	struct ib_qp ib;
};

static int example_alloc_ucontext(struct ib_ucontext *context, struct ib_udata *udata)
{
	return 0;
}

static void example_dealloc_ucontext(struct ib_ucontext *context)
{
}

/* Only a process has `udata`. It carries what the provider's library and the driver tell each other. */
static int example_alloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	u32 number = example_next_number(planar_provider_of(pd->device));

	if (!udata)
		return 0;
	if (udata->outlen < sizeof(number))
		return -EINVAL;
	return ib_copy_to_udata(udata, &number, sizeof(number));
}

static int example_dealloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return 0;
}

static struct ib_mr *example_get_dma_mr(struct ib_pd *pd, int access)
{
	return kzalloc(sizeof(struct ib_mr), GFP_KERNEL) ?: ERR_PTR(-ENOMEM);
}

static int example_dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	kfree(mr);
	return 0;
}

static int example_create_ah(struct ib_ah *ah, struct rdma_ah_init_attr *attr,
			     struct ib_udata *udata)
{
	return 0;
}

static int example_destroy_ah(struct ib_ah *ah, u32 flags)
{
	return 0;
}

static int example_create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attr,
			     struct uverbs_attr_bundle *bundle)
{
	return 0;
}

static int example_destroy_cq(struct ib_cq *cq, struct ib_udata *udata)
{
	return 0;
}

static int example_poll_cq(struct ib_cq *cq, int most, struct ib_wc *array)
{
	return 0;
}

static int example_arm_cq(struct ib_cq *cq, enum ib_cq_notify_flags flags)
{
	return 0;
}

static int example_create_qp(struct ib_qp *qp, struct ib_qp_init_attr *attr,
			     struct ib_udata *udata)
{
	if (attr->qp_type != IB_QPT_SMI && attr->qp_type != IB_QPT_GSI)
		return -EOPNOTSUPP;
	qp->qp_num = attr->qp_type == IB_QPT_GSI;
	return 0;
}

static int example_modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask,
			     struct ib_udata *udata)
{
	return 0;
}

static int example_destroy_qp(struct ib_qp *qp, struct ib_udata *udata)
{
	return 0;
}

static int example_post_send(struct ib_qp *qp, const struct ib_send_wr *wr,
			     const struct ib_send_wr **bad_wr)
{
	*bad_wr = wr;
	return -ENETDOWN;
}

static int example_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr,
			     const struct ib_recv_wr **bad_wr)
{
	return 0;
}

static const struct ib_device_ops verbs = {
	.owner = THIS_MODULE,
	.uverbs_abi_ver = 1,
	.alloc_ucontext = example_alloc_ucontext,
	.dealloc_ucontext = example_dealloc_ucontext,
	.alloc_pd = example_alloc_pd,
	.dealloc_pd = example_dealloc_pd,
	.get_dma_mr = example_get_dma_mr,
	.dereg_mr = example_dereg_mr,
	.create_ah = example_create_ah,
	.destroy_ah = example_destroy_ah,
	.create_cq = example_create_cq,
	.destroy_cq = example_destroy_cq,
	.poll_cq = example_poll_cq,
	.req_notify_cq = example_arm_cq,
	.create_qp = example_create_qp,
	.modify_qp = example_modify_qp,
	.destroy_qp = example_destroy_qp,
	.post_send = example_post_send,
	.post_recv = example_post_recv,

	INIT_RDMA_OBJ_SIZE(ib_ucontext, example_context, ib),
	INIT_RDMA_OBJ_SIZE(ib_pd, example_pd, ib),
	INIT_RDMA_OBJ_SIZE(ib_ah, example_ah, ib),
	INIT_RDMA_OBJ_SIZE(ib_cq, example_cq, ib),
	INIT_RDMA_OBJ_SIZE(ib_qp, example_qp, ib),
};

const struct ib_device_ops *const example_verbs[] = { &verbs, NULL };
