// SPDX-License-Identifier: GPL-2.0
/* The UARs that a process allocates. */
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_verbs.h>
#include <rdma/uverbs_std_types.h>

#include "objects.h"

#define UVERBS_MODULE_NAME pmlx
#include <rdma/uverbs_named_ioctl.h>

static int UVERBS_HANDLER(MLX5_IB_METHOD_UAR_OBJ_ALLOC)(struct uverbs_attr_bundle *attrs)
{
	struct ib_uobject *handle;
	struct pmlx_uar_entry uar;
	struct bar_entry *entry;
	u32 type, length = PAGE_SIZE;
	u64 offset;
	int err;

	handle = uverbs_attr_get_uobject(attrs, MLX5_IB_ATTR_UAR_OBJ_ALLOC_HANDLE);
	err = uverbs_get_const(&type, attrs, MLX5_IB_ATTR_UAR_OBJ_ALLOC_TYPE) ?:
	      pmlx_alloc_uar(to_pmlx(ucontext, handle->context), type, &uar);
	if (err)
		return err;
	entry = pmlx_insert_bar_entry(handle->context, (struct bar_entry){
		.bar_page = uar.bar_page,
		.is_write_combining = uar.is_write_combining,
		.uar = uar.uar,
	}, PAGE_SIZE, PMLX_FIRST_UAR_PGOFF, U32_MAX);
	if (IS_ERR(entry))
		return PTR_ERR(entry);
	handle->object = entry;
	uverbs_finalize_uobj_create(attrs, MLX5_IB_ATTR_UAR_OBJ_ALLOC_HANDLE);
	offset = rdma_user_mmap_get_offset(&entry->ib);
	return uverbs_copy_to(attrs, MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_OFFSET, &offset,
			      sizeof(offset)) ?:
	       uverbs_copy_to(attrs, MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_LENGTH, &length,
			      sizeof(length)) ?:
	       uverbs_copy_to(attrs, MLX5_IB_ATTR_UAR_OBJ_ALLOC_PAGE_ID, &uar.index,
			      sizeof(uar.index));
}

static int uar_obj_cleanup(struct ib_uobject *handle, enum rdma_remove_reason why,
			   struct uverbs_attr_bundle *attrs)
{
	rdma_user_mmap_entry_remove(&((struct bar_entry *)handle->object)->ib);
	return 0;
}

DECLARE_UVERBS_NAMED_METHOD(MLX5_IB_METHOD_UAR_OBJ_ALLOC,
			    UVERBS_ATTR_IDR(MLX5_IB_ATTR_UAR_OBJ_ALLOC_HANDLE, MLX5_IB_OBJECT_UAR,
					    UVERBS_ACCESS_NEW, UA_MANDATORY),
			    UVERBS_ATTR_CONST_IN(MLX5_IB_ATTR_UAR_OBJ_ALLOC_TYPE,
						 enum mlx5_ib_uapi_uar_alloc_type, UA_MANDATORY),
			    GIVES(MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_OFFSET, u64),
			    GIVES(MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_LENGTH, u32),
			    GIVES(MLX5_IB_ATTR_UAR_OBJ_ALLOC_PAGE_ID, u32));
DECLARE_UVERBS_NAMED_METHOD_DESTROY(MLX5_IB_METHOD_UAR_OBJ_DESTROY,
				    UVERBS_ATTR_IDR(MLX5_IB_ATTR_UAR_OBJ_DESTROY_HANDLE,
						    MLX5_IB_OBJECT_UAR, UVERBS_ACCESS_DESTROY,
						    UA_MANDATORY));
DECLARE_UVERBS_NAMED_OBJECT(MLX5_IB_OBJECT_UAR, UVERBS_TYPE_ALLOC_IDR(uar_obj_cleanup),
			    &UVERBS_METHOD(MLX5_IB_METHOD_UAR_OBJ_ALLOC),
			    &UVERBS_METHOD(MLX5_IB_METHOD_UAR_OBJ_DESTROY));

const struct uapi_definition pmlx_uar_defs[] = {
	UAPI_DEF_CHAIN_OBJ_TREE_NAMED(MLX5_IB_OBJECT_UAR),
	{},
};
