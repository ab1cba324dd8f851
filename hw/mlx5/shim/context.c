// SPDX-License-Identifier: GPL-2.0
/* A process's context, and the ioctl methods that libmlx5 adds to the standard. */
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
	return pmlx_query_device(user_of(device, udata));
}

static int shim_alloc_ucontext(struct ib_ucontext *context, struct ib_udata *udata)
{
	return pmlx_context_create(provider_of(context), user_of(context->device, udata),
				   &behind(ucontext, context));
}

static void shim_dealloc_ucontext(struct ib_ucontext *context)
{
	pmlx_context_destroy(behind(ucontext, context));
}

/* That it exists lets ib_core take a device from its processes. It unmaps their pages itself. */
static void shim_disassociate_ucontext(struct ib_ucontext *context)
{
}

static int shim_query_ucontext(struct ib_ucontext *context, struct uverbs_attr_bundle *attrs)
{
	int room = uverbs_attr_get_len(attrs, MLX5_IB_ATTR_QUERY_CONTEXT_RESP_UCTX);
	struct pmlx_abi_context_reply reply;

	if (room < 0)
		return room;
	reply = pmlx_context_describe(behind(ucontext, context), room);
	return uverbs_copy_to_struct_or_zero(attrs, MLX5_IB_ATTR_QUERY_CONTEXT_RESP_UCTX, &reply,
					     sizeof(reply));
}

const struct ib_device_ops pmlx_context_verbs = {
	.uverbs_abi_ver = PMLX_IB_UVERBS_ABI_VERSION,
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
	u32 number = pmlx_pd_number(behind(pd, pd));

	return uverbs_copy_to(attrs, MLX5_IB_ATTR_QUERY_PD_RESP_PDN, &number, sizeof(number));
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
		return -EINVAL;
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

ADD_UVERBS_ATTRIBUTES_SIMPLE(context_reply, UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_CONTEXT,
			     UVERBS_ATTR_PTR_OUT(MLX5_IB_ATTR_QUERY_CONTEXT_RESP_UCTX,
						 UVERBS_ATTR_STRUCT(struct pmlx_abi_context_reply,
								    dump_fill_mkey),
						 UA_MANDATORY));
ADD_UVERBS_ATTRIBUTES_SIMPLE(cq_page, UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_CREATE,
			     UVERBS_ATTR_PTR_IN(MLX5_IB_ATTR_CREATE_CQ_UAR_INDEX,
						UVERBS_ATTR_TYPE(u32), UA_OPTIONAL));

const struct uapi_definition pmlx_user_methods[] = {
	UAPI_DEF_CHAIN(pmlx_page_methods),
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_PD, &pd_methods),
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_DEVICE, &device_methods),
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_DEVICE, &context_reply),
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_CQ, &cq_page),
	{},
};
