// SPDX-License-Identifier: GPL-2.0
/* The least that ib_mad needs of a provider's shim. */
#include <linux/module.h>
#include <rdma/ib_verbs.h>

#include "../ib_core.h"

#define runs(object, made) fake_verb_runs(planar_provider_of((object)->device), made)

struct fake_pd {
	struct ib_pd ib;
};

struct fake_ah {
	struct ib_ah ib;
};

struct fake_cq {
	struct ib_cq ib;
};

struct fake_qp {
	struct ib_qp ib;
};

static int fake_alloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return runs(pd, 1);
}

static int fake_dealloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return runs(pd, -1);
}

static struct ib_mr *fake_get_dma_mr(struct ib_pd *pd, int access)
{
	struct ib_mr *mr __free(kfree) = kzalloc(sizeof(*mr), GFP_KERNEL);
	int err = mr ? runs(pd, 1) : -ENOMEM;

	return err ? ERR_PTR(err) : no_free_ptr(mr);
}

static int fake_dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	runs(mr, -1);
	kfree(mr);
	return 0;
}

static int fake_create_ah(struct ib_ah *ah, struct rdma_ah_init_attr *attr, struct ib_udata *udata)
{
	return 0;
}

static int fake_destroy_ah(struct ib_ah *ah, u32 flags)
{
	return 0;
}

static int fake_create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attr,
			  struct uverbs_attr_bundle *bundle)
{
	return runs(cq, 1);
}

static int fake_destroy_cq(struct ib_cq *cq, struct ib_udata *udata)
{
	return runs(cq, -1);
}

static int fake_poll_cq(struct ib_cq *cq, int most, struct ib_wc *array)
{
	return 0;
}

static int fake_arm_cq(struct ib_cq *cq, enum ib_cq_notify_flags flags)
{
	return 0;
}

static int fake_create_qp(struct ib_qp *qp, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	qp->qp_num = attr->qp_type; /* no case has two of another type at once */
	return runs(qp, 1);
}

static int fake_modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask,
			  struct ib_udata *udata)
{
	return runs(qp, 0);
}

static int fake_destroy_qp(struct ib_qp *qp, struct ib_udata *udata)
{
	return runs(qp, -1);
}

static int fake_post_send(struct ib_qp *qp, const struct ib_send_wr *wr,
			  const struct ib_send_wr **bad_wr)
{
	*bad_wr = wr;
	return -ENETDOWN;
}

static int fake_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr,
			  const struct ib_recv_wr **bad_wr)
{
	return 0;
}

static const struct ib_device_ops verbs = {
	.owner = THIS_MODULE,
	.alloc_pd = fake_alloc_pd,
	.dealloc_pd = fake_dealloc_pd,
	.get_dma_mr = fake_get_dma_mr,
	.dereg_mr = fake_dereg_mr,
	.create_ah = fake_create_ah,
	.destroy_ah = fake_destroy_ah,
	.create_cq = fake_create_cq,
	.destroy_cq = fake_destroy_cq,
	.poll_cq = fake_poll_cq,
	.req_notify_cq = fake_arm_cq,
	.create_qp = fake_create_qp,
	.modify_qp = fake_modify_qp,
	.destroy_qp = fake_destroy_qp,
	.post_send = fake_post_send,
	.post_recv = fake_post_recv,

	INIT_RDMA_OBJ_SIZE(ib_pd, fake_pd, ib),
	INIT_RDMA_OBJ_SIZE(ib_ah, fake_ah, ib),
	INIT_RDMA_OBJ_SIZE(ib_cq, fake_cq, ib),
	INIT_RDMA_OBJ_SIZE(ib_qp, fake_qp, ib),
};

const struct ib_device_ops *const fake_verbs[] = { &verbs, NULL };

const struct ib_device_ops *const *fake_verbs_without(u32 index)
{
	static unsigned long members[sizeof(verbs) / sizeof(unsigned long)];
	static const struct ib_device_ops *const tables[] = { (void *)members, NULL };

	memcpy(members, &verbs, sizeof(verbs));
	for (size_t at = 0; at < ARRAY_SIZE(members); at++) {
		if (members[at] && members[at] != (unsigned long)THIS_MODULE && index-- == 0) {
			members[at] = 0;
			return tables;
		}
	}
	return NULL;
}
