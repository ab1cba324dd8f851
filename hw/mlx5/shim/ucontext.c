// SPDX-License-Identifier: GPL-2.0
/* A process's ucontext, and the ioctl methods that libmlx5 adds to the standard. */
#include <rdma/mlx5-abi.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_verbs.h>
#include <rdma/uverbs_std_types.h>

#include "objects.h"

#define UVERBS_MODULE_NAME pmlx
#include <rdma/uverbs_named_ioctl.h>

static int shim_query_device(struct ib_device *device, struct ib_device_attr *attr,
			     struct ib_udata *udata)
{
	return pmlx_query_device(planar_provider_of(device), udata_of(device, udata));
}

static int shim_alloc_ucontext(struct ib_ucontext *context, struct ib_udata *udata)
{
	return pmlx_alloc_ucontext(provider_of(context), udata_of(context->device, udata),
				   &to_pmlx(ucontext, context));
}

static void shim_dealloc_ucontext(struct ib_ucontext *context)
{
	pmlx_dealloc_ucontext(to_pmlx(ucontext, context));
}

/* That it exists lets ib_core take a device from its processes. It unmaps their pages itself. */
static void shim_disassociate_ucontext(struct ib_ucontext *context)
{
}

static int shim_query_ucontext(struct ib_ucontext *context, struct uverbs_attr_bundle *attrs)
{
	int outlen = uverbs_attr_get_len(attrs, MLX5_IB_ATTR_QUERY_CONTEXT_RESP_UCTX);
	struct mlx5_ib_alloc_ucontext_resp resp = {};

	if (outlen < 0)
		return outlen;
	pmlx_query_ucontext(to_pmlx(ucontext, context), outlen, &resp);
	return uverbs_copy_to_struct_or_zero(attrs, MLX5_IB_ATTR_QUERY_CONTEXT_RESP_UCTX, &resp,
					     sizeof(resp));
}

const struct ib_device_ops pmlx_ucontext_ops = {
	.uverbs_abi_ver = MLX5_IB_UVERBS_ABI_VERSION,
	.query_device = shim_query_device,
	.alloc_ucontext = shim_alloc_ucontext,
	.dealloc_ucontext = shim_dealloc_ucontext,
	.disassociate_ucontext = shim_disassociate_ucontext,
	.query_ucontext = shim_query_ucontext,
	.size_ib_ucontext = sizeof(struct shim_ucontext),
};

static int UVERBS_HANDLER(MLX5_IB_METHOD_PD_QUERY)(struct uverbs_attr_bundle *attrs)
{
	struct ib_pd *pd = uverbs_attr_get_obj(attrs, MLX5_IB_ATTR_QUERY_PD_HANDLE);
	u32 pdn = pmlx_pdn(to_pmlx(pd, pd));

	return uverbs_copy_to(attrs, MLX5_IB_ATTR_QUERY_PD_RESP_PDN, &pdn, sizeof(pdn));
}

/* All that it can tell is about switchdev, so the reply is empty. */
static int UVERBS_HANDLER(MLX5_IB_METHOD_QUERY_PORT)(struct uverbs_attr_bundle *attrs)
{
	struct ib_ucontext *context = ib_uverbs_get_ucontext(attrs);
	struct mlx5_ib_uapi_query_port reply = {};
	u32 port;
	int err;

	err = PTR_ERR_OR_ZERO(context) ?:
	      uverbs_copy_from(&port, attrs, MLX5_IB_ATTR_QUERY_PORT_PORT_NUM);
	if (err)
		return err;
	if (!rdma_is_port_valid(context->device, port))
		return planar_refuse(-EINVAL, "port_num %u of %u", port,
				     context->device->phys_port_cnt);
	return uverbs_copy_to_struct_or_zero(attrs, MLX5_IB_ATTR_QUERY_PORT, &reply, sizeof(reply));
}

DECLARE_UVERBS_NAMED_METHOD(MLX5_IB_METHOD_PD_QUERY,
			    UVERBS_ATTR_IDR(MLX5_IB_ATTR_QUERY_PD_HANDLE, UVERBS_OBJECT_PD,
					    UVERBS_ACCESS_READ, UA_MANDATORY),
			    UVERBS_ATTR_PTR_OUT(MLX5_IB_ATTR_QUERY_PD_RESP_PDN,
						UVERBS_ATTR_TYPE(u32), UA_MANDATORY));
ADD_UVERBS_METHODS(pd_methods, UVERBS_OBJECT_PD, &UVERBS_METHOD(MLX5_IB_METHOD_PD_QUERY));

DECLARE_UVERBS_NAMED_METHOD(MLX5_IB_METHOD_QUERY_PORT,
			    UVERBS_ATTR_PTR_IN(MLX5_IB_ATTR_QUERY_PORT_PORT_NUM,
					       UVERBS_ATTR_TYPE(u32), UA_MANDATORY),
			    UVERBS_ATTR_PTR_OUT(MLX5_IB_ATTR_QUERY_PORT,
						UVERBS_ATTR_STRUCT(struct mlx5_ib_uapi_query_port,
								   reg_c0),
						UA_MANDATORY));
ADD_UVERBS_METHODS(device_methods, UVERBS_OBJECT_DEVICE, &UVERBS_METHOD(MLX5_IB_METHOD_QUERY_PORT));

#define UCONTEXT_RESP UVERBS_ATTR_STRUCT(struct mlx5_ib_alloc_ucontext_resp, dump_fill_mkey)
ADD_UVERBS_ATTRIBUTES_SIMPLE(query_context_attrs, UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_CONTEXT,
			     UVERBS_ATTR_PTR_OUT(MLX5_IB_ATTR_QUERY_CONTEXT_RESP_UCTX,
						 UCONTEXT_RESP, UA_MANDATORY));
ADD_UVERBS_ATTRIBUTES_SIMPLE(create_cq_attrs, UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_CREATE,
			     UVERBS_ATTR_PTR_IN(MLX5_IB_ATTR_CREATE_CQ_UAR_INDEX,
						UVERBS_ATTR_TYPE(u32), UA_OPTIONAL));

const struct uapi_definition pmlx_uapi_defs[] = {
	UAPI_DEF_CHAIN(pmlx_uar_defs),
	UAPI_DEF_CHAIN(pmlx_dm_defs),
	UAPI_DEF_CHAIN(pmlx_devx_defs),
	UAPI_DEF_CHAIN(pmlx_matcher_defs),
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_PD, &pd_methods),
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_DEVICE, &device_methods),
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_DEVICE, &query_context_attrs),
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_CQ, &create_cq_attrs),
	{},
};
