// SPDX-License-Identifier: GPL-2.0
/* libmlx5's flow matchers, and the flows that are made with them. */
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_verbs.h>
#include <rdma/uverbs_std_types.h>

#include "objects.h"

#define UVERBS_MODULE_NAME pmlx
#include <rdma/uverbs_named_ioctl.h>

#define MATCHER(name) MLX5_IB_ATTR_FLOW_MATCHER_##name
#define FLOW(name) MLX5_IB_ATTR_CREATE_FLOW_##name

static int UVERBS_HANDLER(MLX5_IB_METHOD_FLOW_MATCHER_CREATE)(struct uverbs_attr_bundle *attrs)
{
	struct ib_uobject *handle = uverbs_attr_get_uobject(attrs, MATCHER(CREATE_HANDLE));
	struct pmlx_matcher_attr attr = {
		.flow_type = uverbs_attr_get_enum_id(attrs, MATCHER(FLOW_TYPE)),
		.mask = uverbs_attr_get_alloced_ptr(attrs, MATCHER(MATCH_MASK)),
		.mask_size = uverbs_attr_get_len(attrs, MATCHER(MATCH_MASK)),
	};
	struct pmlx_flow_matcher *matcher;
	int err;

	err = uverbs_copy_from(&attr.priority, attrs, MATCHER(FLOW_TYPE)) ?:
	      uverbs_copy_from(&attr.criteria_enable, attrs, MATCHER(MATCH_CRITERIA)) ?:
	      uverbs_get_flags32(&attr.flags, attrs, MATCHER(FLOW_FLAGS),
				 IB_FLOW_ATTR_FLAGS_EGRESS) ?:
	      uverbs_get_const_default(&attr.ft_type, attrs, MATCHER(FT_TYPE),
				       MLX5_IB_UAPI_FLOW_TABLE_TYPE_NIC_RX) ?:
	      pmlx_create_matcher(&attr, &matcher);
	if (!err)
		handle->object = matcher;
	return err;
}

static int matcher_cleanup(struct ib_uobject *handle, enum rdma_remove_reason why,
			   struct uverbs_attr_bundle *attrs)
{
	pmlx_destroy_matcher(handle->object);
	return 0;
}

/* ib_uverbs destroys it as any other flow. */
static int UVERBS_HANDLER(MLX5_IB_METHOD_CREATE_FLOW)(struct uverbs_attr_bundle *attrs)
{
	struct ib_uobject *handle = uverbs_attr_get_uobject(attrs, FLOW(HANDLE));
	struct shim_flow *flow __free(kfree) = kzalloc(sizeof(*flow), GFP_KERNEL);
	struct ib_qp *qp = uverbs_attr_is_valid(attrs, FLOW(DEST_QP)) ?
				   uverbs_attr_get_obj(attrs, FLOW(DEST_QP)) : NULL;
	struct pmlx_matched_flow_attr attr = {
		.matcher = uverbs_attr_get_obj(attrs, FLOW(MATCHER)),
		.value = uverbs_attr_get_alloced_ptr(attrs, FLOW(MATCH_VALUE)),
		.value_size = uverbs_attr_get_len(attrs, FLOW(MATCH_VALUE)),
		.qp = qp ? to_pmlx(qp, qp->real_qp) : NULL,
		.has_tag = uverbs_attr_is_valid(attrs, FLOW(TAG)),
		.has_cap_net_raw = capable(CAP_NET_RAW),
	};
	int err;

	if (!flow)
		return -ENOMEM;
	err = uverbs_get_flags32(&attr.flags, attrs, FLOW(FLAGS),
				 FLOW(FLAGS_DEFAULT_MISS) | FLOW(FLAGS_DROP)) ?:
	      (attr.has_tag ? uverbs_copy_from(&attr.tag, attrs, FLOW(TAG)) : 0) ?:
	      pmlx_create_matched_flow(provider_of(handle->context), &attr, &flow->object);
	if (!err)
		ib_set_flow(handle, &no_free_ptr(flow)->ib, qp, handle->context->device, NULL);
	return err;
}

