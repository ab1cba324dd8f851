/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What C++ needs of mlx5_core's e-switch and virtual functions. shim/eswitch.c and shim/vf.c supply
 * it, and KUnit links a fake in their place. Every function may sleep.
 */
#ifndef PLANAR_MLX5_API_ESWITCH_H
#define PLANAR_MLX5_API_ESWITCH_H

#include <planar/types.h>

PLANAR_C_BEGIN

struct mlx5_core_dev;
struct mlx5_eswitch_rep;
struct mlx5_flow_handle;
struct net_device;

/* A representor lasts as long as its function is probed, whether or not it is loaded. */
struct pmlx_rep_info {
	struct mlx5_core_dev *mdev;
	u32 port_num;
	u16 vport;
	bool is_uplink;
	bool has_shared_fdb;	/* The function is in a bond. */
};

struct pmlx_rep_info pmlx_query_rep(struct mlx5_eswitch_rep *rep);
/* It is valid only while the representor is loaded. */
struct net_device *pmlx_rep_netdev(struct mlx5_eswitch_rep *rep);
/* What that SQ sends then goes to the representor's vport. pmlx_flow_rule_del undoes it. */
int pmlx_send_to_vport_rule_add(struct mlx5_eswitch_rep *rep, u32 sqn,
				struct mlx5_flow_handle **rule);

/* mlx5_core sets these again whenever it enables the VF. A GUID that was never set is 0. */
struct pmlx_vf_settings {
	u64 node_guid, port_guid;
	u32 policy;
};

struct pmlx_vf_settings pmlx_get_vf_settings(struct mlx5_core_dev *mdev, u32 vf);
void pmlx_save_vf_settings(struct mlx5_core_dev *mdev, u32 vf, struct pmlx_vf_settings settings);

PLANAR_C_END

#endif
