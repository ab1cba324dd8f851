// SPDX-License-Identifier: GPL-2.0
/* The adapter's pages that a process maps: the UARs that it allocates, and the clock. */
#include <linux/mlx5/driver.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_verbs.h>
#include <rdma/uverbs_std_types.h>

#include "objects.h"

#define UVERBS_MODULE_NAME pmlx
#include <rdma/uverbs_named_ioctl.h>

struct uar_mmap_entry {
	struct rdma_user_mmap_entry ib;
	struct pmlx_uar_entry uar;
};

static int map_bar(struct ib_ucontext *context, struct vm_area_struct *vma, u32 page,
		   pgprot_t protection, struct rdma_user_mmap_entry *entry)
{
	phys_addr_t bar = pmlx_mdev_of(provider_of(context))->bar_addr;

	return rdma_user_mmap_io(context, vma, PHYS_PFN(bar) + page, PAGE_SIZE, protection, entry);
}

static int map_uar(struct ib_ucontext *context, struct vm_area_struct *vma)
{
	struct rdma_user_mmap_entry *entry = rdma_user_mmap_entry_get(context, vma);
	const struct pmlx_uar_entry *uar;
	int err;

	if (!entry)
		return planar_refuse(-EINVAL, "no UAR has the mmap offset %#lx", vma->vm_pgoff);
	uar = &container_of(entry, struct uar_mmap_entry, ib)->uar;
	err = map_bar(context, vma, uar->bar_page,
		      uar->is_write_combining ? pgprot_writecombine(vma->vm_page_prot) :
						pgprot_noncached(vma->vm_page_prot), entry);
	rdma_user_mmap_entry_put(entry);
	return err;
}

static int shim_mmap(struct ib_ucontext *context, struct vm_area_struct *vma)
{
	const struct pmlx_mmap_request request = {
		.pgoff = vma->vm_pgoff,
		.npages = vma_pages(vma),
		.is_shared = vma->vm_flags & VM_SHARED,
		.is_read_only = !(vma->vm_flags & (VM_WRITE | VM_EXEC)),
	};
	struct pmlx_mmap_target target;
	int err;

	err = pmlx_mmap(to_pmlx(ucontext, context), &request, &target);
	if (err)
		return err;
	if (target.kind == PMLX_MMAP_UAR)
		return map_uar(context, vma);
	vm_flags_clear(vma, VM_MAYWRITE);
	if (target.kind == PMLX_MMAP_CORE_CLOCK)
		return map_bar(context, vma, target.bar_page,
			       pgprot_noncached(vma->vm_page_prot), NULL);
	return vm_insert_page(vma, vma->vm_start,
			      virt_to_page(pmlx_mdev_of(provider_of(context))->clock_info));
}

/* ib_core calls this once the UAR's handle is destroyed, and nothing maps it any more. */
static void shim_mmap_free(struct rdma_user_mmap_entry *ib)
{
	struct uar_mmap_entry *entry = container_of(ib, struct uar_mmap_entry, ib);

	pmlx_free_uar(to_pmlx(ucontext, ib->ucontext), entry->uar.uar);
	kfree(entry);
}

const struct ib_device_ops pmlx_uar_ops = {
	.mmap = shim_mmap,
	.mmap_free = shim_mmap_free,
};

static struct uar_mmap_entry *alloc_uar_entry(struct ib_ucontext *context, u32 type)
{
	struct uar_mmap_entry *entry __free(kfree) = kzalloc(sizeof(*entry), GFP_KERNEL);
	int err;

	if (!entry)
		return ERR_PTR(-ENOMEM);
	err = pmlx_alloc_uar(to_pmlx(ucontext, context), type, &entry->uar);
	if (err)
		return ERR_PTR(err);
	err = rdma_user_mmap_entry_insert_range(context, &entry->ib, PAGE_SIZE,
						PMLX_FIRST_UAR_PGOFF, U32_MAX);
	if (err) {
		pmlx_free_uar(to_pmlx(ucontext, context), entry->uar.uar);
		return ERR_PTR(err);
	}
	return no_free_ptr(entry);
}

static int UVERBS_HANDLER(MLX5_IB_METHOD_UAR_OBJ_ALLOC)(struct uverbs_attr_bundle *attrs)
{
	struct ib_uobject *handle;
	struct uar_mmap_entry *entry;
	u32 type, length = PAGE_SIZE;
	u64 offset;
	int err;

	handle = uverbs_attr_get_uobject(attrs, MLX5_IB_ATTR_UAR_OBJ_ALLOC_HANDLE);
	err = uverbs_get_const(&type, attrs, MLX5_IB_ATTR_UAR_OBJ_ALLOC_TYPE);
	if (err)
		return err;
	entry = alloc_uar_entry(handle->context, type);
	if (IS_ERR(entry))
		return PTR_ERR(entry);
	handle->object = entry;
	uverbs_finalize_uobj_create(attrs, MLX5_IB_ATTR_UAR_OBJ_ALLOC_HANDLE);
	offset = rdma_user_mmap_get_offset(&entry->ib);
	return uverbs_copy_to(attrs, MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_OFFSET, &offset,
			      sizeof(offset)) ?:
	       uverbs_copy_to(attrs, MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_LENGTH, &length,
			      sizeof(length)) ?:
	       uverbs_copy_to(attrs, MLX5_IB_ATTR_UAR_OBJ_ALLOC_PAGE_ID, &entry->uar.index,
			      sizeof(entry->uar.index));
}

static int uar_obj_cleanup(struct ib_uobject *handle, enum rdma_remove_reason why,
			   struct uverbs_attr_bundle *attrs)
{
	rdma_user_mmap_entry_remove(&((struct uar_mmap_entry *)handle->object)->ib);
	return 0;
}

#define GIVES(attribute, type) UVERBS_ATTR_PTR_OUT(attribute, UVERBS_ATTR_TYPE(type), UA_MANDATORY)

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
