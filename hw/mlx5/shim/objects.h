/* SPDX-License-Identifier: GPL-2.0 */
/* ib_core's objects, each with the C++ object behind it. */
#ifndef PLANAR_MLX5_SHIM_OBJECTS_H
#define PLANAR_MLX5_SHIM_OBJECTS_H

#include <linux/mlx5/qp.h>
#include <rdma/uverbs_ioctl.h>

#include <planar/compat.h>
#include <planar/refusal.h>

#include "../api/binding.h"
#include "../api/verbs.h"

#define WRAPPER(kind, inner)			\
	struct shim_##kind {			\
		struct ib_##kind ib;		\
		struct pmlx_##inner *object;	\
	}

WRAPPER(ucontext, ucontext);
WRAPPER(pd, pd);
WRAPPER(xrcd, xrcd);
WRAPPER(mr, mkey);
WRAPPER(mw, mkey);
WRAPPER(cq, cq);
WRAPPER(srq, srq);
WRAPPER(qp, qp);
WRAPPER(wq, wq);
WRAPPER(rwq_ind_table, rqt);
WRAPPER(flow, flow);
WRAPPER(counters, counters);

/* Pages of the BAR that a process may map. The UAR or the device memory goes with the entry. */
struct bar_entry {
	struct rdma_user_mmap_entry ib;
	u32 bar_page;
	bool is_write_combining;
	struct pmlx_uar *uar;
	struct pmlx_dm *dm;
};

struct shim_dm {
	struct ib_dm ib;
	struct bar_entry *entry;
};

#define to_bar_entry(dm) (container_of(dm, struct shim_dm, ib)->entry)

struct shim_ah {
	struct ib_ah ib;
	struct mlx5_av av;
	struct pmlx_ah_attr attr;
	u32 port_num;
	u8 xmit_port;
};

#define to_pmlx(kind, pointer) (container_of(pointer, struct shim_##kind, ib)->object)
#define to_pmlx_or_null(kind, pointer) ({			\
	struct ib_##kind *_given = (pointer);			\
	_given ? to_pmlx(kind, _given) : NULL;			\
})
#define provider_of(object) planar_provider_of((object)->device)

/* Gives a struct pmlx_udata that lives until the end of the block, or NULL without `udata`. */
#define udata_of(device, udata) pmlx_init_udata(&(struct pmlx_udata){}, device, udata)
const struct pmlx_udata *pmlx_init_udata(struct pmlx_udata *udata, struct ib_device *device,
					 struct ib_udata *ib);

/* Whether a process asks for this destroy, and so can be told that it failed. */
bool pmlx_is_user_request(struct ib_udata *udata);
bool pmlx_is_user_request_for(const struct ib_uobject *handle);

/* It gives a copy of `from` an offset in that range. After a failure, what `from` owns is freed. */
struct bar_entry *pmlx_insert_bar_entry(struct ib_ucontext *context, struct bar_entry from,
					size_t size, u32 first_pgoff, u32 last_pgoff);

#define GIVES(attribute, type) UVERBS_ATTR_PTR_OUT(attribute, UVERBS_ATTR_TYPE(type), UA_MANDATORY)

/* Returns the port of the bond that `xmit_slave` stands for, or 0 if that is NULL. */
u8 pmlx_xmit_port(struct ib_device *device, struct net_device *xmit_slave);
struct pmlx_ah_attr pmlx_unpack_ah_attr(const struct rdma_ah_attr *attr);
struct rdma_ah_attr pmlx_pack_ah_attr(const struct pmlx_ah_attr *attr, u32 port_num);

/* Gives up the quarantine of a function that mlx5_core has left, or with NULL those of all. */
void pmlx_quarantine_end(const struct device *function);

/* After the first, the second must be called whenever an auxiliary device has been removed. */
void pmlx_let_notifiers_leave_later(void);
void pmlx_wait_for_notifiers(void);

/* Logs why not, unless the parameter `devices` names the function. */
int pmlx_check_selected(struct device *adev);
int pmlx_rep_driver_register(void);
void pmlx_rep_driver_unregister(void);

extern const struct pmlx_device_ops pmlx_device_ops;
extern const struct ib_device_ops pmlx_sysfs_ops;
extern const struct ib_device_ops pmlx_ucontext_ops;
extern const struct ib_device_ops pmlx_mmap_ops;
extern const struct ib_device_ops pmlx_pd_ops;
extern const struct ib_device_ops pmlx_mr_ops;
extern const struct ib_device_ops pmlx_dm_ops;
extern const struct ib_device_ops pmlx_cq_ops;
extern const struct ib_device_ops pmlx_srq_ops;
extern const struct ib_device_ops pmlx_qp_ops;
extern const struct ib_device_ops pmlx_wq_ops;
extern const struct ib_device_ops pmlx_counter_ops;
extern const struct ib_device_ops pmlx_ah_ops;
extern const struct ib_device_ops pmlx_wr_ops;
extern const struct ib_device_ops pmlx_gid_ops;
extern const struct ib_device_ops pmlx_flow_ops;
extern const struct ib_device_ops pmlx_vf_ops;

extern const struct uapi_definition pmlx_uapi_defs[];
extern const struct uapi_definition pmlx_uar_defs[];
extern const struct uapi_definition pmlx_dm_defs[];
extern const struct uapi_definition pmlx_devx_defs[];
extern const struct uapi_definition pmlx_matcher_defs[];

#endif
