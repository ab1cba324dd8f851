/* SPDX-License-Identifier: GPL-2.0 */
/* Where mlx5_core differs between kernels. scripts/probes.c finds out which one this is. */
#ifndef PLANAR_MLX5_SHIM_COMPAT_H
#define PLANAR_MLX5_SHIM_COMPAT_H

#include <linux/mlx5/fs.h>

#include <planar_probes.h>

#ifdef HAVE_MLX5_REPS_LOCK
#define COMPAT_REGISTERING_LOADS_REPS true
#else
#define COMPAT_REGISTERING_LOADS_REPS false
#endif

#ifdef HAVE_MLX5_PRIV_BFREG
#define compat_cq_uar(mdev) ((mdev)->priv.bfreg.up)
#else
#define compat_cq_uar(mdev) ((mdev)->priv.uar)
#endif

#ifdef HAVE_MLX5_DEST_COUNTER
#define compat_set_counter(dest, fc) ((dest)->counter = (fc))
#else
#define compat_set_counter(dest, fc) ((dest)->counter_id = mlx5_fc_id(fc))
#endif

#ifdef HAVE_MLX5_LAG_DEMUX_INIT
#include <linux/mlx5/lag.h>
#define compat_create_lag_demux(mdev) \
	ERR_PTR(mlx5_lag_demux_init(mdev, &(struct mlx5_flow_table_attr){ .max_fte = 1 }))
#define compat_destroy_lag_demux(mdev, table) ((void)(table), mlx5_lag_demux_cleanup(mdev))
#else
#define compat_create_lag_demux(mdev) ({						\
	struct mlx5_flow_namespace *_ns =						\
		mlx5_get_flow_namespace(mdev, MLX5_FLOW_NAMESPACE_LAG);			\
	_ns ? mlx5_create_lag_demux_flow_table(_ns, 0, 0) : ERR_PTR(-EOPNOTSUPP);	\
})
#define compat_destroy_lag_demux(mdev, table) ((void)(mdev), mlx5_destroy_flow_table(table))
#endif

#endif
