// SPDX-License-Identifier: GPL-2.0
/*
 * The verbs that ib_mad starts a port with. The core admits QPs, and watches the rest because
 * ib_core drops a client's error. All other verbs go straight to the provider.
 */
#include <net/netlink.h>
#include <rdma/rdma_netlink.h>

#include <planar/compat.h>

#include "device.h"

static int shim_alloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	struct shim_device *shim = to_shim(pd->device);

	return planar_core_after_create(shim->core, provider_verb(shim, alloc_pd)(pd, udata));
}

static struct ib_mr *shim_get_dma_mr(struct ib_pd *pd, int access)
{
	struct shim_device *shim = to_shim(pd->device);
	struct ib_mr *mr = provider_verb(shim, get_dma_mr)(pd, access);

	planar_core_after_create(shim->core, PTR_ERR_OR_ZERO(mr));
	return mr;
}

static int shim_create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attr,
			  struct uverbs_attr_bundle *bundle)
{
	struct shim_device *shim = to_shim(cq->device);

	return planar_core_after_create(shim->core,
					provider_verb(shim, create_cq)(cq, attr, bundle));
}

static int shim_create_qp(struct ib_qp *qp, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	struct shim_device *shim = to_shim(qp->device);

	return planar_core_before_create_qp(shim->core, attr->port_num, attr->qp_type, udata) ?:
	       planar_core_after_create(shim->core,
					provider_verb(shim, create_qp)(qp, attr, udata));
}

static int shim_modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask,
			  struct ib_udata *udata)
{
	struct shim_device *shim = to_shim(qp->device);
	struct planar_qp_modification modification = {
		.qp_type = qp->qp_type,
		.qp_port = qp->port,
		.attr_mask = mask,
		.port_num = attr->port_num,
		.qp_state = attr->qp_state,
	};
	int err = planar_core_before_modify_qp(shim->core, modification) ?:
		  provider_verb(shim, modify_qp)(qp, attr, mask, udata);

	return planar_core_after_modify_qp(shim->core, modification, err);
}

static int shim_destroy_qp(struct ib_qp *qp, struct ib_udata *udata)
{
	struct shim_device *shim = to_shim(qp->device);

	planar_core_before_destroy_qp(shim->core, qp->port, qp->qp_type);
	return provider_verb(shim, destroy_qp)(qp, udata);
}

/*
 * ib_core has put the low byte of the QP's type, which for a driver QP means nothing. Readers take
 * the last RES_TYPE attribute, so ours overrides ib_core's. Only the provider knows what a
 * process's IB_QPT_DRIVER is.
 */
static int shim_fill_res_qp_entry(struct sk_buff *message, struct ib_qp *qp)
{
	const char *name = planar_core_driver_qp_name(to_core(qp->device), qp->qp_type);
	typeof(shim_fill_res_qp_entry) *provider =
		provider_verb(to_shim(qp->device), fill_res_qp_entry);

	if (!name)
		return provider ? provider(message, qp) : 0;
	return nla_put_string(message, RDMA_NLDEV_ATTR_RES_SUBTYPE, name) ?:
	       nla_put_u8(message, RDMA_NLDEV_ATTR_RES_TYPE, IB_QPT_DRIVER);
}

const struct ib_device_ops planar_wrapped_verbs = {
	.fill_res_qp_entry = shim_fill_res_qp_entry,
	.alloc_pd = shim_alloc_pd,
	.get_dma_mr = shim_get_dma_mr,
	.create_cq = shim_create_cq,
	.create_qp = shim_create_qp,
	.modify_qp = shim_modify_qp,
	.destroy_qp = shim_destroy_qp,
};

static struct ib_mr *no_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
				struct ib_udata *udata)
{
	return ERR_PTR(planar_refuse(-EOPNOTSUPP, "the provider has no reg_user_mr"));
}

static struct ib_mr *no_user_mr_dmah(struct ib_pd *pd, u64 start, u64 length, u64 iova,
				     int access, struct ib_dmah *dmah, struct ib_udata *udata)
{
	return no_user_mr(pd, start, length, iova, access, udata);
}

/* Without reg_user_mr, ib_core offers a device to no client in the kernel, not even ib_mad. */
const struct ib_device_ops planar_fallback_verbs = {
	.reg_user_mr = COMPAT_REG_USER_MR(no_user_mr, no_user_mr_dmah),
};
