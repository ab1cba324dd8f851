// SPDX-License-Identifier: GPL-2.0
/* The adapter's pages that a process maps: its UARs and device memory, and the clock. */
#include <linux/mlx5/driver.h>

#include "objects.h"

static int map_bar(struct ib_ucontext *context, struct vm_area_struct *vma, u32 page,
		   pgprot_t protection, struct rdma_user_mmap_entry *entry)
{
	phys_addr_t bar = pmlx_mdev_of(provider_of(context))->bar_addr;

	return rdma_user_mmap_io(context, vma, PHYS_PFN(bar) + page, vma->vm_end - vma->vm_start,
				 protection, entry);
}

/* ib_core finds an entry only if the mapping has its size. */
static int map_entry(struct ib_ucontext *context, struct vm_area_struct *vma)
{
	struct rdma_user_mmap_entry *ib = rdma_user_mmap_entry_get(context, vma);
	const struct bar_entry *entry;
	int err;

	if (!ib)
		return planar_refuse(-EINVAL, "no UAR or device memory has the mmap offset %#lx",
				     vma->vm_pgoff);
	entry = container_of(ib, struct bar_entry, ib);
	err = map_bar(context, vma, entry->bar_page,
		      entry->is_write_combining ? pgprot_writecombine(vma->vm_page_prot) :
						  pgprot_noncached(vma->vm_page_prot), ib);
	rdma_user_mmap_entry_put(ib);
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
	if (target.kind == PMLX_MMAP_ENTRY)
		return map_entry(context, vma);
	vm_flags_clear(vma, VM_MAYWRITE);
	if (target.kind == PMLX_MMAP_CORE_CLOCK)
		return map_bar(context, vma, target.bar_page,
			       pgprot_noncached(vma->vm_page_prot), NULL);
	return vm_insert_page(vma, vma->vm_start,
			      virt_to_page(pmlx_mdev_of(provider_of(context))->clock_info));
}

static void free_owned(struct ib_ucontext *context, const struct bar_entry *entry)
{
	if (entry->uar)
		pmlx_free_uar(to_pmlx(ucontext, context), entry->uar);
	if (entry->dm)
		pmlx_free_dm(entry->dm);
}

struct bar_entry *pmlx_insert_bar_entry(struct ib_ucontext *context, struct bar_entry from,
					size_t size, u32 first_pgoff, u32 last_pgoff)
{
	struct bar_entry *entry __free(kfree) = kmemdup(&from, sizeof(from), GFP_KERNEL);
	int err = entry ? rdma_user_mmap_entry_insert_range(context, &entry->ib, size, first_pgoff,
							    last_pgoff) : -ENOMEM;

	if (err)
		free_owned(context, &from);
	return err ? ERR_PTR(err) : no_free_ptr(entry);
}

/* ib_core calls this once the entry's handle is destroyed, and nothing maps it any more. */
static void shim_mmap_free(struct rdma_user_mmap_entry *ib)
{
	struct bar_entry *entry = container_of(ib, struct bar_entry, ib);

	free_owned(ib->ucontext, entry);
	kfree(entry);
}

const struct ib_device_ops pmlx_mmap_ops = {
	.mmap = shim_mmap,
	.mmap_free = shim_mmap_free,
};
