// SPDX-License-Identifier: GPL-2.0
/* Services for C++ as it serves a process. */
#include "objects.h"

struct pinned {
	struct pmlx_pinned visible;
	refcount_t holders;
	struct ib_umem *umem;
	struct ib_block_iter position;
};

const struct pmlx_user *pmlx_describe_user(struct pmlx_user *user, struct ib_device *device,
					   struct ib_udata *udata)
{
	if (!udata)
		return NULL;
	user->device = device;
	user->data = udata;
	user->in_size = udata->inlen;
	user->out_size = udata->outlen;
	return user;
}

struct pmlx_context *pmlx_user_context(const struct pmlx_user *user)
{
	if (!user->data)
		return NULL;
	return rdma_udata_to_drv_context(user->data, struct shim_ucontext, ib)->object;
}

int pmlx_user_read(const struct pmlx_user *user, void *to, size_t size)
{
	return ib_copy_from_udata(to, user->data, size);
}

/* ib_is_udata_cleared allocates, and then says no for lack of memory. */
bool pmlx_user_rest_is_zero(const struct pmlx_user *user, size_t from)
{
	const struct ib_udata *udata = user->data;

	return check_zeroed_user(udata->inbuf + from, user->in_size - from) > 0;
}

int pmlx_user_write(const struct pmlx_user *user, const void *from, size_t size)
{
	return ib_copy_to_udata(user->data, (void *)from, size);
}

int pmlx_pin(struct ib_device *device, struct pmlx_span span, u32 access, u64 page_sizes,
	     struct pmlx_pinned **result)
{
	struct pinned *pinned __free(kfree) = kzalloc(sizeof(*pinned), GFP_KERNEL);
	unsigned long page_size;

	if (!pinned)
		return -ENOMEM;
	pinned->umem = ib_umem_get_va(device, span.address, span.size, access);
	if (IS_ERR(pinned->umem))
		return PTR_ERR(pinned->umem);
	page_size = ib_umem_find_best_pgsz(pinned->umem, page_sizes, span.seen_at);
	if (!page_size) {
		ib_umem_release(pinned->umem);
		return -EINVAL;
	}
	pinned->visible.page_count = ib_umem_num_dma_blocks(pinned->umem, page_size);
	pinned->visible.host_pages = ib_umem_num_pages(pinned->umem);
	pinned->visible.page_shift = ilog2(page_size);
	pinned->visible.is_writable = pinned->umem->writable;
	__rdma_umem_block_iter_start(&pinned->position, pinned->umem, page_size);
	refcount_set(&pinned->holders, 1);
	get_device(&device->dev); /* which unpinning needs, and a quarantine outlasts */
	*result = &no_free_ptr(pinned)->visible;
	return 0;
}

u64 pmlx_pinned_next(struct pmlx_pinned *visible)
{
	struct ib_block_iter *position = &container_of(visible, struct pinned, visible)->position;

	return __rdma_umem_block_iter_next(position) ? rdma_block_iter_dma_address(position) : 0;
}

void pmlx_pinned_list(struct pmlx_pinned *visible, void *list, u32 count, u64 low_bits)
{
	__be64 *next = list;

	while (count--)
		*next++ = cpu_to_be64(pmlx_pinned_next(visible) | low_bits);
}

struct pmlx_pinned *pmlx_pinned_share(struct pmlx_pinned *visible)
{
	struct pinned *pinned = container_of(visible, struct pinned, visible);

	refcount_inc(&pinned->holders);
	__rdma_umem_block_iter_start(&pinned->position, pinned->umem, BIT(visible->page_shift));
	return visible;
}

bool pmlx_pinned_is_callers(const struct pmlx_pinned *visible)
{
	return container_of(visible, struct pinned, visible)->umem->owning_mm == current->mm;
}

void pmlx_unpin(struct pmlx_pinned *visible)
{
	struct pinned *pinned = container_of(visible, struct pinned, visible);
	struct ib_device *device = pinned->umem->ibdev;

	if (!refcount_dec_and_test(&pinned->holders))
		return;
	ib_umem_release(pinned->umem);
	put_device(&device->dev);
	kfree(pinned);
}

/* ib_uverbs also destroys what a process leaves, with an empty request, and warns of an error then. */
bool pmlx_is_requested(struct ib_udata *udata)
{
	const struct uverbs_attr_bundle *attrs;

	if (!udata)
		return false;
	attrs = rdma_udata_to_uverbs_attr_bundle(udata);
	return attrs->ucore.inlen || !bitmap_empty(attrs->attr_present, UVERBS_API_ATTR_BKEY_LEN);
}
