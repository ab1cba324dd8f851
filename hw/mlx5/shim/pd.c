// SPDX-License-Identifier: GPL-2.0
/* Protection domains and XRC domains. */
#include "objects.h"

static int shim_alloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return pmlx_alloc_pd(provider_of(pd), udata_of(pd->device, udata), &to_pmlx(pd, pd));
}

static int shim_dealloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return pmlx_dealloc_pd(to_pmlx(pd, pd), pmlx_is_user_request(udata));
}

static int shim_alloc_xrcd(struct ib_xrcd *xrcd, struct ib_udata *udata)
{
	return pmlx_alloc_xrcd(provider_of(xrcd), &to_pmlx(xrcd, xrcd));
}

static int shim_dealloc_xrcd(struct ib_xrcd *xrcd, struct ib_udata *udata)
{
	return pmlx_dealloc_xrcd(to_pmlx(xrcd, xrcd), pmlx_is_user_request(udata));
}

const struct ib_device_ops pmlx_pd_ops = {
	.alloc_pd = shim_alloc_pd,
	.dealloc_pd = shim_dealloc_pd,
	.alloc_xrcd = shim_alloc_xrcd,
	.dealloc_xrcd = shim_dealloc_xrcd,
	.size_ib_pd = sizeof(struct shim_pd),
	.size_ib_xrcd = sizeof(struct shim_xrcd),
};
