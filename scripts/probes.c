// SPDX-License-Identifier: GPL-2.0
/*
 * What we need of a kernel, and where kernels differ. Distributions backport, so no version number
 * is read. This file is never linked: probes.sh notes which of its lines fail to compile.
 */
#include <linux/mlx5/driver.h>
#include <linux/mlx5/eswitch.h>
#include <linux/mlx5/fs.h>
#include <rdma/ib_umem.h>
#include <rdma/ib_umem_odp.h>
#include <rdma/ib_verbs.h>
#include <rdma/rdma_netlink.h>
#if __has_include("linux/mlx5/lag.h")
#include <linux/mlx5/lag.h>
#endif

#define NEED(what, thing) extern typeof(thing) *__UNIQUE_ID(need)[sizeof(what)]
#define HAVE(name, thing) extern typeof(thing) *have_##name

#if IS_ENABLED(CONFIG_MLX5_CORE)
extern int with_mlx5_core;
#endif
#if IS_ENABLED(CONFIG_MLX5_INFINIBAND)
extern int with_rdma_function;
#endif
#if IS_ENABLED(CONFIG_INFINIBAND_USER_ACCESS)
extern int with_uverbs;
#endif
extern const struct ib_device_ops ops;
#define LINKS(dev) (list_empty(&(dev)->subdev_list_head) + list_empty(&(dev)->subdev_list) + \
		    mutex_is_locked(&(dev)->subdev_lock) + refcount_read(&(dev)->parent->refcount))

NEED("mlx5_core (CONFIG_MLX5_CORE)", with_mlx5_core);
NEED("the RDMA function of mlx5_core (CONFIG_MLX5_INFINIBAND)", with_rdma_function);
NEED("user verbs (CONFIG_INFINIBAND_USER_ACCESS)", with_uverbs);
NEED("RDMA sub-devices (add_sub_dev came in 6.11)", ops.add_sub_dev);
NEED("RDMA monitor events (rdma_nl_notify_event came in 6.12)", rdma_nl_notify_event);

NEED("the list of sub-devices that shim/sub_device.c knows", LINKS((struct ib_device *)NULL));

HAVE(IB_UMEM_GET_VA, ib_umem_get_va);
HAVE(RESIZE_USER_CQ, ops.resize_user_cq);
HAVE(REPORT_PORT_EVENT, ops.report_port_event);
HAVE(QUERY_PORT_SPEED, ops.query_port_speed);
HAVE(PRE_DESTROY_CQ, ops.pre_destroy_cq);
HAVE(COUNTER_INIT, ops.counter_init);
HAVE(COUNTER_PORT, ops.counter_unbind_qp(NULL, 1));
HAVE(ODP_HMM_DMA_MAP, ((struct ib_umem_odp *)NULL)->map);
HAVE(MLX5_PRIV_BFREG, ((struct mlx5_priv *)NULL)->bfreg);
HAVE(MLX5_DEST_COUNTER, ((struct mlx5_flow_destination *)NULL)->counter);
HAVE(MLX5_LAG_DEMUX_INIT, mlx5_lag_demux_init);
HAVE(MLX5_REPS_LOCK, mlx5_eswitch_register_vport_reps_nested);

/* If the compiler has nothing to say of this line, it gave up before the others. */
NEVER never;
