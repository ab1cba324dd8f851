// SPDX-License-Identifier: GPL-2.0
/* Services for C++ as it serves a process. */
#include "objects.h"

struct pinned {
	struct pmlx_pinned visible;
	struct ib_umem *umem;
	struct ib_block_iter position;
};

struct driver_qp {
	struct pmlx_driver_qp visible;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;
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
	pinned->visible.page_shift = ilog2(page_size);
	pinned->visible.is_writable = pinned->umem->writable;
	__rdma_umem_block_iter_start(&pinned->position, pinned->umem, page_size);
	*result = &no_free_ptr(pinned)->visible;
	return 0;
}

u64 pmlx_pinned_next(struct pmlx_pinned *visible)
{
	struct ib_block_iter *position = &container_of(visible, struct pinned, visible)->position;

	return __rdma_umem_block_iter_next(position) ? rdma_block_iter_dma_address(position) : 0;
}

void pmlx_unpin(struct pmlx_pinned *visible)
{
	struct pinned *pinned = container_of(visible, struct pinned, visible);

	ib_umem_release(pinned->umem);
	kfree(pinned);
}

static int start_driver_qp(struct driver_qp *own, struct ib_device *device, u32 type, u32 depth)
{
	own->pd = ib_alloc_pd(device, 0);
	if (IS_ERR(own->pd))
		return PTR_ERR(own->pd);
	own->cq = ib_alloc_cq(device, NULL, depth, 0, IB_POLL_DIRECT);
	if (IS_ERR(own->cq))
		return PTR_ERR(own->cq);
	own->qp = ib_create_qp(own->pd, &(struct ib_qp_init_attr){
		.qp_type = type,
		.port_num = 1,
		.send_cq = own->cq,
		.recv_cq = own->cq,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.cap.max_send_wr = depth,
	});
	return PTR_ERR_OR_ZERO(own->qp);
}

int pmlx_driver_qp_create(struct ib_device *device, u32 type, u32 depth,
			  struct pmlx_driver_qp **result)
{
	struct driver_qp *own = kzalloc(sizeof(*own), GFP_KERNEL);
	int err;

	if (!own)
		return -ENOMEM;
	err = start_driver_qp(own, device, type, depth);
	if (err) {
		pmlx_driver_qp_destroy(&own->visible);
		return err;
	}
	own->visible.qp = behind(qp, own->qp);
	own->visible.cq = behind(cq, own->cq);
	own->visible.local_key = own->pd->local_dma_lkey;
	*result = &own->visible;
	return 0;
}

void pmlx_driver_qp_destroy(struct pmlx_driver_qp *visible)
{
	struct driver_qp *own = container_of(visible, struct driver_qp, visible);

	if (!IS_ERR_OR_NULL(own->qp))
		ib_destroy_qp(own->qp);
	if (!IS_ERR_OR_NULL(own->cq))
		ib_free_cq(own->cq);
	if (!IS_ERR_OR_NULL(own->pd))
		ib_dealloc_pd(own->pd);
	kfree(own);
}
