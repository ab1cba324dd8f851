// SPDX-License-Identifier: GPL-2.0
/* The verbs that ib_core, ib_mad and the core call without asking whether they exist. */
#include "device.h"

#define NEED(verb) ({								\
	if (!table_with(how->verbs, verb)) {				\
		dev_err(how->device, "planar: the provider lacks %s\n", #verb);	\
		missing++;							\
	}									\
})
#define NEED_WITH(given, verb) ({ if (table_with(how->verbs, given)) NEED(verb); })

static u32 missing_for_all(const struct planar_registration *how)
{
	u32 missing = 0;

	NEED(alloc_pd);
	NEED(dealloc_pd);
	NEED(size_ib_pd);
	NEED(create_cq);
	NEED(destroy_cq);
	NEED(size_ib_cq);
	NEED(create_qp);
	NEED(modify_qp);
	NEED(destroy_qp);
	NEED(size_ib_qp);
	return missing;
}

static u32 missing_for_kernel(const struct planar_registration *how, bool has_mads)
{
	u32 missing = 0;

	if (!has_mads && !table_with(how->verbs, post_send))
		return 0;
	NEED(get_dma_mr);
	NEED(dereg_mr);
	NEED(post_send);
	NEED(post_recv);
	NEED(poll_cq);
	NEED(req_notify_cq);
	if (has_mads)
		NEED(create_ah);
	return missing;
}

static u32 missing_partners(const struct planar_registration *how)
{
	u32 missing = 0;

	NEED_WITH(create_ah, destroy_ah);
	NEED_WITH(create_ah, size_ib_ah);
	NEED_WITH(create_srq, destroy_srq);
	NEED_WITH(create_srq, size_ib_srq);
	NEED_WITH(alloc_mw, dealloc_mw);
	NEED_WITH(alloc_mw, size_ib_mw);
	NEED_WITH(alloc_xrcd, dealloc_xrcd);
	NEED_WITH(alloc_xrcd, size_ib_xrcd);
	NEED_WITH(alloc_ucontext, dealloc_ucontext);
	NEED_WITH(alloc_ucontext, size_ib_ucontext);
	NEED_WITH(reg_user_mr, dereg_mr);
	NEED_WITH(create_flow, destroy_flow);
	NEED_WITH(create_wq, destroy_wq);
	NEED_WITH(create_rwq_ind_table, size_ib_rwq_ind_table);
	NEED_WITH(create_counters, size_ib_counters);
	NEED_WITH(attach_mcast, detach_mcast);
	NEED_WITH(add_gid, del_gid);
	return missing;
}

u32 planar_ib_log_missing_verbs(const struct planar_registration *how, bool has_mads)
{
	if (!how->verbs) {
		dev_err(how->device, "planar: the provider has no verbs\n");
		return 1;
	}
	return missing_for_all(how) + missing_for_kernel(how, has_mads) + missing_partners(how);
}
