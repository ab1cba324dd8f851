/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What C++ needs of mlx5_core's flow steering, which chains our tables before the netdev's or after
 * them. shim/fs.c supplies it, and KUnit links a fake in its place. Every function may sleep.
 */
#ifndef PLANAR_MLX5_API_FS_H
#define PLANAR_MLX5_API_FS_H

#include <planar/types.h>

PLANAR_C_BEGIN

struct mlx5_core_dev;
struct mlx5_eswitch_rep;
struct mlx5_flow_handle;
struct mlx5_flow_table;
struct pmlx_fc;

struct pmlx_flow_table_attr {
	u32 namespace_type;
	u32 prio, max_fte, max_num_groups;
};

struct pmlx_flow_match {
	const void *criteria, *value;	/* Each is the first `size` bytes of an fte_match_param. */
	size_t size;
	u8 criteria_enable;
	struct mlx5_eswitch_rep *source;	/* If given, the frame must come from its vport. */
};

struct pmlx_flow_act {
	bool drop, allow, fwd_next_ns;	/* Without one of these, the frame goes to the TIR. */
	bool fwd_next_prio, has_tag;
	u32 tirn, flow_tag;
	struct pmlx_fc *counter;
};

int pmlx_flow_table_create(struct mlx5_core_dev *mdev, struct pmlx_flow_table_attr attr,
			   struct mlx5_flow_table **table);
void pmlx_flow_table_destroy(struct mlx5_flow_table *table);
int pmlx_flow_rule_add(struct mlx5_flow_table *table, const struct pmlx_flow_match *match,
		       struct pmlx_flow_act act, struct mlx5_flow_handle **rule);
void pmlx_flow_rule_del(struct mlx5_flow_handle *rule);

int pmlx_fc_create(struct mlx5_core_dev *mdev, struct pmlx_fc **counter);
int pmlx_fc_query(struct pmlx_fc *counter, u64 *packets, u64 *bytes);
void pmlx_fc_destroy(struct pmlx_fc *counter);

PLANAR_C_END

#endif
