/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where kernels differ, for shims. The compiler finds out which one this is; no version number
 * is read.
 */
#ifndef PLANAR_COMPAT_H
#define PLANAR_COMPAT_H

#include <rdma/ib_umem.h>
#include <rdma/ib_verbs.h>

#include <planar_probes.h>

#ifdef ib_alloc_device_with_net
#define compat_alloc_device(type, member, net) ib_alloc_device_with_net(type, member, net)
#else
/* As later kernels do it: where namespaces share their devices, all stay in the first. */
#define compat_alloc_device(type, member, net) ({			\
	struct type *_made = ib_alloc_device(type, member);		\
	if (_made && !rdma_dev_access_netns(&_made->member, net))	\
		write_pnet(&_made->member.coredev.rdma_net, net);	\
	_made;								\
})
#endif

/* reg_user_mr gained a DMA handle after 6.12. A kernel with a third form fails to compile. */
struct ib_dmah;
typedef struct ib_mr *compat_reg_mr(struct ib_pd *, u64, u64, u64, int, struct ib_udata *);
typedef struct ib_mr *compat_reg_mr_dmah(struct ib_pd *, u64, u64, u64, int, struct ib_dmah *,
					 struct ib_udata *);
#define COMPAT_REG_USER_MR(plain, with_dmah)			\
	_Generic(((const struct ib_device_ops *)NULL)->reg_user_mr,	\
		 compat_reg_mr * : plain, compat_reg_mr_dmah * : with_dmah)

typedef struct ib_mr *compat_reg_dmabuf(struct ib_pd *, u64, u64, u64, int, int,
					struct uverbs_attr_bundle *);
typedef struct ib_mr *compat_reg_dmabuf_dmah(struct ib_pd *, u64, u64, u64, int, int,
					     struct ib_dmah *, struct uverbs_attr_bundle *);
#define COMPAT_REG_DMABUF_MR(plain, with_dmah)					\
	_Generic(((const struct ib_device_ops *)NULL)->reg_user_mr_dmabuf,	\
		 compat_reg_dmabuf * : plain, compat_reg_dmabuf_dmah * : with_dmah)

/* scripts/probes.c finds these. */
#ifndef HAVE_IB_UMEM_GET_VA
#define ib_umem_get_va ib_umem_get
#endif

#ifdef HAVE_COUNTER_PORT
#define AND_PORT(qp) qp, u32 port
#else
#define AND_PORT(qp) qp
#endif

#ifdef HAVE_RESIZE_USER_CQ
#define compat_cq_entries unsigned int
#else
#define compat_cq_entries int
#define resize_user_cq resize_cq
#endif

#endif
