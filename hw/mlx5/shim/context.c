// SPDX-License-Identifier: GPL-2.0
/* A process's context, its mappings, and the ioctl methods that libmlx5 adds to the standard. */
#include <linux/mlx5/driver.h>
#include <rdma/mlx5-abi.h>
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
	struct pmlx_mapping mapping;
	int err;

	if (vma_pages(vma) != 1 || !(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	err = pmlx_context_mapping(behind(ucontext, context), vma->vm_pgoff,
				   vma->vm_flags & (VM_WRITE | VM_EXEC), &mapping);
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

const struct ib_device_ops pmlx_context_verbs = {
	.uverbs_abi_ver = PMLX_IB_UVERBS_ABI_VERSION,
	.query_device = shim_query_device,
	.alloc_ucontext = shim_alloc_ucontext,
	.dealloc_ucontext = shim_dealloc_ucontext,
	.disassociate_ucontext = shim_disassociate_ucontext,
	.query_ucontext = shim_query_ucontext,
	.mmap = shim_mmap,
	.mmap_free = shim_mmap_free,
	.size_ib_ucontext = sizeof(struct shim_ucontext),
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

DECLARE_UVERBS_NAMED_METHOD(MLX5_IB_METHOD_PD_QUERY,
			    UVERBS_ATTR_IDR(MLX5_IB_ATTR_QUERY_PD_HANDLE, UVERBS_OBJECT_PD,
					    UVERBS_ACCESS_READ, UA_MANDATORY),
			    GIVES(MLX5_IB_ATTR_QUERY_PD_RESP_PDN, u32));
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
	UAPI_DEF_CHAIN_OBJ_TREE_NAMED(MLX5_IB_OBJECT_UAR),
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_PD, &pd_methods),
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_DEVICE, &device_methods),
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_DEVICE, &context_reply),
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_CQ, &cq_page),
	{},
};
