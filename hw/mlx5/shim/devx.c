// SPDX-License-Identifier: GPL-2.0
/* The one method of DEVX that libmlx5 uses without a DEVX context. */
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_verbs.h>
#include <rdma/uverbs_std_types.h>

#include "objects.h"

#define UVERBS_MODULE_NAME pmlx
#include <rdma/uverbs_named_ioctl.h>

#define HEADER(layout) UVERBS_ATTR_MIN_SIZE(MLX5_ST_SZ_BYTES(layout))

static int UVERBS_HANDLER(MLX5_IB_METHOD_DEVX_OTHER)(struct uverbs_attr_bundle *attrs)
{
	const void *in = uverbs_attr_get_alloced_ptr(attrs, MLX5_IB_ATTR_DEVX_OTHER_CMD_IN);
	int inlen = uverbs_attr_get_len(attrs, MLX5_IB_ATTR_DEVX_OTHER_CMD_IN);
	int outlen = uverbs_attr_get_len(attrs, MLX5_IB_ATTR_DEVX_OTHER_CMD_OUT);
	struct ib_ucontext *context = ib_uverbs_get_ucontext(attrs);
	void *out = uverbs_zalloc(attrs, outlen);

	return PTR_ERR_OR_ZERO(context) ?: PTR_ERR_OR_ZERO(out) ?:
	       pmlx_devx_other(provider_of(context), in, inlen, out, outlen) ?:
	       uverbs_copy_to(attrs, MLX5_IB_ATTR_DEVX_OTHER_CMD_OUT, out, outlen);
}

DECLARE_UVERBS_NAMED_METHOD(MLX5_IB_METHOD_DEVX_OTHER,
			    UVERBS_ATTR_PTR_IN(MLX5_IB_ATTR_DEVX_OTHER_CMD_IN,
					       HEADER(general_obj_in_cmd_hdr), UA_MANDATORY,
					       UA_ALLOC_AND_COPY),
			    UVERBS_ATTR_PTR_OUT(MLX5_IB_ATTR_DEVX_OTHER_CMD_OUT,
						HEADER(general_obj_out_cmd_hdr), UA_MANDATORY));
DECLARE_UVERBS_GLOBAL_METHODS(MLX5_IB_OBJECT_DEVX, &UVERBS_METHOD(MLX5_IB_METHOD_DEVX_OTHER));

const struct uapi_definition pmlx_devx_defs[] = {
	UAPI_DEF_CHAIN_OBJ_TREE_NAMED(MLX5_IB_OBJECT_DEVX),
	{},
};
