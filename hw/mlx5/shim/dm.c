// SPDX-License-Identifier: GPL-2.0
/* Device memory. */
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_verbs.h>
#include <rdma/uverbs_std_types.h>

#include "objects.h"

#define UVERBS_MODULE_NAME pmlx
#include <rdma/uverbs_named_ioctl.h>

/* libmlx5 adds the page's index to the first offset of device memory. */
static int tell_place(struct uverbs_attr_bundle *attrs, const struct bar_entry *entry,
		      u16 offset_attr, u16 index_attr)
{
	u16 page_index = entry->ib.start_pgoff - PMLX_FIRST_DM_PGOFF;
	u64 start_offset = pmlx_get_dm_place(entry->dm).offset;

	return uverbs_copy_to(attrs, offset_attr, &start_offset, sizeof(start_offset)) ?:
	       uverbs_copy_to(attrs, index_attr, &page_index, sizeof(page_index));
}

static struct ib_dm *shim_alloc_dm(struct ib_device *device, struct ib_ucontext *context,
				   struct ib_dm_alloc_attr *attr, struct uverbs_attr_bundle *attrs)
{
	struct shim_dm *dm __free(kfree) = kzalloc(sizeof(*dm), GFP_KERNEL);
	struct bar_entry entry = { .is_write_combining = true };
	u32 type;
	int err;

	if (!dm)
		return ERR_PTR(-ENOMEM);
	err = uverbs_get_const_default(&type, attrs, MLX5_IB_ATTR_ALLOC_DM_REQ_TYPE,
				       MLX5_IB_UAPI_DM_TYPE_MEMIC) ?:
	      pmlx_alloc_dm(planar_provider_of(device), type, attr->length, attr->alignment,
			    &entry.dm);
	if (err)
		return ERR_PTR(err);
	entry.bar_page = pmlx_get_dm_place(entry.dm).bar_page;
	dm->entry = pmlx_insert_bar_entry(context, entry, pmlx_get_dm_place(entry.dm).size,
					  PMLX_FIRST_DM_PGOFF,
					  PMLX_FIRST_DM_PGOFF + PMLX_DM_PGOFFS);
	if (IS_ERR(dm->entry))
		return ERR_CAST(dm->entry);
	err = tell_place(attrs, dm->entry, MLX5_IB_ATTR_ALLOC_DM_RESP_START_OFFSET,
			 MLX5_IB_ATTR_ALLOC_DM_RESP_PAGE_INDEX);
	if (err)
		rdma_user_mmap_entry_remove(&dm->entry->ib);
	return err ? ERR_PTR(err) : &no_free_ptr(dm)->ib;
}

static int shim_dealloc_dm(struct ib_dm *dm, struct uverbs_attr_bundle *attrs)
{
	rdma_user_mmap_entry_remove(&to_bar_entry(dm)->ib);
	kfree(container_of(dm, struct shim_dm, ib));
	return 0;
}

const struct ib_device_ops pmlx_dm_ops = {
	.alloc_dm = shim_alloc_dm,
	.dealloc_dm = shim_dealloc_dm,
};

/* A process that shares the ucontext imports the memory with this. */
static int UVERBS_HANDLER(MLX5_IB_METHOD_DM_QUERY)(struct uverbs_attr_bundle *attrs)
{
	struct ib_dm *dm = uverbs_attr_get_obj(attrs, MLX5_IB_ATTR_QUERY_DM_REQ_HANDLE);
	u64 length = dm->length;

	return tell_place(attrs, to_bar_entry(dm), MLX5_IB_ATTR_QUERY_DM_RESP_START_OFFSET,
			  MLX5_IB_ATTR_QUERY_DM_RESP_PAGE_INDEX) ?:
	       uverbs_copy_to(attrs, MLX5_IB_ATTR_QUERY_DM_RESP_LENGTH, &length, sizeof(length));
}

DECLARE_UVERBS_NAMED_METHOD(MLX5_IB_METHOD_DM_QUERY,
			    UVERBS_ATTR_IDR(MLX5_IB_ATTR_QUERY_DM_REQ_HANDLE, UVERBS_OBJECT_DM,
					    UVERBS_ACCESS_READ, UA_MANDATORY),
			    GIVES(MLX5_IB_ATTR_QUERY_DM_RESP_START_OFFSET, u64),
			    GIVES(MLX5_IB_ATTR_QUERY_DM_RESP_PAGE_INDEX, u16),
			    GIVES(MLX5_IB_ATTR_QUERY_DM_RESP_LENGTH, u64));
ADD_UVERBS_METHODS(dm_methods, UVERBS_OBJECT_DM, &UVERBS_METHOD(MLX5_IB_METHOD_DM_QUERY));

ADD_UVERBS_ATTRIBUTES_SIMPLE(alloc_dm_attrs, UVERBS_OBJECT_DM, UVERBS_METHOD_DM_ALLOC,
			     GIVES(MLX5_IB_ATTR_ALLOC_DM_RESP_START_OFFSET, u64),
			     UVERBS_ATTR_PTR_OUT(MLX5_IB_ATTR_ALLOC_DM_RESP_PAGE_INDEX,
						 UVERBS_ATTR_TYPE(u16), UA_OPTIONAL),
			     UVERBS_ATTR_CONST_IN(MLX5_IB_ATTR_ALLOC_DM_REQ_TYPE,
						  enum mlx5_ib_uapi_dm_type, UA_OPTIONAL));

const struct uapi_definition pmlx_dm_defs[] = {
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_DM, &alloc_dm_attrs),
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_DM, &dm_methods),
	{},
};
