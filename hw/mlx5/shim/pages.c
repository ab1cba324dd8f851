// SPDX-License-Identifier: GPL-2.0
/* The adapter's pages in a process: doorbells, which it allocates, and the clock. */
#include <linux/mlx5/driver.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_verbs.h>
#include <rdma/uverbs_std_types.h>

#include "objects.h"

#define UVERBS_MODULE_NAME pmlx
#include <rdma/uverbs_named_ioctl.h>

struct page_entry {
	struct rdma_user_mmap_entry ib;
	struct pmlx_page_facts facts;
};

static int map_bar(struct ib_ucontext *context, struct vm_area_struct *vma, u32 page,
		   pgprot_t protection, struct rdma_user_mmap_entry *entry)
{
	phys_addr_t bar = pmlx_function_of(provider_of(context))->bar_addr;

	return rdma_user_mmap_io(context, vma, PHYS_PFN(bar) + page, PAGE_SIZE, protection, entry);
}

static int map_doorbells(struct ib_ucontext *context, struct vm_area_struct *vma)
{
	struct rdma_user_mmap_entry *entry = rdma_user_mmap_entry_get(context, vma);
	const struct pmlx_page_facts *facts;
	int err;

	if (!entry)
		return -EINVAL;
	facts = &container_of(entry, struct page_entry, ib)->facts;
	err = map_bar(context, vma, facts->page_in_bar,
		      facts->combines_writes ? pgprot_writecombine(vma->vm_page_prot) :
					       pgprot_noncached(vma->vm_page_prot), entry);
	rdma_user_mmap_entry_put(entry);
	return err;
}

static int shim_mmap(struct ib_ucontext *context, struct vm_area_struct *vma)
{
	const struct pmlx_mapping_wish wish = {
		.page_offset = vma->vm_pgoff,
		.pages = vma_pages(vma),
		.is_shared = vma->vm_flags & VM_SHARED,
		.only_reads = !(vma->vm_flags & (VM_WRITE | VM_EXEC)),
	};
	struct pmlx_mapping mapping;
	int err;

	err = pmlx_context_mapping(behind(ucontext, context), &wish, &mapping);
	if (err)
		return err;
	if (mapping.kind == PMLX_MAP_DOORBELLS)
		return map_doorbells(context, vma);
	vm_flags_clear(vma, VM_MAYWRITE);
	if (mapping.kind == PMLX_MAP_CLOCK)
		return map_bar(context, vma, mapping.page_in_bar,
			       pgprot_noncached(vma->vm_page_prot), NULL);
	return vm_insert_page(vma, vma->vm_start,
			      virt_to_page(pmlx_function_of(provider_of(context))->clock_info));
}

/* The page's handle is destroyed, and nothing maps it any more. */
static void shim_mmap_free(struct rdma_user_mmap_entry *ib)
{
	struct page_entry *entry = container_of(ib, struct page_entry, ib);

	pmlx_context_remove_page(behind(ucontext, ib->ucontext), entry->facts.page);
	kfree(entry);
}

const struct ib_device_ops pmlx_page_verbs = {
	.mmap = shim_mmap,
	.mmap_free = shim_mmap_free,
};

static struct page_entry *add_page(struct ib_ucontext *context, u32 type)
{
	struct page_entry *entry __free(kfree) = kzalloc(sizeof(*entry), GFP_KERNEL);
	int err;

	if (!entry)
		return ERR_PTR(-ENOMEM);
	err = pmlx_context_add_page(behind(ucontext, context), type, &entry->facts);
	if (err)
		return ERR_PTR(err);
	err = rdma_user_mmap_entry_insert_range(context, &entry->ib, PAGE_SIZE,
						PMLX_FIRST_PAGE_OFFSET, U32_MAX);
	if (err) {
		pmlx_context_remove_page(behind(ucontext, context), entry->facts.page);
		return ERR_PTR(err);
	}
	return no_free_ptr(entry);
}

static int UVERBS_HANDLER(MLX5_IB_METHOD_UAR_OBJ_ALLOC)(struct uverbs_attr_bundle *attrs)
{
	struct ib_uobject *handle;
	struct page_entry *entry;
	u32 type, length = PAGE_SIZE;
	u64 offset;
	int err;

	handle = uverbs_attr_get_uobject(attrs, MLX5_IB_ATTR_UAR_OBJ_ALLOC_HANDLE);
	err = uverbs_get_const(&type, attrs, MLX5_IB_ATTR_UAR_OBJ_ALLOC_TYPE);
	if (err)
		return err;
	entry = add_page(handle->context, type);
	if (IS_ERR(entry))
		return PTR_ERR(entry);
	handle->object = entry;
	uverbs_finalize_uobj_create(attrs, MLX5_IB_ATTR_UAR_OBJ_ALLOC_HANDLE);
	offset = rdma_user_mmap_get_offset(&entry->ib);
	return uverbs_copy_to(attrs, MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_OFFSET, &offset,
			      sizeof(offset)) ?:
	       uverbs_copy_to(attrs, MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_LENGTH, &length,
			      sizeof(length)) ?:
	       uverbs_copy_to(attrs, MLX5_IB_ATTR_UAR_OBJ_ALLOC_PAGE_ID, &entry->facts.index,
			      sizeof(entry->facts.index));
}

static int release_page(struct ib_uobject *handle, enum rdma_remove_reason why,
			struct uverbs_attr_bundle *attrs)
{
	rdma_user_mmap_entry_remove(&((struct page_entry *)handle->object)->ib);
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
DECLARE_UVERBS_NAMED_OBJECT(MLX5_IB_OBJECT_UAR, UVERBS_TYPE_ALLOC_IDR(release_page),
			    &UVERBS_METHOD(MLX5_IB_METHOD_UAR_OBJ_ALLOC),
			    &UVERBS_METHOD(MLX5_IB_METHOD_UAR_OBJ_DESTROY));

const struct uapi_definition pmlx_page_methods[] = {
	UAPI_DEF_CHAIN_OBJ_TREE_NAMED(MLX5_IB_OBJECT_UAR),
	{},
};