#define MATCH_PARAM(attribute)								\
	UVERBS_ATTR_PTR_IN(attribute, UVERBS_ATTR_SIZE(1, sizeof(struct mlx5_ib_match_params)),	\
			   UA_MANDATORY, UA_ALLOC_AND_COPY)

/* The one type that we have carries its priority. */
static const struct uverbs_attr_spec flow_types[] = {
	[MLX5_IB_FLOW_TYPE_NORMAL] = { .type = UVERBS_ATTR_TYPE_PTR_IN, UVERBS_ATTR_TYPE(u16) },
};

DECLARE_UVERBS_NAMED_METHOD(MLX5_IB_METHOD_FLOW_MATCHER_CREATE,
			    UVERBS_ATTR_IDR(MATCHER(CREATE_HANDLE), MLX5_IB_OBJECT_FLOW_MATCHER,
					    UVERBS_ACCESS_NEW, UA_MANDATORY),
			    MATCH_PARAM(MATCHER(MATCH_MASK)),
			    UVERBS_ATTR_ENUM_IN(MATCHER(FLOW_TYPE), flow_types, UA_MANDATORY),
			    UVERBS_ATTR_PTR_IN(MATCHER(MATCH_CRITERIA), UVERBS_ATTR_TYPE(u8),
					       UA_MANDATORY),
			    UVERBS_ATTR_FLAGS_IN(MATCHER(FLOW_FLAGS), enum ib_flow_flags,
						 UA_OPTIONAL),
			    UVERBS_ATTR_CONST_IN(MATCHER(FT_TYPE), enum mlx5_ib_uapi_flow_table_type,
						 UA_OPTIONAL));
DECLARE_UVERBS_NAMED_METHOD_DESTROY(MLX5_IB_METHOD_FLOW_MATCHER_DESTROY,
				    UVERBS_ATTR_IDR(MATCHER(DESTROY_HANDLE),
						    MLX5_IB_OBJECT_FLOW_MATCHER,
						    UVERBS_ACCESS_DESTROY, UA_MANDATORY));
DECLARE_UVERBS_NAMED_OBJECT(MLX5_IB_OBJECT_FLOW_MATCHER, UVERBS_TYPE_ALLOC_IDR(matcher_cleanup),
			    &UVERBS_METHOD(MLX5_IB_METHOD_FLOW_MATCHER_CREATE),
			    &UVERBS_METHOD(MLX5_IB_METHOD_FLOW_MATCHER_DESTROY));

DECLARE_UVERBS_NAMED_METHOD(MLX5_IB_METHOD_CREATE_FLOW,
			    UVERBS_ATTR_IDR(FLOW(HANDLE), UVERBS_OBJECT_FLOW, UVERBS_ACCESS_NEW,
					    UA_MANDATORY),
			    MATCH_PARAM(FLOW(MATCH_VALUE)),
			    UVERBS_ATTR_IDR(FLOW(MATCHER), MLX5_IB_OBJECT_FLOW_MATCHER,
					    UVERBS_ACCESS_READ, UA_MANDATORY),
			    UVERBS_ATTR_IDR(FLOW(DEST_QP), UVERBS_OBJECT_QP, UVERBS_ACCESS_READ),
			    UVERBS_ATTR_PTR_IN(FLOW(TAG), UVERBS_ATTR_TYPE(u32), UA_OPTIONAL),
			    UVERBS_ATTR_FLAGS_IN(FLOW(FLAGS), enum mlx5_ib_create_flow_flags,
						 UA_OPTIONAL));
ADD_UVERBS_METHODS(flow_methods, UVERBS_OBJECT_FLOW, &UVERBS_METHOD(MLX5_IB_METHOD_CREATE_FLOW));

const struct uapi_definition pmlx_matcher_defs[] = {
	UAPI_DEF_CHAIN_OBJ_TREE_NAMED(MLX5_IB_OBJECT_FLOW_MATCHER),
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_FLOW, &flow_methods),
	{},
};
