/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The driver's part of a process's request, and the room for its reply. shim/udata.c supplies the
 * functions, and KUnit links a fake in its place. They may sleep.
 */
#ifndef PLANAR_MLX5_API_UDATA_H
#define PLANAR_MLX5_API_UDATA_H

#include <planar/types.h>

PLANAR_C_BEGIN

struct ib_device;
struct ib_udata;
struct pmlx_ucontext;

struct pmlx_udata {
	struct ib_device *device;
	struct ib_udata *ib;	/* It is NULL for a registration that came without one. */
	size_t inlen, outlen;
};

/* Returns NULL where `ib` is. */
struct pmlx_ucontext *pmlx_udata_to_ucontext(const struct pmlx_udata *udata);
int pmlx_copy_from_udata(const struct pmlx_udata *udata, void *to, size_t size);
int pmlx_copy_to_udata(const struct pmlx_udata *udata, const void *from, size_t size);
/* For a pointer within a request. */
int pmlx_copy_from_user(void *to, u64 from, size_t size);
bool pmlx_is_udata_cleared(const struct pmlx_udata *udata, size_t offset);

PLANAR_C_END

#endif
